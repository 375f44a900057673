import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import ledger_copy as copies
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.ledger import Ledger

RENEWAL = {"generation": 9, "why": "lost", "notes": {"recovery": 1}}


@pytest.fixture
def ledger(tmp_path):
    made = Ledger(tmp_path / "home/ledger.db")
    made.write(0, {"a": {"record": 1}})
    return made


@pytest.fixture
def copy(tmp_path, ledger):
    path = tmp_path / "copy/ledger.db"
    assert store(path, ledger) == copies.CURRENT
    return path


def store(path, ledger, replaces=()):
    return copies.store(path, copies.export(ledger.path), list(replaces))


def rows(path):
    with closing(sqlite3.connect(path)) as db:
        return list(db.iterdump())


def write(ledger, **args):
    args = {"generation": ledger.head()["generation"], "nodes": {}, **args}
    ledger.write(**args)
    return ledger.change, {"operation": "write", **args}


@pytest.mark.parametrize("seed", range(5))
def test_changes_that_come_late_twice_or_never_leave_the_same_ledger(ledger, copy, seed):
    chance, late = random.Random(seed), []
    for number in range(12):
        if chance.random() < 0.3:
            args = {"generation": ledger.head()["generation"], "holder": "me", "lease": 60}
            ledger.acquire(**args, takeover=True)
            sent = ledger.change, {"operation": "acquire", **args}
        else:
            parts = {"events": [{"kind": "k"}], "evidence": [{"n": number}], "notes": {"n": number}}
            sent = write(ledger, nodes={"a": {"step": number}}, **parts)
        late.append(sent)
        if chance.random() < 0.7:
            missed = Ledger(copy).head()["stamp"] != sent[0]["after"]
            assert copies.replay(copy, *sent) == (copies.BEHIND if missed else copies.CURRENT)
            if missed:
                assert store(copy, ledger) == copies.CURRENT
            assert copies.replay(copy, *chance.choice(late)) == copies.CURRENT
            assert rows(copy) == rows(ledger.path)
    assert [path.name for path in copy.parent.iterdir()] == ["ledger.db"]
    assert copy.stat().st_mode & 0o777 == 0o600


def test_a_renewed_lease_is_no_change_and_a_freed_lock_is(ledger):
    before = ledger.head()
    ledger.write(0, {}, lease=60)
    assert ledger.head() == before
    ledger.write(0, {}, lease=0)
    assert ledger.head()["serial"] == before["serial"] + 1


@pytest.mark.parametrize("since", [0, 1, 5], ids=["older", "as long", "longer"])
def test_a_backup_never_replaces_a_newer_copy(tmp_path, ledger, copy, since):
    backup = Ledger(shutil.copy(ledger.path, tmp_path / "backup.db"))
    copies.replay(copy, *write(ledger, notes={"true": 1}))
    for _ in range(since):
        assert copies.replay(copy, *write(backup, notes={"astray": 1})) == copies.BEHIND
    assert store(copy, backup) == copies.NEWER
    assert rows(copy) == rows(ledger.path)


def test_a_recovered_ledger_outranks_the_old_one_for_good(tmp_path, ledger, copy):
    new, identity = Ledger(tmp_path / "new/ledger.db"), f"{ledger.head()['ledger']}+1"
    ledger.acquire(0, "rollout", 600, False)
    copies.restore(new.path, copies.export(ledger.path), {**RENEWAL, "identity": identity})
    found = new.read()
    assert found["lock"] == {"ledger": identity, "generation": 9, "holder": None, "seconds_left": 0}
    assert (found["nodes"]["a"]["record"], found["notes"]) == (1, {"recovery": 1})
    for _ in range(3):
        write(ledger, notes={"old": 1})
    assert [store(copy, each) for each in (ledger, new, ledger)] == ["current", "current", "newer"]
    assert rows(copy) == rows(new.path)


def test_another_clusters_copy_stays_until_it_is_given_up(tmp_path, ledger, copy):
    other, before = Ledger(tmp_path / "other.db"), rows(copy)
    other.write(0, {})
    assert store(copy, other) == copies.FOREIGN
    assert store(copy, other, [ledger.head()["ledger"]]) == copies.CURRENT
    assert [rows(path) for path in copy.parent.glob("*~")] == [before]


def test_a_damaged_copy_is_replaced_and_a_damaged_image_replaces_nothing(ledger, copy):
    copy.write_text("no database " * 100)
    assert copies.replay(copy, *write(ledger, notes={"a": 1})) == copies.BEHIND
    assert store(copy, ledger) == copies.CURRENT
    with pytest.raises(MotleyError, match="damaged"):
        copies.store(copy, copies.export(ledger.path)[:-40], [])
    assert rows(copy) == rows(ledger.path)


def test_a_sealed_note_is_read_only_on_request(ledger):
    ledger.write(0, {}, notes={"sealed:key": "secret", "open": 1})
    assert ledger.read()["notes"] == {"open": 1}
    assert ledger.read(sealed=True)["notes"]["sealed:key"] == "secret"


def test_a_run_whose_ledger_has_gone_does_not_begin_another(tmp_path):
    gone = Ledger(tmp_path / "ledger.db")
    with pytest.raises(MotleyError, match=r"has gone.*'recover'"):
        gone.write(3, {"a": {"step": 1}})
    assert gone.head() is None


def test_a_restore_that_is_killed_leaves_the_old_ledger_in_place(ledger, copy, monkeypatch):
    before, install = rows(ledger.path), copies.storage.install

    def killed(staged, path):
        if path == ledger.path:
            raise KeyboardInterrupt
        install(staged, path)

    monkeypatch.setattr(copies.storage, "install", killed)
    identity = f"{ledger.head()['ledger']}+1"
    with pytest.raises(KeyboardInterrupt):
        copies.restore(ledger.path, copies.export(copy), {**RENEWAL, "identity": identity})
    assert rows(ledger.path) == before
