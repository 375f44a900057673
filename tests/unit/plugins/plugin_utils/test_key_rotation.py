import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import key_rotation

from tests.support.surveys import cluster, survey

BEGUN = {"keys": {"munge": "new", "jwt": "jnew"}, "pause": True, "busy": ["n2"], "rotated": ["jwt"]}


def host(name, key="old", **changes):
    return survey(
        name,
        munge={"installed": True, "key": key, "stale": False},
        jwt={"on": True, "key": "jold", "settled": True},
        clock=[0, 1],
        **changes,
    )


def plan(choice=None, given=None, *, busy=(), begun=None, n1="old", limit=None, risk=False):
    """n2 is out of reach. With `begun`, slurmctld is stopped."""
    jobs = None if begun else {"nodes": busy}
    slurm = {"running": [] if begun else ["slurmctld"], "cluster": {"jobs": jobs}}
    first = host("ctl", slurm=slurm, keys={"rotation": begun})
    found = cluster({"ctl": first, "n1": host("n1", n1)}, absent=["n2"])
    found.lock = {"holder": None}
    return key_rotation.plan(found, limit or found.layout.hosts, choice, given or {}, risk)


@pytest.mark.parametrize(
    ("choice", "renewed"),
    [
        (None, ["munge", "jwt"]),
        ("JWT, munge", ["munge", "jwt"]),
        (["jwt"], ["jwt"]),
        ("munge", ["munge"]),
    ],
)
def test_the_choice_of_keys(choice, renewed):
    found = plan(choice, busy=["n1"])
    assert found["renew"] == found["rotated"] == renewed
    assert any("slurmctld stops" in line for line in found["lines"]) == ("munge" in renewed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"choice": "mung"}, "Did you mean 'munge'"),
        ({"limit": ["ctl"]}, r"--limit leaves out n\[1-2\]"),
        ({"busy": ["n[1-2]"]}, "n2: could not be reached, and has jobs"),
        ({"begun": BEGUN}, "n2: could not be reached, and has jobs"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        plan(**options)


def test_no_daemon_restarts_while_slurms_own_move_is_unfinished():
    first = host("ctl", slurm={"running": ["slurmctld"], "moving": "26.05"}, keys={})
    with pytest.raises(InputError, match=r"ctl: the move to Slurm 26\.05 was interrupted"):
        key_rotation.plan(cluster({"ctl": first, "n1": host("n1")}), ["ctl", "n1"], None, {}, False)


def test_no_jwt_key_to_rotate():
    with pytest.raises(InputError, match="keeps no JWT key"):
        key_rotation.parse_choice("jwt", ["munge"])


def test_a_busy_node_out_of_reach_matters_only_to_munge():
    assert plan("jwt", busy=["n2"])["due"]
    assert plan(busy=["n2"], risk=True)["due"]


def test_an_interrupted_rotation_makes_no_further_key():
    found = plan("jwt", begun={**BEGUN, "busy": []}, n1="new")
    assert found["renew"] == []
    assert "Give ctl the new munge key." in found["lines"]


def test_the_inventorys_keys_are_not_rotated_twice_but_reach_a_straggler():
    given = {"munge": "old", "jwt": "jold"}
    assert not plan(given=given)["due"]
    assert "put a new key there first" in plan(given=given)["warnings"][0]
    found = plan(given=given, n1="older", busy=["n2"])
    assert (found["rotated"], found["lines"][0]) == ([], "Give n1 the munge key.")
