import pytest
from ansible_collections.motley.cluster.plugins.module_utils import munge
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.keys import rotation

from tests.support.host import fake_host

OLD = b"o" * 32
BOTH = ["munge", "jwt"]
NODES = "NodeName=n1 State=MIXED\nNodeName=n2 State=IDLE\nNodeName=n3 State=IDLE+DRAIN Reason=DIMM"


@pytest.fixture
def programs(monkeypatch, tmp_path):
    monkeypatch.setattr(munge, "KEY", tmp_path / "munge.key")
    for name in ("munge.key", "jwt_hs256.key"):
        (tmp_path / name).write_bytes(OLD)
    programs = fake_host(monkeypatch, tmp_path)
    programs.answers.update(
        {
            "munge": (1, ""),
            "systemctl": "active",
            "scontrol": "",
            "scontrol --all --oneliner show nodes": NODES,
            "squeue": "7|UNLIMITED|N/A|n1\n",
        }
    )
    return programs


@pytest.fixture
def draw(programs, tmp_path):
    return lambda renew=BOTH, **given: rotation.draw(tmp_path, BOTH, renew, given, 1)


def test_a_second_draw_finds_the_same_keys_staged_or_switched(draw, tmp_path):
    keys = draw()
    assert OLD not in keys.values()
    assert draw() == keys
    (tmp_path / "munge.key.next").replace(munge.KEY)
    assert draw() == keys
    assert rotation.survey()["rotation"]["pause"]
    assert rotation.survey()["retired"] == [munge.fingerprint(OLD)]


def test_a_lost_key_is_not_made_up_but_can_be_given(draw, tmp_path):
    lost = draw()["munge"]
    (tmp_path / "munge.key.next").unlink()
    with pytest.raises(MotleyError, match="neither in"):
        draw()
    assert draw(munge=b"g" * 32)["munge"] == b"g" * 32
    assert munge.fingerprint(lost) in rotation.survey()["retired"]


def test_the_jwt_key_alone_needs_no_pause(draw):
    assert draw(["jwt"])["munge"] == OLD
    note = rotation.survey()["rotation"]
    assert (note["pause"], note["rotated"]) == (False, ["jwt"])


def test_an_idle_node_is_drained_and_an_operators_drain_stays(draw, programs):
    draw()
    assert rotation.guard({"h2": "n2", "h3": "n3"}, [], False) == ["n2"]
    assert rotation.reopen(["h3"]) == ["n3"]
    assert [call.split()[2] for call in programs.called("scontrol update")] == ["NodeName=n2"]
    assert rotation.survey()["closed"] == {"h2": "n2"}


def test_a_busy_node_that_drops_out_during_the_switch_keeps_slurmctld_stopped(draw, programs):
    draw()
    rotation.guard({}, [], False)
    programs.answers["systemctl"] = "inactive"
    with pytest.raises(MotleyError, match=r"n1: dropped out .* slurmctld stays stopped"):
        rotation.guard({"h1": "n1"}, [], False)
    assert rotation.guard({"h1": "n1"}, [], True) == []


def test_a_backup_that_runs_out_of_reach_stops_it(draw, programs):
    draw()
    programs.answers["scontrol ping"] = "Slurmctld(backup) at ctl2 is UP\n"
    with pytest.raises(MotleyError, match="ctl2: slurmctld runs there"):
        rotation.guard({}, ["ctl2"], False)


def test_a_controller_that_the_operator_stopped_is_not_started(programs):
    programs.answers["systemctl"] = "inactive"
    assert not rotation.stop_controller(1)
    assert not rotation.start_controller(1)
    assert not programs.called("systemctl restart")
