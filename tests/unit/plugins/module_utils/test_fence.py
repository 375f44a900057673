import fcntl

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import storage
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.fence import fenced


@pytest.fixture(autouse=True)
def state(monkeypatch, tmp_path):
    monkeypatch.setattr(storage, "STATE_DIR", tmp_path / "state")
    return tmp_path / "state"


def step(generation, ledger="one"):
    with fenced({"ledger": ledger, "generation": generation}):
        return storage.load_state("fence")["generation"]


def test_an_overtaken_run_is_refused():
    assert [step(1), step("2"), step(2)] == [1, 2, 2]
    with pytest.raises(MotleyError, match=r"Rollout 2 began after this run.*playbook 'recover'"):
        step(1)


def test_a_replaced_ledger_is_refused_at_any_generation():
    assert [step(7), step(8, "one+1"), step(1, "one+2")] == [7, 8, 1]
    for replaced in ("one", "one+1"):
        with pytest.raises(MotleyError, match="a ledger that 'recover' has replaced"):
            step(99, replaced)


def test_a_new_ledger_starts_afresh():
    assert [step(7), step(0, "another")] == [7, 0]


def test_the_nodes_lock_is_held_meanwhile(state):
    with fenced({"ledger": "", "generation": 0}), (state / "node.lock").open() as lock:  # noqa: SIM117 - what raises
        with pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize(
    ("token", "check_mode"),
    [(None, False), ({"ledger": "one", "generation": 1}, True)],
    ids=["no token", "check mode"],
)
def test_needs_no_root_and_leaves_nothing(state, token, check_mode):
    with fenced(token, check_mode):
        assert not state.exists()
