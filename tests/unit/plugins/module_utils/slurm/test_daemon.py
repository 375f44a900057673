import socket

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf, daemon

from tests.support.host import fake_host

HERE = socket.gethostname().split(".")[0]
OURS = f"{conf.MARK}\n"
both = pytest.mark.parametrize("name", ["slurmctld", "slurmd"])


class Host:
    """Its daemons start on any slurm.conf but one that says Bad."""

    def __init__(self, programs, directory):
        self.programs, self.file = programs, directory / "slurm.conf"
        self.file.write_text(OURS + "MinJobAge=1\n")
        programs.answers.update(
            {
                "slurm": "slurm-wlm 22.05.8",
                "systemctl": "active",
                "systemctl restart": lambda argv: (int("Bad" in self.file.read_text()), ""),
                "scontrol": "NodeName=n1 State=IDLE",
                "scontrol ping": f"Slurmctld(primary) at {HERE} is UP",
            }
        )

    def ensure(self, name, **options):
        self.programs.calls.clear()
        usual = {"pending": {}, "backups": {}, "restart": False, "check_mode": False}
        return daemon.ensure(name, self.file.parent, node="n1", timeout=0, **usual | options)[
            "action"
        ]


@pytest.fixture
def host(monkeypatch, tmp_path):
    return Host(fake_host(monkeypatch, tmp_path), tmp_path)


CHANGES = {
    "none": ("slurmd", "MinJobAge=1\n", None, []),
    "a limit, controller": ("slurmctld", "MinJobAge=2", "reconfigured", ["scontrol reconfigure"]),
    "a limit, node": ("slurmd", "MinJobAge=2", "reconfigured", ["systemctl reload slurmd"]),
    "a node": ("slurmd", "NodeName=n2", "restarted", ["systemctl restart slurmd"]),
}


@pytest.mark.parametrize(("name", "text", "action", "calls"), CHANGES.values(), ids=CHANGES)
def test_does_the_least_that_is_enough_once(host, name, text, action, calls):
    host.ensure(name)
    text = OURS + text
    assert host.ensure(name, pending={"slurm.conf": text}, check_mode=True) == action
    host.file.write_text(text)
    assert host.ensure(name) == action
    assert host.programs.called(("systemctl re", "scontrol re")) == calls
    assert host.ensure(name) is None


@both
def test_a_rejected_configuration_is_taken_back(host, name):
    host.ensure(name)
    host.file.write_text(OURS + "SelectType=Bad")
    with pytest.raises(MotleyError, match="previous configuration is running again"):
        host.ensure(name)
    assert (host.file.read_text(), host.ensure(name)) == (OURS + "MinJobAge=1\n", None)


@both
def test_a_hand_made_configuration_comes_back_from_its_backup(host, name, tmp_path):
    host.file.write_text("MinJobAge=1\n")
    backup = host.file.rename(tmp_path / "slurm.conf~")
    host.file.write_text(OURS + "SelectType=Bad")
    (tmp_path / "gres.conf").write_text("Motley's")
    with pytest.raises(MotleyError, match="previous configuration is running again"):
        host.ensure(name, backups={str(host.file): str(backup)})
    assert (host.file.read_text(), (tmp_path / "gres.conf").exists()) == ("MinJobAge=1\n", False)


def test_a_failure_quotes_the_log_without_passwords(host, tmp_path):
    (tmp_path / "log").write_text("[t] started\n[t] fatal: cannot use JobCompPass=hunter2\n")
    host.file.write_text(f"{OURS}SlurmctldLogFile={tmp_path}/log\nSelectType=Bad")
    with pytest.raises(MotleyError, match=r"log: \[t\] fatal: cannot use JobCompPass=\*+$"):
        host.ensure("slurmctld")


def test_a_node_that_the_controller_does_not_hear_is_an_error(host):
    host.programs.answers["scontrol"] = "NodeName=n1 State=IDLE+NOT_RESPONDING"
    with pytest.raises(MotleyError, match="Slurm has not heard from it"):
        host.ensure("slurmd")


def test_an_adopted_daemon_is_left_alone_until_its_files_change(host, tmp_path):
    host.file.write_text("Include more\n")
    (tmp_path / "more").write_text("MinJobAge=1\n")
    assert host.ensure("slurmd") is None
    assert host.ensure("slurmd", pending={"slurm.conf": "Include more\n"}, check_mode=True) is None
    # As a run leaves it that is killed after its file sync.
    (tmp_path / "more").rename(tmp_path / "more.20260101T000000~")
    (tmp_path / "more").write_text("MinJobAge=2\n")
    assert [host.ensure("slurmd"), host.ensure("slurmd")] == ["reconfigured", None]


@pytest.mark.parametrize(
    ("version", "keys", "forced"),
    [
        ("22.05.8", "CommunicationParameters=EnableIPv6", True),
        ("24.11.5", "CommunicationParameters=EnableIPv6", False),
        ("22.05.8", "", False),
    ],
)
def test_an_older_slurmd_is_made_to_fetch_its_files_over_ipv6(
    host, monkeypatch, tmp_path, version, keys, forced
):
    monkeypatch.setattr(daemon.configless, "_OPTIONS", tmp_path / "env")
    monkeypatch.setattr(daemon.configless, "_DROP_IN", tmp_path / "drop-in")
    host.programs.answers["slurm"] = f"slurm-wlm {version}"
    host.ensure("slurmd", conf_server="a:6817,b:6817", pending={"slurm.conf": OURS + keys})
    line = 'SLURM_CONF_SERVER="a\nCommunicationParameters=EnableIPv6:6817,b:6817"'
    assert (line in (tmp_path / "env").read_text()) == forced
