import random

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.power_saving.choice import choose
from ansible_collections.motley.cluster.plugins.module_utils.power_saving.nodes import Node

NOW = 10000
OFF = "IDLE+POWERED_DOWN"


def decide(states, warm=1, exempt=(), spared=(), reserves=()):
    """A node's first letter is its class."""
    nodes = {n: s if isinstance(s, Node) else Node(s, last_busy=1) for n, s in states.items()}
    plan = {
        "idle": 600,
        "warm": {name[0]: warm for name in nodes},
        "classes": {name: name[0] for name in nodes},
        "hosts": {name: name for name in nodes if name not in exempt},
    }
    return tuple(map(sorted, choose(nodes, plan, spared, reserves, NOW)))


IDLE = dict.fromkeys(("a1", "a2", "a3"), "IDLE")
FAILED = Node("DOWN+POWERED_DOWN", "ResumeTimeout reached", NOW - 60)
CASES = {
    "each class keeps one": ({**IDLE, "b1": "IDLE"}, {}, ["a2", "a3"], []),
    "none is to be warm": (IDLE, {"warm": 0}, ["a1", "a2", "a3"], []),
    "more than there are": (IDLE, {"warm": 5}, [], []),
    "lately busy": ({**IDLE, "a3": Node("IDLE", last_busy=NOW - 599)}, {}, ["a1", "a2"], []),
    "idle since unknown": ({"a1": Node("IDLE")}, {"warm": 0}, [], []),
    "an exempt node is warm": (IDLE, {"exempt": ["a3"]}, ["a1", "a2"], []),
    "a run keeps two": (IDLE, {"spared": ["a2", "a3"]}, ["a1"], []),
    "the site keeps one of two": (IDLE, {"reserves": [(["a2", "a3"], 1)]}, ["a1", "a3"], []),
    "a busy node is not warm": ({"a1": "MIXED", "a2": OFF, "a3": OFF}, {}, [], ["a2"]),
    "one is on its way": ({"a1": "IDLE+NOT_RESPONDING+POWERING_UP", "a2": OFF}, {}, [], []),
    "that one has a job": ({"a1": "ALLOCATED+POWERING_UP", "a2": OFF}, {}, [], ["a2"]),
    "one has been asked": ({"a1": f"{OFF}+POWER_UP", "a2": OFF}, {}, [], []),
    "a drained sleeper stays off": ({"a1": f"{OFF}+DRAIN", "a2": OFF}, {}, [], ["a2"]),
    "one has just failed to wake": ({"a1": FAILED, "a2": OFF}, {}, [], []),
    "that was long ago": ({"a1": FAILED._replace(reason_at=1), "a2": OFF}, {}, [], ["a2"]),
}


@pytest.mark.parametrize(("states", "options", "sleep", "wake"), CASES.values(), ids=CASES)
def test_choice(states, options, sleep, wake):
    assert decide(states, **options) == (sleep, wake)


@pytest.mark.parametrize(
    "state",
    [
        *("IDLE+DRAIN", "DOWN", "IDLE+FAIL", "IDLE+RESERVED", "IDLE+MAINTENANCE+RESERVED"),
        *("IDLE+COMPLETING", "IDLE+PLANNED", "IDLE+REBOOT_REQUESTED", "IDLE+NOT_RESPONDING"),
        *("IDLE*", "MIXED", "IDLE+POWERING_DOWN"),
    ],
)
def test_only_a_plainly_idle_node_goes_off(state):
    assert decide({"a1": state, "a2": "IDLE"}, warm=0) == (["a2"], [])


@pytest.mark.parametrize("seed", range(20))
def test_a_class_settles_at_its_count_and_stays_there(seed):
    rng = random.Random(seed)
    states = {f"a{n}": rng.choice(["IDLE", OFF, "MIXED", "IDLE+DRAIN"]) for n in range(12)}
    warm, free = rng.randrange(6), sum(state in ("IDLE", OFF) for state in states.values())
    sleep, wake = decide(states, warm)
    states.update({**dict.fromkeys(sleep, OFF), **dict.fromkeys(wake, "IDLE")})
    assert list(states.values()).count("IDLE") == min(warm, free)
    assert decide(states, warm) == ([], [])
