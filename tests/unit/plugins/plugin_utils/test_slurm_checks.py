import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf
from ansible_collections.motley.cluster.plugins.module_utils.slurm.survey import digest
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_checks import check
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_config import render

from tests.support.surveys import cluster, survey

NODES = {"c1": survey("c1"), "g1": survey("g1", 8)}
POOLS = {"g1": {"motley_pool": "h100"}}
IDLE = {"count": 0, "partitions": [], "nodes": []}
BUSY = {"count": 1, "partitions": ["h100"], "nodes": ["g1"]}


def attempt(
    nodes=NODES,
    pools=POOLS,
    settings=None,
    jobs=BUSY,
    absent=(),
    limit=None,
    now=None,
    extra=None,
    **consent,
):
    """Check a change to a running cluster of NODES."""
    text = render(cluster(NODES, POOLS), {}).files["slurm.conf"]
    lines = conf.parse(text)
    running = {
        "settings": conf.settings(lines),
        "has_state": True,
        "nodes": conf.named(lines, "nodename"),
        "partitions": ["all", "h100"],
        "jobs": jobs,
        "written": lines,
        **(now or {}),
    }
    files = {"slurm.conf": {"ours": True, "digest": digest(text)}}
    controller = survey("ctl", slurm={"cluster": running, "files": files})
    found = cluster({"ctl": controller, **nodes}, pools, absent=absent)
    config = render(found, {"slurm_settings": settings, "slurm_extra_lines": extra})
    consent = {"overwrite": False, "risk_jobs": False, **consent}
    return check(found, config, limit or found.surveys, **consent)


def with_c1(**changes):
    return {**NODES, "c1": survey("c1", **changes)}


RISKS = {
    "a busy node goes": ({"nodes": {"c1": NODES["c1"]}}, "g1 goes away"),
    "a busy partition goes": ({"pools": {}}, "partition h100 goes away"),
    "fewer GPUs": ({"nodes": {**NODES, "g1": survey("g1", 4)}}, "the GRES of g1 changes"),
    "a port": ({"settings": {"SlurmdPort": 7000}}, "SlurmdPort changes from 6818 to 7000"),
}


@pytest.mark.parametrize(("change", "message"), RISKS.values(), ids=RISKS)
def test_a_change_that_ends_jobs_needs_an_empty_queue_or_consent(change, message):
    with pytest.raises(InputError, match=f"Slurm has 1 job.*{message}"):
        attempt(**change)
    with pytest.raises(InputError, match=f"cannot be asked for its jobs.*{message}"):
        attempt(**change, jobs=None)
    assert attempt(**change, jobs=IDLE) == attempt(**change, risk_jobs=True) == []


def test_running_steps_keep_their_gathering_plugin_also_without_accounting():
    settings = {"JobAcctGatherType": "jobacct_gather/linux"}
    with pytest.raises(InputError, match="ctl: JobAcctGatherType would change from none to"):
        attempt(settings=settings)
    assert attempt(settings=settings, jobs=IDLE) == attempt(settings=settings, risk_jobs=True) == []


FOREIGN = with_c1(slurm={"files": {"gres.conf": {"ours": False}}})
REFUSED = {
    "a foreign file": ({"nodes": FOREIGN}, "Motley did not write gres.conf on c1"),
    "a newer node": ({"nodes": with_c1(slurm={"version": "24.11.5"})}, "c1: Slurm is 24.11 there"),
    "no manager": ({"nodes": with_c1(slurm={"manager": None})}, "c1: munge or Slurm is missing"),
    "another name": ({"settings": {"ClusterName": "new"}}, "saved state goes with 'cluster'"),
    "another state": ({"settings": {"StateSaveLocation": "/new"}}, "move the state away"),
    "a path's case": ({"settings": {"StateSaveLocation": "/var/lib/Slurm/slurmctld"}}, "away from"),
    "a node never seen": ({"nodes": {"g1": NODES["g1"]}, "absent": ["c1"]}, "would drop them"),
    "no controller": ({"settings": {"KillWait": 1}, "limit": ["c1"]}, "ctl is not in this run"),
}


@pytest.mark.parametrize(("change", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(change, message):
    with pytest.raises(InputError, match=message):
        attempt(**change)


ALLOWED = {
    "a limit with no change": ({"limit": ["c1"]}, []),
    "an idle node goes": ({"nodes": {"g1": NODES["g1"]}}, []),
    "a node comes": ({"nodes": {**NODES, "g2": survey("g2", 8)}}, []),
    "a foreign file, with consent": ({"nodes": FOREIGN, "overwrite": True}, []),
    "a new node is down": ({"absent": ["c2"]}, ["c2: never reached, so not in slurm.conf yet."]),
    "a change under a limit": (
        {"settings": {"KillWait": 1}, "limit": ["ctl", "g1"]},
        ["c1: not in this run; the old slurm.conf stays there."],
    ),
}


@pytest.mark.parametrize(("change", "warnings"), ALLOWED.values(), ids=ALLOWED)
def test_allowed(change, warnings):
    assert attempt(**change) == warnings


OLD = [{"nodename": "old[1-2]"}]
STRANGERS = {"nodes": [{"nodename": "c1"}, *OLD], "partitions": ["all", "debug"]}


def test_what_motley_did_not_configure_stops_the_run_until_it_is_forgotten():
    message = r"node\(s\) old\[1-2\] and partition\(s\) debug.*slurm_forget='old\[1-2\],debug'"
    with pytest.raises(InputError, match=message):
        attempt(now=STRANGERS, overwrite=True, risk_jobs=True)
    with pytest.raises(InputError, match=r"has node\(s\) old2, which"):
        attempt(now=STRANGERS, forget=["old1", "debug"])
    assert attempt(now=STRANGERS, forget="old[1-2],debug") == []


def test_busy_nodes_of_an_included_file_stay_while_it_is_included():
    now = {"nodes": OLD, "included": {"more.conf": OLD}}
    jobs = {"count": 1, "partitions": ["all"], "nodes": ["old1"]}
    assert attempt(now=now, jobs=jobs, extra=["Include more.conf"]) == []
    with pytest.raises(InputError, match=r"old\[1-2\], which Motley does not know"):
        attempt(now=now, jobs=jobs)


def test_a_topology_of_the_sites_own_is_no_obstacle():
    assert attempt(with_c1(slurm={"files": {"topology.conf": {"ours": False}}})) == []


@pytest.mark.parametrize(
    ("second", "warnings"),
    [("r1", ["ctl,ctl2: one fault of rack r1 takes every controller."]), ("r2", [])],
)
def test_controllers_in_one_failure_domain(second, warnings):
    racks = {"ctl": "r1", "ctl2": second}
    variables = {host: {"motley_domains": {"rack": rack}} for host, rack in racks.items()}
    found = cluster({"ctl2": survey("ctl2"), **NODES}, variables)
    found.layout = found.layout._replace(controllers=list(racks), compute=list(NODES))
    config = render(found, {})
    assert check(found, config, found.surveys, overwrite=False, risk_jobs=False) == warnings
