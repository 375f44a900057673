import pytest
from ansible_collections.motley.cluster.plugins.module_utils.slurm.scheduler import (
    node_state,
    parse_nodes,
)


def state(text, reserved=False, jobs=None):
    return node_state(
        parse_nodes(f"NodeName=n1 {text}")["n1"], "INACTIVE" if reserved else None, jobs or {}
    )


@pytest.mark.parametrize(
    ("text", "reserved", "in_service", "held_for"),
    [
        pytest.param("State=IDLE", False, True, None, id="idle"),
        pytest.param("State=IDLE+POWERED_DOWN", False, True, None, id="saving power"),
        pytest.param("State=IDLE*", False, False, None, id="silent, in 21.08's words"),
        pytest.param("State=MIXED+NOT_RESPONDING", False, False, None, id="silent"),
        pytest.param("State=IDLE+MAINTENANCE+RESERVED", False, False, None, id="site's own"),
        pytest.param(
            "State=IDLE+DRAIN Reason=ask motley: upgrade: x", False, False, None, id="theirs"
        ),
        pytest.param(
            "State=IDLE+DRAIN Reason=motley: upgrade: x", False, False, "upgrade", id="ours"
        ),
        pytest.param(
            "State=IDLE+DRAIN Reason=motley: hardware: x", True, False, "hardware", id="fault"
        ),
        pytest.param("State=MIXED", True, False, "upgrade", id="reserved for later"),
        pytest.param("State=DOWN Reason=Not responding", True, False, "upgrade", id="lost"),
        pytest.param("State=IDLE+DRAIN Reason=bad DIMM", True, False, None, id="taken over"),
    ],
)
def test_who_has_a_node(text, reserved, in_service, held_for):
    found = state(text, reserved)
    assert (found.in_service, found.held_for) == (in_service, held_for)


def test_a_reason_is_only_text():
    found = state("State=IDLE+DRAIN Reason=was State=IDLE [x] [root@2026-01-02T03:04:05] Comment=c")
    assert (found.state, found.reason) == ("IDLE+DRAIN", "was State=IDLE [x]")


@pytest.mark.parametrize(
    ("gres", "count"),
    [("(null)", 0), ("gpu:4", 4), ("gpu:a100:2(S:0,1),fpga:u55:1,gpu:h100:8(S:0-1)", 10)],
)
def test_gpus(gres, count):
    assert state(f"Gres={gres} State=IDLE").gpus == count


@pytest.mark.parametrize(
    ("text", "jobs", "busy", "free_in"),
    [
        pytest.param("IDLE", {}, False, 0, id="empty"),
        pytest.param("MIXED", {"1": 60, "2": 900}, True, 900, id="the last to end"),
        pytest.param("MIXED", {"1": 60, "2": None}, True, None, id="no limit"),
        pytest.param("IDLE+COMPLETING+DRAIN", {}, True, 0, id="epilog"),
    ],
)
def test_when_a_node_is_free(text, jobs, busy, free_in):
    found = state(f"State={text}", jobs=jobs)
    assert (bool(found.jobs), found.free_in) == (busy, free_in)


@pytest.mark.parametrize("version", ["24.11.7", "26.05.2"])
def test_real_listings(shared, version):
    text = (shared / f"captures/tools/slurm/text-{version}/scontrol_nodes.txt").read_text()
    nodes = parse_nodes(text)
    assert len(nodes) == text.count("NodeName=")
    states = {name: node_state(fields, None, {}) for name, fields in nodes.items()}
    assert sum(s.drained for s in states.values()) == text.count("+DRAIN")
    assert sum(bool(s.gpus) for s in states.values()) == text.count("Gres=gpu")


@pytest.mark.parametrize(
    ("text", "asleep", "in_service"),
    [
        ("IDLE+POWERED_DOWN+NOT_RESPONDING", True, True),
        ("IDLE+POWER_DOWN", True, True),
        ("IDLE+POWERING_DOWN", True, True),
        ("ALLOCATED+NOT_RESPONDING+POWERING_UP", True, True),
        ("IDLE+DRAIN+POWERED_DOWN", True, False),
        ("ALLOCATED+POWER_DOWN", False, True),
        ("DOWN+POWERED_DOWN+NOT_RESPONDING", False, False),
    ],
)
def test_a_sleeper_is_no_fault_unless_it_failed_to_wake(text, asleep, in_service):
    found = state(f"State={text}")
    assert (found.asleep, found.in_service) == (asleep, in_service)
