"""A ledger that has no holds, notes or changes yet opens whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import ledger_copy as copies
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.ledger import Ledger
from ansible_collections.motley.cluster.plugins.plugin_utils import lineage
from ansible_collections.motley.cluster.plugins.plugin_utils.layout import Layout

from tests.support import simulation

DUMP = Path(simulation.__file__).with_name("ledger_without_notes.sql")


def older(path):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(DUMP.read_text())
    return Ledger(path)


def query(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


@pytest.fixture
def ledger(tmp_path):
    return older(tmp_path / "ledger.db")


def test_it_is_read_whole_and_not_changed_by_that(ledger):
    before, found = ledger.path.read_bytes(), ledger.read(events=True)
    for host, *parts in query(ledger.path, "SELECT * FROM nodes"):
        assert list(found["nodes"][host].values()) == [*map(json.loads, parts), None]
    assert (list(found["nodes"]), found["notes"]) == (["a1", "a2"], {})
    for table in ("events", "evidence"):
        assert len(found[table]) == len(query(ledger.path, f"SELECT * FROM {table}")) > 0
    assert ledger.path.read_bytes() == before


def test_it_is_not_taken_for_a_missing_one(ledger):
    witnesses = {"ctl": {"seen": ledger.read()["lock"]}}
    layout = Layout(["ctl"], ["a1", "a2"], [], "ctl")
    assert lineage.check(layout, ledger.head(), [], witnesses, anew=False) == []


def test_a_write_keeps_all_of_it_and_a_refused_one_leaves_the_file(ledger):
    content, before = ledger.path.read_bytes(), ledger.read(events=True)
    with pytest.raises(MotleyError, match="began after this run did"):
        ledger.write(0, {})
    assert ledger.path.read_bytes() == content
    ledger.write(1, {"a1": {"hold": "fan"}}, notes={"n": 1})
    after = ledger.read(events=True)
    before["nodes"]["a1"]["hold"] = "fan"
    for key in ("nodes", "events", "evidence"):
        assert after[key] == before[key]
    assert (after["notes"], ledger.knows(before["head"])) == ({"n": 1}, True)


def test_its_copy_follows_it_and_a_backup_with_less_is_told_apart(ledger, tmp_path):
    backup, copy = older(tmp_path / "backup.db"), tmp_path / "copy/ledger.db"
    query(backup.path, "DELETE FROM evidence")
    assert copies.store(copy, copies.export(ledger.path), []) == copies.CURRENT
    assert copies.store(copy, copies.export(backup.path), []) == copies.NEWER
    args = {"generation": 1, "nodes": {"a1": {"hold": "fan"}}}
    ledger.write(**args)
    assert copies.replay(copy, ledger.change, {"operation": "write", **args}) == copies.CURRENT
    assert Ledger(copy).read()["nodes"] == ledger.read()["nodes"]


def test_its_rollout_goes_on_with_no_second_canary(tmp_path, monkeypatch):
    sim = simulation.Simulation(["a1", "a2"], tmp_path, monkeypatch)
    older(sim.ledger.path)
    sim.nodes["a1"].version = "2"
    sim.nodes["a2"].reason = "motley: upgrade: moving to new"
    assert sim.play(workloads={"W": {"cpus": 4, "replicas": 1}})["status"] == "done"
    assert (sim.hosts_that("changed"), sim.hosts_that("ran workload")) == (["a2"], [])
    assert sim.out_of_service() == []
