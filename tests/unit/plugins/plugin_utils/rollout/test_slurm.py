"""The order of Slurm's own move, what is refused, and what follows a failure."""

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import releases, slurm_versions
from ansible_collections.motley.cluster.plugins.plugin_utils.cluster import Cluster
from ansible_collections.motley.cluster.plugins.plugin_utils.layout import Layout
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout import slurm
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.options import parse_options
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.view import View

from tests.support.surveys import hardware, survey

OLD, NEW = "24.11.5-4", "26.05.5-1"
APART = Layout(["ctl", "ctl2"], ["n1", "n2"], ["login"], "ctl", ["db"])
TOGETHER = APART._replace(database=["ctl"])
FIRST = {"db": NEW, "ctl": NEW, "ctl2": NEW}
WINTER = {"slurm": {"version": "26.05"}}


def cluster(has=None, release=WINTER, layout=APART, down=(), seen=None, events=()):
    """Every host has OLD unless `has` says otherwise. Those that are `down` are only on record."""
    has = {**dict.fromkeys(layout.hosts, OLD), **(has or {})}
    resolved = releases.resolve({"it": release}, "it", None)
    named = slurm_versions.of(resolved["stack"])
    surveys = {
        host: survey(
            host,
            slurm={"installed": has[host], "applies": True, "named": named, **(seen or {})},
            release=resolved,
        )
        for host in layout.hosts
        if host not in down
    }
    nodes = {host: {"record": {"hardware": hardware(), "slurm": has[host]}} for host in down}
    ledger = {"lock": {}, "nodes": nodes, "events": list(events)}
    return Cluster(layout, {host: {} for host in layout.hosts}, surveys, ledger)


def view(cluster, **given):
    states = {host: {"healthy": host in cluster.surveys} for host in cluster.layout.compute}
    options = parse_options({f"motley_{name}": value for name, value in given.items()})
    return View(cluster, states, options, "upgrade")


def plan(cluster, found=None, *, without=(), check=False, approve_slurm="26.05", **given):
    usual = {"whole": True, "moving": None, "touched": False, "accounting": None, "settings": {}}
    usual.update(obstacles=[], no_way_back=[])
    looks = {
        host: {"found": {**usual, "installed": record["slurm"], **(found or {}).get(host, {})}}
        if host in cluster.surveys
        else {"msg": "cannot be reached"}
        for host, record in cluster.records.items()
        if host not in cluster.layout.compute
    }
    selected = [host for host in looks if host not in without]
    seen = view(cluster, approve_slurm=approve_slurm, **given)
    return slurm.make_plan(seen, looks, selected, check)


def words(steps):
    return ", ".join(f"{step['do']} {step['host']}" for step in steps)


def test_the_controllers_serve_while_a_separate_database_is_converted():
    made = plan(cluster())
    assert words(made["steps"]) == (
        "stop db, dump db, state ctl, install db, convert db, stop ctl2, stop ctl, state ctl, "
        "install ctl, install ctl2, start ctl, start ctl2, start db"
    )
    assert made["logins"] == ["login"]


def test_controllers_stop_first_where_the_database_shares_their_packages():
    assert words(plan(cluster(layout=TOGETHER))["steps"]) == (
        "stop ctl2, stop ctl, dump ctl, state ctl, install ctl, convert ctl, install ctl2, "
        "start ctl, start ctl2"
    )


@pytest.mark.parametrize("approval", ["", True, "yes", "25.11"])
def test_only_the_version_itself_approves(approval):
    with pytest.raises(InputError, match=r"Nothing was changed.*motley_approve_slurm=26\.05"):
        plan(cluster(), approve_slurm=approval)


def test_check_mode_and_plan_ask_for_the_approval():
    stacks = {"n1": {**WINTER, "packages": {}}}
    for made in (plan(cluster(), check=True, approve_slurm=""), slurm.foresee(cluster(), stacks)):
        assert "no automatic way back: db: stopping its daemons" in made["lines"][0]
        assert made["lines"][1].endswith("motley_approve_slurm=26.05")


def test_nodes_alone_need_no_approval():
    assert plan(cluster(FIRST), approve_slurm="")["steps"] == []


def test_a_release_that_names_no_version_leaves_slurm_alone():
    made = plan(cluster(release={}, down=["db"]), approve_slurm="")
    assert (made["steps"], made["logins"]) == ([], [])


