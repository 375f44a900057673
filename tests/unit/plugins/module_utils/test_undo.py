"""The real scripts and the real timer, on files in a temporary directory."""

import signal
import subprocess

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import files, services, storage, undo
from ansible_collections.motley.cluster.plugins.module_utils.command import attempt, wait_until
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError, MotleyError


class Host:
    def __init__(self, root):
        self.old, self.new, self.live = root / "it's old", root / "new", root / "live"
        self.old.write_text("before")
        self.old.chmod(0o640)
        self.kept = 0
        self.more = {}

    def plan(self):
        entries = [files.Entry(str(path), content=b"after") for path in (self.old, self.new)]
        steps = {"start": [["touch", str(self.live)]], "undo_start": [["rm", str(self.live)]]}
        return undo.Change(files.sync(entries, True)["diff"], entries, **{**steps, **self.more})

    def keep(self):
        self.kept += 1

    def step(self, step, change_id="a1", seconds=60, check_mode=False):
        params = {"step": step, "change_id": change_id, "undo_after": seconds}
        return undo.serve(
            "x", params, check_mode, self.plan, self.keep, lambda: str(self.live.exists())
        )

    def is_as_before(self):
        found = (self.old.read_text(), self.old.stat().st_mode & 0o777)
        return found == ("before", 0o640) and not self.new.exists() and not self.live.exists()


@pytest.fixture
def timers(monkeypatch):
    """The real function, which only the tests that wait for it put back."""
    real = undo._start_timer
    monkeypatch.setattr(undo, "_start_timer", lambda script, seconds: None)
    return real


@pytest.fixture
def host(monkeypatch, tmp_path, timers):
    monkeypatch.setattr(storage, "STATE_DIR", tmp_path / "state")
    monkeypatch.setattr(undo, "_UNITS", str(tmp_path / "units"))
    monkeypatch.setattr(services, "enable", lambda unit, check_mode: False)
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    return Host(tmp_path)


def test_check_mode_writes_nothing(host):
    assert host.step("try", check_mode=True)["changed"]
    assert host.is_as_before()
    assert not storage.STATE_DIR.exists()


def test_a_confirmed_change_stays_and_is_kept_once(host):
    assert [host.step(step)["state"] for step in ("wait", "try", "wait", "keep", "keep")] == [
        *("untried", "pending", "pending", "kept", "kept")
    ]
    assert (host.kept, host.old.read_text(), undo.is_pending("x")) == (1, "after", False)
    assert host.step("try", "b2") == {"changed": False, "state": "unchanged"}


def test_the_timer_undoes_it_and_a_late_confirmation_is_void(host, timers, monkeypatch):
    monkeypatch.setattr(undo, "_start_timer", timers)
    monkeypatch.setattr(
        undo, "attempt", lambda argv, **more: attempt(["false"] if "systemd-run" in argv else argv)
    )
    host.step("try", seconds=0)
    assert wait_until(lambda: not undo.is_pending("x"), 60)
    assert host.is_as_before()
    assert (host.step("keep")["state"], host.kept) == ("undone", 0)


def refuse():
    raise MotleyError("no carrier")


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ({"start": [["sh", "-c", "echo bad rule; false"]]}, "bad rule"),
        ({"verify": refuse}, "carrier"),
    ],
)
def test_a_change_that_fails_is_undone_at_once(host, more, why):
    host.more = more
    answer = host.step("try")
    assert answer["state"] == "undone"
    assert why in answer["why"]
    assert host.is_as_before()


def test_a_change_that_is_no_longer_in_force_is_not_kept(host):
    host.step("try")
    host.live.unlink()
    assert (host.step("keep")["state"], host.kept) == ("undone", 0)
    assert host.is_as_before()


def test_a_change_whose_maker_died_is_not_kept(host):
    def die():
        raise KeyboardInterrupt

    host.more = {"verify": die}
    with pytest.raises(KeyboardInterrupt):
        host.step("try")
    assert (host.step("keep")["state"], host.kept) == ("undone", 0)
    assert host.is_as_before()


def test_the_next_attempt_starts_from_what_was_confirmed(host):
    host.step("try")
    host.more = {"verify": refuse}
    host.step("try", "b2")
    assert host.is_as_before()


def test_a_boot_restores_the_files_and_starts_nothing(host):
    host.step("try")
    subprocess.run(["sh", storage.STATE_DIR / "undo/x/a1.sh", "boot"], check=True)
    assert (host.old.read_text(), host.new.exists(), host.live.exists()) == ("before", False, True)
    assert "rebooted" in host.step("keep")["why"]
    assert host.kept == 0


@pytest.mark.parametrize(("value", "seconds"), [(None, 60), ("10s", 10), ("1H", 3600)])
def test_delays(value, seconds):
    assert undo.parse_delay(value, "delay", "1m") == seconds


@pytest.mark.parametrize("value", [0, "", "9s", "61m", 60, False])
def test_bad_delays(value):
    with pytest.raises(InputError, match="delay is"):
        undo.parse_delay(value, "delay", "1m")
