from types import SimpleNamespace

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import guard
from ansible_collections.motley.cluster.plugins.plugin_utils import lineage, recovery
from ansible_collections.motley.cluster.plugins.plugin_utils.layout import Layout
from ansible_collections.motley.cluster.plugins.plugin_utils.recovery import Source

LAYOUT = Layout(["ctl"], ["n1", "n2", "n3"], [], "ctl")


def head(serial=5, generation=2, ledger="id", stamp=None):
    return {"ledger": ledger, "generation": generation, "serial": serial, "stamp": stamp or serial}


def seen(generation=2, ledger="id"):
    return {"seen": {"ledger": ledger, "generation": generation}}


@pytest.mark.parametrize(
    ("layout", "given", "expected"),
    [
        (LAYOUT, None, ["n2", "n3"]),
        (Layout(["ctl", "ctl2"], ["n2"], ["login"], "ctl", ["ctl", "db"]), "", ["ctl2", "db"]),
        (LAYOUT._replace(state_host="n2"), None, ["ctl", "n3"]),
        (Layout(["ctl"], ["ctl"], [], "ctl"), None, []),
        (LAYOUT, "vault", ["vault"]),
        (LAYOUT, "n[2-3]", ["n2", "n3"]),
        (LAYOUT, False, []),
        (LAYOUT, "False", []),
    ],
)
def test_the_hosts_for_the_copy(layout, given, expected):
    assert lineage.copy_hosts(layout, given, [*layout.hosts, "vault"], unfit=["n1"]) == expected


@pytest.mark.parametrize(("given", "message"), [("ctl", "the ledger itself"), ("nn1", "'nn1'")])
def test_a_bad_host_for_the_copy(given, message):
    with pytest.raises(InputError, match=message):
        lineage.copy_hosts(LAYOUT, given, LAYOUT.hosts)


LEDGERS = {
    "new cluster": (None, {"n1": {"seen": None, "copy": None}, "n2": {}}, None),
    "missing": (None, {"n1": seen()}, "is missing.*n1 has seen.*'recover'"),
    "missing, only discovered": (None, {"n1": {"copy": head()}}, "is missing"),
    "current": (head(), {"n1": {**seen(), "copy": head()}, "n2": {"copy": head(4)}}, None),
    "a rollout behind": (head(), {"n2": seen(3)}, "older than what n2"),
    "a change behind": (head(), {"n1": {"copy": head(6)}}, "older than what n1"),
    "gone another way": (head(), {"n1": {"copy": head(stamp="x")}}, "older than"),
    "replaced": (head(99, 99), {"n1": seen(3, "id+1")}, "older than"),
    "recovered": (head(ledger="id+1"), {"n1": {**seen(9), "copy": head(9)}}, None),
    "a used node": (head(), {"n1": seen(9, "other")}, None),
    "another cluster's": (head(), {"ctl": seen(0, "other")}, "is not the one that ctl"),
    "given up": (head(), {"ctl": seen(9, "old+1")}, None),
}


@pytest.mark.parametrize(("found", "witnesses", "message"), LEDGERS.values(), ids=LEDGERS)
def test_only_the_clusters_present_ledger_is_used(found, witnesses, message):
    if message:
        with pytest.raises(InputError, match=message):
            lineage.check(LAYOUT, found, ["old"], witnesses, anew=False)
    else:
        assert lineage.check(LAYOUT, found, ["old"], witnesses, anew=False) == []


def test_a_new_ledger_names_those_that_it_replaces():
    assert lineage.check(LAYOUT, None, [], {"n1": seen(1, "id+2")}, anew=True) == ["id"]


def test_the_newest_of_this_clusters_copies_is_the_source():
    looks = {
        "ctl": {"ledger": head(50, ledger="other")},
        "n1": {**seen(), "copy": head(40)},
        "n2": {**seen(7, "id+1"), "copy": head(8, ledger="id+1")},
        "n3": {**seen(), "copy": head(7, ledger="id+1")},
    }
    found = recovery.sources(LAYOUT, looks)
    assert [source.host for source in found] == ["n2", "n3", "n1"]
    assert recovery.renewal(found[0], looks) == {"identity": "id+2", "generation": 8}


@pytest.mark.parametrize(("look", "message"), [({}, "nothing to recover"), (seen(), "a backup")])
def test_with_no_source(look, message):
    with pytest.raises(InputError, match=message):
        recovery.sources(LAYOUT, {"n1": look})


@pytest.mark.parametrize(
    ("own", "knows", "host"),
    [(head(9), True, "ctl"), (head(9), False, "n1"), (head(2, ledger="id+1"), False, "ctl")],
)
def test_a_ledger_that_has_gone_astray_loses_to_the_copy(own, knows, host):
    chosen = recovery.choose(Source("ctl", "ledger", own), Source("n1", "copy", head()), knows)
    assert chosen.host == host


