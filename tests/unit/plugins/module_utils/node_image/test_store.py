import json
import subprocess
import threading

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.netboot import protocol
from ansible_collections.motley.cluster.plugins.module_utils.node_image.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "images")


def fill(work):
    out = work / "image"
    out.mkdir()
    sizes = dict.fromkeys(set(protocol.FILES) - {protocol.MANIFEST}, 4)
    for name in sizes:
        (out / name).write_text("data")
    (out / protocol.MANIFEST).write_text(json.dumps({"inputs": "x", "sizes": sizes}))
    return out


def publish(store):
    with store.workshop() as work:
        digest = store.publish(fill(work))
    return digest, store.path / protocol.hex_of(digest)


def test_an_image_is_named_by_what_sha256sum_says(store):
    digest, directory = publish(store)
    sums = subprocess.check_output(["sha256sum", *protocol.FILES], cwd=directory)
    assert protocol.digest_of(sums) == digest
    assert list(store.images([digest])) == [digest]
    store.remove([digest, "sha256:../.."])
    assert list(store.path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "text", "seen_at_a_glance"),
    [
        (protocol.ROOT, "da", True),
        (protocol.KERNEL, None, True),
        (protocol.SUMS, "", True),
        (protocol.MANIFEST, '{"inputs": "y", "sizes": {}}', True),
        (protocol.ROOT, "dada", False),
    ],
)
def test_a_damaged_image_is_not_listed(store, name, text, seen_at_a_glance):
    digest, directory = publish(store)
    (directory / name).unlink()
    if text is not None:
        (directory / name).write_text(text)
    assert (digest not in store.images()) == seen_at_a_glance
    assert store.images([digest]) == {}


def test_a_killed_builds_files_are_no_image_and_go_with_the_next(store):
    stale = store.path.parent / "building/image-killed"
    stale.mkdir(parents=True)
    fill(stale)
    assert store.images() == {}
    with store.workshop() as work:
        assert (stale.exists(), work.stat().st_mode & 0o077) == (False, 0)
    assert not work.exists()


def test_a_second_build_waits_for_the_first(store):
    second = threading.Thread(target=publish, args=[store])
    with store.workshop() as work:
        second.start()
        second.join(0.2)
        assert (work.exists(), store.images()) == (True, {})
    second.join()
    assert len(store.images()) == 1
