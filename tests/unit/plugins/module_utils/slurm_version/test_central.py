import tarfile
from pathlib import Path

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import storage
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.packages import manager
from ansible_collections.motley.cluster.plugins.module_utils.slurm_version import central
from ansible_collections.motley.cluster.plugins.module_utils.slurm_version.part import MOVE

from tests.support.apt import FakeApt

NAMES = ("slurmctld", "slurmdbd")


@pytest.fixture
def host(monkeypatch, tmp_path):
    """A controller with the database on it. `log` has what its daemons did."""
    monkeypatch.setattr(manager, "is_dnf", lambda: False)
    monkeypatch.setattr(central, "_UNITS", tmp_path / "no-systemd")
    host = FakeApt(monkeypatch, tmp_path)
    host.offered = {name: ["26.05.5-1", "24.11.5-4"] for name in NAMES}
    host.installed = dict.fromkeys(NAMES, "24.11.5-4")
    host.running, host.log = set(NAMES), []

    def systemctl(argv):
        verb, name = argv[1], argv[-1]
        if verb in ("start", "stop"):
            host.log.append(f"{verb} {name}")
            (host.running.add if verb == "start" else host.running.discard)(name)
        return "active" if name in host.running else "inactive"

    host.programs.answers.update({"systemctl": systemctl, "systemctl is-active": systemctl})
    monkeypatch.setattr(central, "_runs", lambda name: name in host.running)
    monkeypatch.setattr(central.slurmdbd, "wait", lambda *_: host.log.append("slurmdbd answers"))
    monkeypatch.setattr(central, "_await_controller", lambda _: host.log.append("it answers"))
    host.etc, host.state = tmp_path / "etc", tmp_path / "spool"
    host.etc.mkdir()
    host.state.mkdir()
    (host.etc / "slurm.conf").write_text(f"StateSaveLocation={host.state}\n")
    (host.state / "node_state").write_text("old")
    host.save = lambda: central.save("state", "26.05", host.etc, tmp_path / "backups")
    return host


def test_each_daemon_answers_before_the_next_starts(host):
    central.stop("26.05")
    central.stop("26.05")  # As after a kill, when nothing runs.
    central.install("26.05")
    central.start(["controller", "database"], host.etc, 1)
    assert host.log == [
        *("stop slurmctld", "stop slurmdbd"),
        *("start slurmdbd", "slurmdbd answers", "start slurmctld", "it answers"),
    ]
    assert storage.load_state(MOVE) == {}


def test_a_second_run_spares_the_backup_and_a_converting_slurmdbd(host):
    central.stop("26.05")
    copy = Path(host.save())
    central.install("26.05")
    host.running.add("slurmdbd")
    (host.state / "node_state").write_text("converted")
    central.stop("26.05")
    assert host.save() == f"kept from before: {copy}"
    assert host.running == {"slurmdbd"}
    assert copy.parent.name.startswith("slurm-24.11.5-2")
    assert copy.stat().st_mode & 0o777 == 0o600
    with tarfile.open(copy) as archive:
        assert archive.extractfile("./node_state").read() == b"old"


def test_an_empty_state_directory_is_no_backup(host):
    (host.state / "node_state").unlink()
    with pytest.raises(MotleyError, match="Check that it is mounted"):
        host.save()


def test_a_slow_conversion_is_left_running(host, monkeypatch):
    def wait(*_):
        raise MotleyError("slurmdbd has not answered in 1 s.")

    monkeypatch.setattr(central.slurmdbd, "wait", wait)
    host.running.clear()
    with pytest.raises(MotleyError, match="still be converting, so do not stop it"):
        central.convert(host.etc, 1)
    assert host.running == {"slurmdbd"}


def test_systemd_is_told_to_wait_for_a_conversion(host):
    central._UNITS.mkdir()
    host.running.clear()
    central.convert(host.etc, 1)
    drop_in = central._UNITS / "slurmdbd.service.d/motley-upgrade.conf"
    assert "TimeoutStartSec=infinity" in drop_in.read_text()
