import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import ledger as module
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.ledger import Ledger


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "motley/ledger.db")


@pytest.fixture
def clock(monkeypatch):
    now = [1e9]
    monkeypatch.setattr(module.time, "time", lambda: now[0])
    return now


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def test_reading_creates_nothing(ledger):
    assert (ledger.read()["nodes"], ledger.read()["lock"]["generation"]) == ({}, 0)
    assert not ledger.path.parent.exists()


def test_the_file_is_private_and_has_its_format(ledger):
    ledger.write(0, {})
    assert ledger.path.stat().st_mode & 0o777 == 0o600
    assert execute(ledger.path, "PRAGMA user_version") == [(module.FORMAT,)]


def test_only_the_given_parts_are_written(ledger):
    ledger.write(0, {"a": {"record": {"x": 1}, "step": "drain"}, "b": {"record": {}}})
    ledger.write(0, {"a": {"release": "autumn", "step": None}})
    expected = {"record": {"x": 1}, "release": "autumn", "step": None, "hold": None}
    assert ledger.read(["a"])["nodes"] == {"a": expected}


def test_a_write_is_all_or_nothing(ledger):
    with pytest.raises(MotleyError, match="NOT NULL"):
        ledger.write(0, {"a": {"record": 1}}, events=[{"kind": None}])
    assert ledger.read()["nodes"] == {}


UNUSABLE = {
    "newer": (lambda path: execute(path, "PRAGMA user_version = 99"), "has format 99"),
    "foreign": (lambda path: execute(path, "PRAGMA application_id = 1"), "not a Motley ledger"),
    "text": (lambda path: path.write_text("no database " * 100), "was left as it is"),
    "cut short": (lambda path: path.write_bytes(path.read_bytes()[:5000]), "was left as it is"),
}
OPERATIONS = {
    "read": lambda ledger: ledger.read(),
    "write": lambda ledger: ledger.write(0, {"a": {"record": 2}}),
    "acquire": lambda ledger: ledger.acquire(0, "me", 60, True),
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
@pytest.mark.parametrize(("spoil", "message"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_file_is_left_untouched(ledger, spoil, message, operation):
    ledger.write(0, {"a": {"record": 1}})
    spoil(ledger.path)
    before = ledger.path.read_bytes()
    with pytest.raises(MotleyError, match=message):
        operation(ledger)
    assert ledger.path.read_bytes() == before


def test_a_lease_holds_until_it_expires_and_can_be_renewed(ledger, clock):
    ledger.acquire(0, "first", 60, False)
    clock[0] += 50
    ledger.write(1, {}, lease=60)
    clock[0] += 50
    with pytest.raises(MotleyError, match=r"Rollout 1 \(first\) holds the cluster's lock"):
        ledger.acquire(1, "second", 60, False)
    clock[0] += 11
    assert ledger.acquire(1, "second", 60, False)["generation"] == 2


def test_a_freed_lock_is_taken_without_a_takeover(ledger):
    ledger.acquire(0, "first", 60, False)
    ledger.write(1, {}, events=[{"kind": "done"}], lease=0)
    ledger.acquire(1, "second", 60, False)
    assert ledger.read(events=True)["events"] == []


def test_a_takeover_is_logged_and_stops_the_old_holder(ledger):
    ledger.acquire(0, "first", 60, False)
    ledger.acquire(1, "second", 60, True)
    with pytest.raises(MotleyError, match="Rollout 2 began after this run did"):
        ledger.write(1, {"a": {"step": "apply"}}, lease=0)
    found = ledger.read(events=True)
    assert (found["nodes"], found["lock"]["holder"]) == ({}, "second")
    assert [(e["kind"], e["detail"]) for e in found["events"]] == [("took over", "first")]


def test_of_runs_that_planned_together_one_gets_the_lock(ledger):
    with ThreadPoolExecutor(6) as pool:
        runs = [pool.submit(ledger.acquire, 0, f"run {n}", 60, True) for n in range(6)]
    refusals = [str(run.exception()) for run in runs if run.exception()]
    assert ["began after this run" in text for text in refusals] == [True] * 5


def test_a_note_is_replaced_and_the_others_stay(ledger):
    ledger.write(0, {}, notes={"a": 1, "b": [2]})
    ledger.write(0, {}, notes={"a": {"x": 3}})
    assert ledger.read()["notes"] == {"a": {"x": 3}, "b": [2]}