@pytest.mark.parametrize(
    ("host", "looks", "doubt"),
    [
        ("n1", {"n1": seen()}, None),
        ("n1", {"n1": {}, "n3": seen(3)}, "n3 has seen later ones"),
        ("n2", {"n2": seen()}, "n1 may have a newer copy, and does not answer"),
    ],
)
def test_a_copy_that_may_be_behind(host, looks, doubt):
    assert recovery.doubts(Source(host, "copy", head()), looks, ["n1", "n2"]) == doubt


WHOLE = {"exists": True, "jobs": True, "stale": False}
JOBS = {"n1": ["10", "9"], "n2": ["9"]}


def judge(saved, jobs=JOBS, backups=(), lose=False):
    saved = {**WHOLE, **saved}
    return recovery.judge_state(
        "c", "/s", saved, jobs, silent=["n3"], backups=backups, lose_jobs=lose
    )


@pytest.mark.parametrize("saved", [{"exists": False}, {"jobs": False}, {"stale": True}])
def test_jobs_are_named_before_they_are_lost(saved):
    named = "would end job 9 on n1, n2; job 10 on n1; n3 did not answer"
    with pytest.raises(InputError, match=f"{named}.*motley_lose_jobs=true"):
        judge(saved)
    assert named in judge(saved, lose=True)
    with pytest.raises(InputError, match="ctl2 runs on the real one"):
        judge(saved, backups=["ctl2"], lose=True)


def test_an_empty_state_needs_consent_with_no_job_too():
    assert [judge({}), judge({"jobs": False}, {})] == [None, None]
    with pytest.raises(InputError, match=r"No job runs.*The queue"):
        judge({"exists": False}, {})


def survey(key, digest="d"):
    files = {"slurm.conf": {"digest": digest}}
    return {"munge": {"key": key, "stale": False}, "slurm": {"files": files}}


def test_the_key_is_the_one_that_most_other_hosts_have():
    surveys = {"ctl": survey("fresh"), "n1": survey("odd"), "n2": survey("k"), "n3": survey("k")}
    cluster = SimpleNamespace(layout=LAYOUT, surveys=surveys)
    assert recovery.donor(cluster, {"n2": ["1"]}, "k", False) == "n2"
    with pytest.raises(InputError, match="would give up job 1 on n1"):
        recovery.donor(cluster, {"n1": ["1"]}, None, False)
    with pytest.raises(InputError, match="not the key that the nodes use"):
        recovery.donor(cluster, {}, "another", True)


@pytest.mark.parametrize(
    ("hosts", "known"),
    [("old(10.0.0.1)", False), ("ctl(10.0.0.1)", False), ("old(10.0.0.2)", True), ("ctl", True)],
)
def test_running_jobs_must_know_the_new_controllers_address(hosts, known):
    surveys = {"ctl": {"hostname": "ctl", "address": "10.0.0.2"}}
    cluster = SimpleNamespace(layout=LAYOUT, surveys=surveys, variables={"ctl": {}})
    files = {"slurm.conf": f"SlurmctldHost=gone\nslurmctldhost={hosts}\n"}
    recovery.check_address(cluster, files, JOBS if known else {})
    if not known:
        with pytest.raises(InputError, match=r"do not know: job 9 on.*slurm_risk_jobs"):
            recovery.check_address(cluster, files, JOBS)


def test_motleys_drains_follow_from_the_ledger():
    step = {"goal": "upgrade", "target": {"name": "winter"}}
    nodes = {
        "held": {"hold": {"why": "repair", "reason": "fan"}},
        "dirty": {"step": {**step, "dirty": True}},
        "waiting": {"step": step},
        "live": {"step": {**step, "goal": "live", "dirty": True, "state": "changing"}},
        "stranded": {"step": {**step, "goal": "live", "dirty": True, "state": "stranded"}},
        "faulty": {},
        "well": {},
    }
    cluster = SimpleNamespace(
        compute=list(nodes),
        node_name=str,
        stored=lambda host, part: nodes[host].get(part),
        faults={"faulty": ["a GPU is gone"]},
    )
    always = {"held": "motley: repair: fan", "dirty": "motley: upgrade: moving to winter"}
    always["stranded"] = always["dirty"]
    assert recovery.due_drains(cluster, False, {"well": "lifted since"}) == always
    assert recovery.due_drains(cluster, True, {"well": "mine"}) == {
        **always,
        "waiting": always["dirty"],
        "faulty": "motley: hardware: a GPU is gone",
        "well": "mine",
    }


def test_a_path_stays_text_in_the_unit():
    assert guard.text('/a "b"/50%$x', "t").endswith('-e "/a \\"b\\"/50%%$$x/motley-fenced-t"\n')
