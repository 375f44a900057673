"""When the role takes a clock over, when it steps one, and what it accepts as proof."""

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.timesync import (
    apply,
    host,
    measure,
    plan,
)
from ansible_collections.motley.cluster.plugins.module_utils.timesync.role import ROLE

from tests.support.host import fake_host

GROUPS = {"slurm_controller": ["ctl"]}
TRACKING = "0A000001,10.0.0.1,9,1798574872.3,{},0.0,0.0,-2.385,0.002,44.9,0.0,0.0,2.0,{}"
SOURCES = "^,{},10.0.0.1,8,4,{},12,0.000003,0.000009,0.000013"


def wanted(name="n1", **options):
    return ROLE.parse(options, name, GROUPS)


@pytest.fixture
def programs(monkeypatch, tmp_path):
    return fake_host(monkeypatch, tmp_path)


def clock(programs, behind, state="*", reach=37, leap="Normal"):
    programs.answers["chronyc -c tracking"] = TRACKING.format(behind, leap)
    programs.answers["chronyc -c sources"] = SOURCES.format(state, reach)


def test_what_chronyd_has_yet_to_correct_counts(programs):
    clock(programs, 5)
    assert measure.chrony().offset == pytest.approx(-4.999997)


@pytest.mark.parametrize("fault", [{"state": "?"}, {"reach": 0}, {"leap": "Not synchronised"}])
def test_a_silent_source_proves_nothing(programs, fault):
    clock(programs, 0, **fault)
    assert measure.fault(measure.chrony(), 1) == "the clock is not synchronised"


def test_other_daemons_are_read(programs):
    programs.answers["ntpq"] = "status=0615 leap_none, sync_ntp,\nrefid=10.0.0.1, offset=+250.5,"
    assert measure.ntpd()[:2] == ("10.0.0.1", -0.2505)
    programs.answers["ntpq"] = "status=c016 leap_alarm, sync_unspec, offset=0.0"
    assert measure.ntpd() is None
    programs.answers["timedatectl"] = "Server: 10.0.0.1 (a)\n Offset: -1min 2.5s\n Delay: 1ms"
    assert measure.timesyncd()[:2] == ("10.0.0.1", 62.5)


@pytest.fixture
def prove(programs, monkeypatch):
    """Run the role on a configured host whose clock is a minute behind."""

    def run(can_set=True, busy=False, strict=True, check_mode=False, job=False, **options):
        monkeypatch.setattr(apply.occupancy, "runs_job", lambda: job)
        clock(programs, 60)
        programs.answers["chronyc makestep"] = lambda argv: clock(programs, 0)
        programs.answers.update({"chronyc burst": "", "chronyd": ""})
        monkeypatch.setattr(host, "can_set_clock", lambda: can_set)
        monkeypatch.setattr(apply, "_configure", lambda *_: {})
        monkeypatch.setattr(apply, "wait_until", lambda holds, _: holds() or holds())
        given = {"strict": strict, "busy": busy, "moved": False}
        return apply.apply(wanted(**options), given, {}, check_mode)

    return run


@pytest.mark.parametrize("how", [{}, {"busy": True, "job": True, "step_under_jobs": True}])
def test_a_clock_is_stepped_and_measured_again(prove, how):
    result = prove(**how)
    assert result["warnings"] == ["The clock was 60 s behind 10.0.0.1, and was stepped."]
    assert (result["changed"], result["offset"]) == (True, 3e-6)


@pytest.mark.parametrize(
    ("how", "remedy"),
    [
        ({"busy": True}, "timesync_step_under_jobs"),
        ({"job": True}, "timesync_step_under_jobs"),
        ({"can_set": False}, "cannot set its clock"),
        ({"check_mode": True}, "Check mode"),
    ],
)
def test_or_else_the_host_fails(prove, programs, how, remedy):
    with pytest.raises(MotleyError, match=f"60 s behind 10.0.0.1, .* is 100 ms.*{remedy}"):
        prove(**how)
    assert not programs.called("chronyc makestep")


def test_a_host_that_did_not_ask_only_warns(prove):
    assert "60 s behind" in prove(busy=True, strict=False)["warnings"][0]


@pytest.fixture
def survey(programs, monkeypatch):
    def look(name="n1", daemon=None, can_set=True, busy=False, **options):
        monkeypatch.setattr(host, "running", lambda: [daemon] if daemon else [])
        monkeypatch.setattr(host, "_installed", lambda: None)
        monkeypatch.setattr(host, "is_ours", lambda: False)
        monkeypatch.setattr(host, "_may_be_offered", lambda: True)
        monkeypatch.setattr(host, "can_set_clock", lambda: can_set)
        monkeypatch.setattr(host.occupancy, "runs_job", lambda: busy)
        wishes = wanted(name, **options)
        return {"timesync": {**ROLE.look(wishes, {}), "wanted": wishes}}

    clock(programs, 0)
    return look


def test_by_default_only_a_clock_that_nothing_keeps_is_taken(survey):
    assert survey()["timesync"]["applies"]
    for left in ({"daemon": "chronyd"}, {"can_set": False}):
        assert not survey(**left)["timesync"]["applies"]
        assert ROLE.compare({"n1": survey(**left)}, GROUPS) == []
        assert survey(**left, servers="a")["timesync"]["applies"]


def test_the_sites_daemon_is_measured_too(survey, programs):
    clock(programs, -2)
    (warning,) = ROLE.compare({"n1": survey(daemon="chronyd")}, GROUPS)
    assert warning.startswith("n1: chronyd is left alone, but the clock is 2 s ahead of 10.0.0.1")


def test_no_host_is_pointed_at_a_controller_that_does_not_serve(survey):
    surveys = {"ctl": survey("ctl", daemon="chronyd"), "n1": survey()}
    assert plan.is_stranded(surveys["n1"], surveys["ctl"])
    assert "Motley serves no time on ctl" in ROLE.compare(surveys, GROUPS)[0]


def test_a_ptp_daemon_of_the_sites_is_not_fought(survey):
    with pytest.raises(MotleyError, match="phc2sys runs here"):
        ROLE.check(survey(daemon="phc2sys", servers="a"))


def test_a_controller_does_not_lose_true_time(survey):
    with pytest.raises(MotleyError, match="chronyd keeps true time here"):
        ROLE.check(survey("ctl", daemon="chronyd", enabled=True))
    ROLE.check(survey("ctl", daemon="chronyd", servers="a"))


def test_munge_waits_only_for_a_clock_that_will_be_stepped(survey):
    head = survey("ctl")
    assert plan.will_agree(survey(), head)
    assert plan.will_agree(survey(servers="a"), survey("ctl", daemon="chronyd"))
    for hopeless in ({"busy": True}, {"can_set": False}, {"enabled": False}, {"servers": "a"}):
        assert not plan.will_agree(survey(**hopeless), head)
