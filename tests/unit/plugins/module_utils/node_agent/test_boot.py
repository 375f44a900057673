"""The boot step and the keeping, over real HTTP from low ports."""

import base64

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.node_agent import boot, keeping, look

KEPT, HOST_KEY, MUNGE = "/node/kept", "etc/ssh/ssh_host_ed25519_key", "etc/munge/munge.key"


def keep(node, *servers, require_tpm=True, check_mode=False):
    result = keeping.compare(node.root, [], require_tpm, check_mode)
    for server in servers:
        server.answers[KEPT] = base64.b64decode(result["blob"])
    return result


@pytest.fixture
def first(power_on, pair):
    node = power_on().boot().configure()
    keep(node, *pair)
    return node


def test_a_node_comes_back_as_it_was(power_on, pair, first):
    again = power_on().boot()
    for name in (HOST_KEY, MUNGE, "etc/machine-id", "etc/hostid"):
        assert (again.root / name).read_bytes() == (first.root / name).read_bytes()
    assert look.look(again.root)["restored"]
    assert not keep(again).get("changed")
    assert max(pair[0].ports) < 1024


def test_no_two_nodes_share_an_identity(power_on, pair):
    one = power_on().boot()
    pair[0].say("identity", name="n2")
    other = power_on().boot()
    for name in ("etc/machine-id", "etc/hostid", "etc/hostname", HOST_KEY):
        assert (one.root / name).read_bytes() != (other.root / name).read_bytes()


def test_a_login_user_has_only_the_present_keys(power_on, pair):
    pair[0].say("identity", login={"user": "ops", "keys": ["old"]})
    keep(power_on().boot().configure(), *pair)
    pair[0].say("identity", login={"user": "ops", "keys": ["new"]})
    node = power_on().boot()
    keys = node.root / "var/lib/motley-login/.ssh/authorized_keys"
    assert (keys.read_text(), keys.stat().st_uid) == ("new\n", 999)
    assert node.read("etc/sudoers.d/motley-login") == '"ops" ALL=(ALL) NOPASSWD: ALL\n'
    assert not keep(node).get("changed")


def test_the_technician_gets_only_host_keys_and_keeps_nothing(power_on, first):
    node = power_on(kind="technician").boot()
    assert node.read(HOST_KEY) == first.read(HOST_KEY)
    assert not (node.root / MUNGE).exists()
    assert "blob" not in keep(node.configure())


@pytest.mark.parametrize(("tpm", "said"), [("b", "another TPM sealed it"), (None, "no TPM now")])
def test_a_new_mainboard_is_blank_and_says_why(power_on, first, tpm, said):
    node = power_on(tpm=tpm).boot()
    assert said in look.look(node.root)["fault"]
    assert said in node.said[-1]
    assert not look.is_configured(node.root)
    assert "blob" not in keep(node)


def test_a_state_that_does_not_fit_starts_no_daemon(power_on, pair):
    first = power_on({"usr/local/a": ""}).boot().configure()
    first.write("usr/local/file", "x")
    keep(first, *pair)
    node = power_on({"usr": "no directory"}).boot()
    assert "does not fit" in look.look(node.root)["fault"]
    assert not look.is_configured(node.root)


@pytest.mark.parametrize("other", [404, 503, b"rubbish", b"cut", "older"])
def test_the_newest_good_copy_is_taken_and_spread(power_on, pair, first, other):
    first.write("etc/motd", "newer")
    keep(first, pair[1])
    if other != "older":
        pair[0].answers[KEPT] = other
    node = power_on().boot()
    assert node.read("etc/motd") == "newer"
    assert ("blob" in keep(node)) == (other not in (503, b"cut"))


@pytest.mark.parametrize("answer", [403, 500, b"cut"])
def test_only_404_means_that_nothing_was_kept(power_on, pair, first, monkeypatch, answer):
    monkeypatch.setattr(boot, "PATIENCE_S", 0)
    good, node, waits = pair[0].answers[KEPT], power_on(), []
    pair[0].answers[KEPT] = pair[1].answers[KEPT] = answer

    def say(text):
        waits.append(text)
        if len(waits) == 3:
            pair[1].answers[KEPT] = good

    boot.boot(node.root, say)
    assert (len(waits), node.read(MUNGE)) == (4, first.read(MUNGE))
    pair[1].answers[KEPT] = 404
    assert look.look(power_on().boot().root)["fault"].startswith(boot.UNASKED)


def test_check_mode_and_diffs_show_only_names(pair, first):
    first.write(MUNGE, "a new secret")
    dry, real = keep(first, check_mode=True), keep(first)
    assert (dry["changed"], dry["paths"], "blob" in dry) == (True, [f"/{MUNGE}"], False)
    assert "secret" not in str(real)


def test_without_a_tpm_only_on_request(power_on, pair):
    node = power_on(tpm=None).boot().configure()
    with pytest.raises(MotleyError, match="node_agent_require_tpm: false"):
        keep(node)
    keep(node, *pair, require_tpm=False)
    assert not look.look(power_on(tpm=None).boot().root)["restored"]
    pair[0].say("identity", require_tpm=False)
    assert look.look(power_on(tpm=None).boot().root)["restored"]
    assert "not sealed" in look.look(power_on().boot().root)["fault"]