@pytest.mark.parametrize(
    ("made", "said"),
    [
        ({"has": {"n2": "24.05.8-1"}}, r"too long.*n2: has Slurm 24\.05.*to 25\.11 first"),
        ({"has": {"n2": "23.11.4-1"}, "down": ["n2"]}, "too long.*n2: has"),
        ({"has": FIRST, "release": {"slurm": {"version": "24.11"}}}, "cannot go back to 24.11"),
        ({"down": ["db"]}, "db: cannot be reached"),
        ({"release": {"packages": {"slurmd": "26.05.5"}}}, "24.11 does not serve"),
        ({"release": {**WINTER, "packages": {"slurmd": OLD}}}, "and slurm.version is 26.05"),
    ],
)
def test_clusters_that_are_refused(made, said):
    with pytest.raises(InputError, match=said):
        plan(cluster(**made))


@pytest.mark.parametrize(
    ("found", "said"),
    [
        ({"db": {"obstacles": ["no room."]}}, "db: no room"),
        ({"login": {"no_way_back": ["it is gone"]}}, "motley_allow_no_way_back"),
        ({"ctl": {"settings": {"selecttype": "select/cons_res"}}}, "Use select/cons_tres"),
        ({"ctl": {"moving": "25.11"}}, "ctl: the move to Slurm 25.11 was interrupted"),
    ],
)
def test_hosts_that_are_refused(found, said):
    with pytest.raises(InputError, match=said):
        plan(cluster(), found)


def test_limit_may_leave_out_a_login_node_but_no_controller():
    assert plan(cluster(), without=["login"])["left_out"] == {"login": "not in --limit"}
    with pytest.raises(InputError, match="ctl2: not in --limit"):
        plan(cluster(), without=["ctl2"])


def test_a_slurmdbd_outside_the_inventory_goes_first():
    alone = cluster(layout=APART._replace(database=[]))
    assert plan(alone, {"ctl": {"accounting": "26.05.1"}})["steps"]
    with pytest.raises(InputError, match=r"slurmdbd runs 24\.11\.5"):
        plan(alone, {"ctl": {"accounting": "24.11.5"}})


def test_a_host_that_was_left_stopped_is_taken_up_again():
    made = plan(cluster(FIRST), {"ctl2": {"moving": "26.05", "touched": True}})
    assert (words(made["steps"][-1:]), made["touched"]) == ("start ctl2", ["ctl2"])


def test_a_pool_cannot_have_its_own_version():
    with pytest.raises(InputError, match="a cluster has one version of Slurm"):
        releases.resolve({"it": {"pools": {"a": WINTER}}}, "it", "b")


@pytest.mark.parametrize(
    ("layout", "failing", "then"),
    [
        (APART, "dump db", "start db"),
        (APART, "convert db", "start ctl"),
        (APART, "stop ctl", "start ctl, start ctl2"),
        (APART, "install ctl", ""),
        (TOGETHER, "dump ctl", "start ctl, start ctl2"),
        (TOGETHER, "convert ctl", ""),
    ],
)
def test_a_failure_restarts_only_daemons_whose_data_is_unconverted(layout, failing, then):
    them, taken, result = cluster(layout=layout), [], {}
    state = slurm.beginning(plan(them)["steps"])
    while (state := slurm.advance(them, state, result, 60).result)["now"]:
        taken.append(state["now"])
        result = {"failed": words(taken[-1:]) == failing, "msg": "no", "installed": OLD}
    assert words(taken).endswith(f"{failing}, {then}".rstrip(", "))
    assert state["failed_step"]


def test_the_lease_outlasts_a_conversion():
    state = slurm.beginning([{"host": "db", "do": "convert"}])
    assert slurm.advance(cluster(), state, {}, 14400).seconds == 14400


@pytest.mark.parametrize(
    ("made", "steps"),
    [
        ({"has": {"n1": NEW}}, ""),
        ({"has": {"n1": NEW}, "down": ["n2"]}, "move login"),
        ({"has": {"n1": NEW, "n2": NEW}, "events": [{"host": "n2", "kind": "failed"}]}, ""),
    ],
)
def test_login_nodes_wait_for_every_node_that_is_up(made, steps):
    wanted = {"version": "26.05", "logins": ["login"]}
    assert words(slurm.login_steps(view(cluster(**made)), wanted)) == steps


def test_site_chooses_a_version_only_for_hosts_that_have_none():
    assert slurm_versions.for_site(cluster(), {}) == {}
    assert slurm_versions.for_site(cluster({**FIRST, "n2": None}), {}) == {"n2": "26.05"}


@pytest.mark.parametrize(
    ("has", "seen", "said"),
    [
        ({"n2": None}, {}, "n2: would get Slurm 26.05, and the cluster runs 24.11"),
        ({"db": None}, {}, "db: would get Slurm 26.05"),
        (dict.fromkeys(FIRST), {"cluster": {"has_state": True}}, "would get Slurm 26.05"),
        ({}, {"moving": "26.05"}, "Run 'upgrade' again"),
    ],
)
def test_site_never_upgrades(has, seen, said):
    with pytest.raises(InputError, match=said):
        slurm_versions.for_site(cluster(has, seen=seen), {})
