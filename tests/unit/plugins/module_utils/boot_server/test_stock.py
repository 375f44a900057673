import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.boot_server import images, nodes, stock
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.netboot import protocol

from tests.support.boot_server import NGINX, Server

NODES = {f"n{n}": f"127.0.1.{n}" for n in range(1, 21)}
needs_nginx = pytest.mark.skipif(not NGINX.exists(), reason="'make setup-tests' unpacks nginx")


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path / "one", NODES)


def image(server, text):
    return server.add_image(dict.fromkeys(protocol.FILES, text.encode()))


def offered(server, key):
    path = server.places.assigned / key / "assignment.json"
    return json.loads(path.read_text())["image"] if path.exists() else None


def in_ram(server):
    return images.held(server.places.ram(server.plan))


def align(server, assigned, spare=(), known=(), builder=False, check=False):
    wanted = {"nodes": assigned, "spare": spare, "known": known, "builder": builder}
    return any(result.get("changed") for result in stock.align(wanted, server.places, check))


def test_assign_moves_only_its_nodes_and_a_boot_brings_all_back(server, monkeypatch):
    monkeypatch.setattr(images, "require_ram", lambda _: None)
    old, new, _ = (image(server, text) for text in "abc")
    assert server.assign({"n1": old})
    assert server.assign({"n1": new, "n2": new})
    assert not server.assign({"n2": new})

    shutil.rmtree(server.places.run)
    assert stock.refill(server.places) == []

    assert [offered(server, key) for key in ("n1", "n2", "n3")] == [new, new, None]
    assert in_ram(server) == {old, new}
    assert f"motley.image={new} " in (server.places.assigned / "n1/image.ipxe").read_text()


def test_concurrent_calls_lose_nothing(server):
    digests = {key: image(server, key) for key in NODES}
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda key: server.assign({key: digests[key]}), NODES))

    assert server.places.load("assignments")["nodes"] == digests
    assert {key: offered(server, key) for key in NODES} == digests


@pytest.mark.parametrize("name", [*protocol.FILES, protocol.SUMS])
@pytest.mark.parametrize(
    "harm", [lambda p: p.write_bytes(p.read_bytes()[:-1]), lambda p: p.unlink()]
)
def test_a_damaged_image_is_never_offered(server, name, harm):
    good, bad = image(server, "good"), image(server, "bad")
    server.assign({"n1": good})
    harm(server.places.store / protocol.hex_of(bad) / name)

    with pytest.raises(MotleyError, match=f"is damaged .{name}"):
        server.assign({"n1": bad})
    assert (offered(server, "n1"), in_ram(server)) == (good, {good})


def test_an_unknown_node_is_refused(server):
    with pytest.raises(MotleyError, match="does not know other"):
        server.assign({"other": image(server, "a")})


@pytest.mark.parametrize("builder", [True, False])
def test_align_follows_the_ledger(server, builder):
    now, back, unused, pruned = (image(server, text) for text in "abcd")
    server.assign({"n1": pruned, "n2": unused})
    wanted = ({"n1": now}, [back], [now, back, unused], builder)

    assert align(server, *wanted, check=True)
    assert offered(server, "n1") == pruned
    assert [align(server, *wanted), align(server, *wanted)] == [True, False]

    assert (offered(server, "n1"), offered(server, "n2"), in_ram(server)) == (
        now,
        None,
        {now, back},
    )
    assert (pruned in images.held(server.places.store)) == builder


def test_align_mends_a_copy_in_ram(server):
    digest = image(server, "a")
    align(server, {"n1": digest}, known=[digest])
    path = server.places.ram(server.plan) / protocol.hex_of(digest) / protocol.ROOT
    path.write_text("b")

    assert align(server, {"n1": digest}, known=[digest])
    assert path.read_text() == "a"


@needs_nginx
def test_an_image_comes_from_the_first_peer_that_has_it_whole(server, tmp_path):
    dead, damaged = Server(tmp_path / "dead", {}), Server(tmp_path / "damaged", {})
    digest = image(server, "a")
    (damaged.places.store / protocol.hex_of(image(damaged, "a")) / protocol.ROOT).write_text("b")
    new = Server(tmp_path / "new", NODES, [dead, damaged, server])

    with damaged.running():
        with pytest.raises(MotleyError, match=r"root\.squashfs does not match"):
            new.assign({"n1": digest})
        with server.running():
            new.assign({"n1": digest})

    assert images.is_sound(new.places.ram(new.plan), digest)


def test_a_directory_that_is_not_in_ram_or_too_small_is_refused(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text(f"a / ext4 rw\nb {tmp_path}/ram tmpfs rw\nc {tmp_path}/ram/disk xfs rw\n")

    images.require_ram(tmp_path / "ram/images", mounts)
    for path, kind in (("ramp", "ext4"), ("ram/disk/images", "xfs")):
        with pytest.raises(MotleyError, match=f"is on {kind}"):
            images.require_ram(tmp_path / path, mounts)
    with pytest.raises(MotleyError, match="Enlarge that tmpfs"):
        images.require_room(tmp_path / "ram/images", 2**60)


def test_kept_files_carry_their_stamps(server):
    changes = [nodes.keep({"n1": given}, server.places, False) for given in ((b"a", 5), (b"a", 7))]

    assert (changes, nodes.stamps(server.places)) == ([True, False], {"n1": 7})


@pytest.mark.parametrize(
    ("text", "state"),
    [('{"state": "ready", "age": -9}', "ready"), ('{"state": [1]}', None), ("[", ""), ("7", "")],
)
def test_a_check_in_is_not_trusted(server, text, state):
    server.places.check_ins.mkdir(parents=True)
    (server.places.check_ins / "n1").write_text(text)

    found = nodes.check_ins(["n1", "n2"], server.places)

    assert [(each["state"], 0 <= each["age"] < 60) for each in found.values()] == (
        [] if state == "" else [(state, True)]
    )
