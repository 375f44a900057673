import random

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm.survey import digest
from ansible_collections.motley.cluster.plugins.plugin_utils.careful import due, order, verdict
from ansible_collections.motley.cluster.plugins.plugin_utils.careful.options import parse_options
from ansible_collections.motley.cluster.plugins.plugin_utils.careful.order import Member
from ansible_collections.motley.cluster.plugins.plugin_utils.layout import Layout
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_config import Config

LAYOUT = Layout(["ctl"], ["c1", "c2", "c3", "g1", "g2"], [], "ctl")
MEMBERS = {"ctl": Member(order.HEAD), **{h: Member(h[0], h) for h in LAYOUT.compute}}


def plan(members=MEMBERS, changing=None, shared=True, given=None, **found):
    found = {"due": {h: ["x"] for h in changing or members}, "first": [], **found}
    return order.waves(members, found, parse_options(given or {}, LAYOUT), shared=shared)


def hosts(planned):
    return [" ".join(wave["hosts"]) for wave in planned]


ORDERS = {
    "shared": ({"first": ["ctl"]}, ["ctl c1 g1", "c2", "g2", "c3"]),
    "a controller's own goes last": ({"shared": False}, ["c1 g1", "c2", "g2", "c3", "ctl"]),
    "unmixable": ({"first": ["ctl"], "together": True}, ["ctl c1 g1", "c2 g2 c3"]),
    "wider": (
        {"changing": LAYOUT.compute, "given": {"motley_max_unavailable": "100%"}},
        ["c1 g1", "c2 g2", "c3"],
    ),
    "chosen": ({"changing": ["c1", "c2"], "given": {"motley_canaries": "c2"}}, ["c2", "c1"]),
    "with room": (
        {"members": {"a": Member("c", "a", room=False), "b": Member("c", "b")}},
        ["b", "a"],
    ),
    "failed before": (
        {"members": {"a": Member("c", "a"), "b": Member("c", "b", True)}},
        ["b", "a"],
    ),
    "new nodes": ({"changing": ["new1", "new2"]}, []),
}


@pytest.mark.parametrize(("case", "expected"), ORDERS.values(), ids=ORDERS)
def test_order(case, expected):
    assert hosts(plan(**case)) == expected


def test_a_change_to_the_controller_alone_is_checked_on_every_class():
    assert plan(changing=["ctl"], first=["ctl"]) == [
        {"hosts": ["ctl"], "nodes": {"c1": "c1", "g1": "g1"}}
    ]


@pytest.mark.parametrize("seed", range(20))
def test_each_host_goes_once_and_none_before_its_class_has_had_a_canary(seed):
    rng = random.Random(seed)
    members = {
        f"n{i}": Member(rng.choice("abcd"), f"n{i}", room=rng.random() < 0.5) for i in range(60)
    }
    changing, largest = rng.sample(sorted(members), rng.randint(1, 60)), rng.randint(1, 9)
    first, *rest = plan(members, changing, given={"motley_max_unavailable": largest})
    assert sorted(h for wave in [first, *rest] for h in wave["hosts"]) == sorted(changing)
    assert sorted(members[h].kind for h in first["hosts"]) == sorted(
        {members[h].kind for h in changing}
    )
    assert all(len(wave["hosts"]) <= largest for wave in rest)


@pytest.mark.parametrize(
    "given",
    [{"motley_careful": "perhaps"}, {"motley_check_timeout": 0}, {"motley_canaries": "c9"}],
    ids=str,
)
def test_bad_options_are_named(given):
    with pytest.raises(InputError, match=next(iter(given))):
        parse_options(given, LAYOUT)


def survey(running, text="old", **more):
    found = {
        **{key: {"applies": False} for key in ("network", "tuning", "firewall", "slurm_host")},
        **{key: {"applies": False, "wanted": None} for key in ("identity", "timesync")},
        "storage": {"applies": False, "stages": []},
        "rdma": {"changes": False},
        "nvidia": {"applies": True},
        "options": {"nvidia": {}},
        "slurm": {
            "running": running,
            "configless": False,
            "files": {"slurm.conf": {"ours": True, "digest": digest(text)}},
            "cluster": {"settings": {}},
        },
    }
    return {**found, "site": {"stamps": due.stamps(found, "1"), "open": [], "scripts": {}}, **more}


def due_hosts(node, controller=("slurmctld",), version="1"):
    surveys = {"ctl": survey(list(controller)), "c1": node}
    return due.hosts(LAYOUT, surveys, list(surveys), None, version)


def test_host_roles_need_waves_only_for_a_change_to_a_host_at_work():
    assert not due_hosts(survey(["slurmd"]))["waves"]
    assert not due_hosts(survey([], tuning={"applies": True}))["waves"]
    assert due_hosts(survey(["slurmd"], tuning={"applies": True}))["waves"]
    changed = survey(["slurmd"], options={"nvidia": {"power_limit": 300}})
    assert due_hosts(changed)["due"] == {"c1": ["nvidia"]}
    assert due_hosts(survey(["slurmd"]), version="2")["due"] == {"c1": ["nvidia"]}


def test_a_change_that_cannot_be_checked_is_refused():
    with pytest.raises(InputError, match=r"c1: a change is due there.*--limit ctl"):
        due_hosts(survey(["slurmd"], tuning={"applies": True}), controller=())


def test_slurms_files_and_scripts_are_compared():
    surveys = {"ctl": survey(["slurmctld"]), "c1": survey(["slurmd"])}

    def found(text, scripts=(), **keys):
        config = Config({"slurm.conf": text}, keys)
        return due.slurm(LAYOUT, surveys, list(surveys), config, scripts, False)

    assert not found("old", [{"dest": "/p", "state": "absent"}])["waves"]
    assert found("old", [{"dest": "/p", "content": "x"}])["due"] == {"c1": ["prologs and epilogs"]}
    assert (found("new")["first"], found("new")["pause"]) == (["ctl"], False)
    assert found("new", prologslurmctld="/x")["pause"]
    assert found("new", slurmdport="7818")["together"]
    surveys["c1"]["site"]["open"] = ["slurm"]
    assert found("old")["due"] == {"c1": [due.UNFINISHED]}


WAVE = {"hosts": ["c1"], "nodes": {"c1": "n1"}}
RAN, PASSED = {"ran": True, "faults": {}}, {"passed": True}
VERDICTS = {
    "passed": (RAN, PASSED, None),
    "lost": (RAN, None, "it gave no answer"),
    "skipped": (RAN, {"skipped": True}, "it gave no answer"),
    "no controller": ({"msg": "down"}, PASSED, "no job could be run: down"),
    "drained": ({**RAN, "faults": {"n1": "it is DRAIN"}}, PASSED, "it is DRAIN"),
}


@pytest.mark.parametrize(("tried", "checked", "fault"), VERDICTS.values(), ids=VERDICTS)
def test_only_a_check_that_ran_can_pass(tried, checked, fault):
    assert verdict.faults(WAVE, WAVE, tried, {"c1": checked}).get("c1") == fault


def test_a_node_stays_out_unless_it_works_or_is_back_as_it_was_and_untried():
    refused = {"c1": "no job could be run: Invalid account"}
    assert verdict.to_hold(WAVE, refused, ["c1"], []) == []
    assert verdict.to_hold(WAVE, refused, [], []) == ["c1"]
    assert verdict.to_hold(WAVE, {"c1": "its job failed"}, ["c1"], []) == ["c1"]
    assert verdict.to_hold(WAVE, {}, [], ["c1"]) == ["c1"]
