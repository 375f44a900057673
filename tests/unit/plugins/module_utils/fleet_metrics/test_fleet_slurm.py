import pytest
from ansible_collections.motley.cluster.plugins.module_utils.fleet_metrics import samples, slurm
from ansible_collections.motley.cluster.plugins.module_utils.slurm.scheduler import node_state


@pytest.mark.parametrize(
    ("state", "word"),
    [
        ("IDLE", "idle"),
        ("IDLE+DRAIN", "drained"),
        ("MIXED+DRAIN", "draining"),
        ("IDLE*", "not_responding"),
        ("DOWN+DRAIN+NOT_RESPONDING", "down"),
        ("IDLE+MAINTENANCE+RESERVED", "maint"),
        ("IDLE+POWERED_DOWN", "powered_down"),
        ("MIXED+NOT_RESPONDING+POWERING_UP", "powering_up"),
        ("DOWN+POWERED_DOWN", "down"),
        ("FUTURE", "future"),
    ],
)
def test_a_state_is_one_word(state, word):
    assert slurm.state_word(state) == word


def test_a_node_in_two_partitions_counts_once_and_a_drained_one_has_nothing_idle():
    nodes = {name: {"labels": dict.fromkeys(samples.GROUP, "x")} for name in ("g1", "g2")}
    states = {
        name: node_state({"State": state, "Reason": "", "Gres": "gpu:h100:8(S:0-1)"}, None, {})
        for name, state in (("g1", "MIXED"), ("g2", "MIXED+DRAIN"), ("other", "IDLE"))
    }
    usage = "g1|4/28/0/32|gpu:h100:3(IDX:0,2-3)|\n" * 2 + "g2|2/0/30/32|gpu:(null):1(IDX:0)|\n"
    found = {(n[13:], k["state"]): v for n, k, v in slurm.of_nodes(nodes, states, usage)}
    assert found == {
        ("nodes", "mixed"): 1,
        ("nodes", "draining"): 1,
        **{("cpus", k): v for k, v in (("allocated", 6), ("idle", 28), ("unavailable", 30))},
        **{("gpus", k): v for k, v in (("allocated", 4), ("idle", 5), ("unavailable", 7))},
    }


def test_the_queue_has_one_series_for_a_reason_that_lists_nodes():
    rows = [
        "a|PENDING|900|ReqNodeNotAvail, UnavailableNodes:n[1-2]",
        "a|PENDING|400|ReqNodeNotAvail, UnavailableNodes:n3",
        "a|RUNNING|100|None",
        "garbage",
    ]
    assert [
        (name[13:], *k.values(), v) for name, k, v in slurm.of_queue("\n".join(rows), 1000)
    ] == [
        ("jobs", "a", "pending", 2),
        ("jobs", "a", "running", 1),
        ("pending_jobs", "a", "ReqNodeNotAvail", 2),
        ("oldest_pending_seconds", "a", 600),
    ]


@pytest.mark.parametrize(
    ("slots", "required", "spare"),
    [([8, 4, 4], 8, 1), ([8, 4, 4], 9, 0), ([8, 4, 4], 4, 2), ([8, 0], 9, -1), ([], 1, -1)],
)
def test_headroom_loses_the_largest_nodes_first(slots, required, spare):
    assert samples.headroom(slots, required) == spare


def test_only_a_sleeper_has_the_series_that_silences_its_alert():
    nodes = {name: {"labels": {"host": name}, "held": False} for name in ("n1", "n2")}
    live = {"n1": samples.Live(True, None, asleep=True), "n2": samples.Live(False, None)}
    found = samples.of_nodes(
        {"nodes": nodes, "asks": ["slurm"], "workloads": {}}, {"slurm": live}, {}
    )
    assert [k["host"] for name, k, _ in found if name == "motley_node_asleep"] == ["n1"]
