"""The lab itself: its isolation, its stand-ins, and that it leaves nothing behind."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.lab import Lab, LabError

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="the lab needs root to make namespaces")

OLD, GOOD, BAD = "550.163.01-1", "570.172.08-1", "580.65.06-1"
DRIVER = ("nvidia-kernel-dkms", "nvidia-smi", "libcuda1", "libnvidia-ml1")
RELOAD = "modprobe -r nvidia_uvm nvidia && modprobe nvidia-uvm"
# Bits from linux/capability.h.
DANGEROUS = {
    "dac_read_search": 2,
    "sys_module": 16,
    "sys_rawio": 17,
    "sys_admin": 21,
    "sys_boot": 22,
    "sys_time": 25,
    "mknod": 27,
}


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    lab = Lab("test-lab")
    lab.up(["a100-1", "h100-1"])
    yield lab
    lab.down()


@pytest.fixture
def spare() -> Iterator[Lab]:
    lab = Lab("test-lab-spare")
    yield lab
    lab.down()


def ssh(lab: Lab, node: str, command: str) -> subprocess.CompletedProcess[str]:
    argv = ["ssh", "-F", str(lab.ssh_config), node, command]
    return subprocess.run(argv, input="", capture_output=True, text=True, timeout=60)


def install_driver(lab: Lab, node: str, version: str) -> None:
    packages = " ".join(f"{name}={version}" for name in DRIVER)
    lab.run(node, f"apt-get install --yes --allow-downgrades {packages}")


def count(lab: Lab, node: str, command: str) -> int:
    return len(lab.run(node, command).stdout.splitlines())


def processes_of(lab: Lab, networks: set[str]) -> list[str]:
    """Return the processes that name the lab's state or are in one of these namespaces."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (process / "cmdline").read_text(errors="replace")
            if f"{lab.state}/" in command or os.readlink(process / "ns/net") in networks:
                found.append(command)
    return found


def networks_of(lab: Lab) -> set[str]:
    networks = set()
    for record in (*lab.state.glob("network/process"), *lab.state.glob("nodes/*/process")):
        with suppress(OSError, IndexError):
            networks.add(os.readlink(f"/proc/{record.read_text().split()[0]}/ns/net"))
    return networks


def assert_gone(lab: Lab, networks: set[str]) -> None:
    deadline = time.monotonic() + 10
    while processes_of(lab, networks) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert processes_of(lab, networks) == []
    assert not lab.state.exists()


@pytest.mark.parametrize("kind", ["mnt", "pid", "uts", "ipc", "net", "cgroup"])
def test_nodes_have_their_own_namespaces(lab: Lab, kind: str) -> None:
    link = f"/proc/self/ns/{kind}"
    inside = {ssh(lab, node, f"readlink {link}").stdout.strip() for node in lab.nodes}
    assert len(inside | {os.readlink(link)}) == 3


def test_neither_way_in_has_dangerous_capabilities(lab: Lab) -> None:
    command = "grep CapBnd /proc/self/status"
    for result in (ssh(lab, "a100-1", command), lab.run("a100-1", command)):
        mask = int(result.stdout.split()[1], 16)
        assert [name for name, bit in DANGEROUS.items() if mask >> bit & 1] == []


def test_a_node_has_none_of_the_hosts_controls(lab: Lab) -> None:
    controls = "/sys /proc/sys /proc/sysrq-trigger /srv/lab-repository"
    assert lab.run("a100-1", f"find {controls} ! -type l -writable", check=False).stdout == ""
    assert lab.run("a100-1", "find /dev -type b; ls /sys/fs/cgroup").stdout == ""
    assert lab.run("a100-1", "ip route show default").stdout == ""
    assert str(lab.state) not in Path("/proc/self/mountinfo").read_text()


def test_munge_is_absent_until_installed_and_then_runs(lab: Lab) -> None:
    assert count(lab, "a100-1", "dpkg-query --show | sed -nE '/munge|slurm/p'") == 0
    assert ssh(lab, "a100-1", "apt-get install --yes munge").returncode == 0
    lab.run("a100-1", "systemctl is-enabled munge && munge -n | unmunge")
    assert (
        lab.run("a100-1", "ps -o user= -p $(systemctl show -p MainPID --value munge)").stdout
        == "munge\n"
    )


def test_installing_a_driver_does_not_load_it(lab: Lab) -> None:
    node = "a100-1"
    assert "not found" in lab.run(node, "modprobe nvidia", check=False).stderr
    install_driver(lab, node, OLD)
    assert "couldn't communicate" in lab.run(node, "nvidia-smi", check=False).stdout
    lab.run(node, "modprobe nvidia && nvidia-smi")
    install_driver(lab, node, BAD)
    assert "version mismatch" in lab.run(node, "nvidia-smi", check=False).stdout
    assert "is in use" in lab.run(node, f"exec 3</dev/nvidia0; {RELOAD}", check=False).stderr
    lab.run(node, RELOAD)
    report = ElementTree.fromstring(lab.run(node, "sudo -u nobody nvidia-smi -q -x").stdout)
    assert report.findtext("driver_version") == "580.65.06"
    assert [gpu.findtext("minor_number") for gpu in report.iter("gpu")] == ["2", "3", "0", "1"]


def test_an_h100_is_lost_to_the_bad_driver_or_by_removal(lab: Lab) -> None:
    node = "h100-1"

    def seen() -> list[int]:
        views = (
            "grep -l 0x2330 /sys/bus/pci/devices/*/device",
            "nvidia-smi -L",
            "ls /proc/driver/nvidia/gpus",
            "ls /sys/bus/pci/drivers/nvidia",
            "ls /dev/nvidia[0-9]",
        )
        return [count(lab, node, view) for view in views]

    for version, working in ((OLD, 8), (BAD, 7), (GOOD, 8)):
        install_driver(lab, node, version)
        lab.run(node, RELOAD)
        assert seen() == [8, *[working] * 4], version
    lab.remove_gpu(node, 2)
    assert seen() == [7] * 5
    lab.restore_gpus(node)
    assert seen() == [8] * 5


def test_a_cut_ends_ssh_sessions_until_it_is_mended(lab: Lab) -> None:
    argv = ["ssh", "-F", str(lab.ssh_config), "h100-1", "echo in; sleep 60"]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as session:
        assert session.stdout
        session.stdout.readline()
        lab.disconnect("h100-1")
        assert session.wait(timeout=15) == 255
    assert ssh(lab, "h100-1", "true").returncode == 255
    assert lab.run("h100-1", "hostname").stdout == "h100-1\n"
    lab.reconnect("h100-1")
    assert ssh(lab, "h100-1", "true").returncode == 0


def test_a_clock_can_be_skewed_and_put_right(lab: Lab) -> None:
    for seconds in (900, -900, 0):
        lab.skew_clock("h100-1", seconds)
        now = float(ssh(lab, "h100-1", "python3 -c 'import time; print(time.time())'").stdout)
        assert now - time.time() == pytest.approx(seconds, abs=10)


def test_up_replaces_and_down_leaves_nothing(spare: Lab) -> None:
    spare.up(["ctl"])
    spare.run("ctl", "touch /old")
    spare.up(["ctl", "cpu1"])
    assert ssh(spare, "ctl", "setsid -f sleep 600 >&- 2>&-; test ! -e /old").returncode == 0
    networks = networks_of(spare)
    assert len(networks) == 3
    spare.down()
    assert_gone(spare, networks)


@pytest.mark.parametrize("moment", ["network/log", "nodes/ctl/log", "nodes/cpu1/process"])
def test_down_leaves_nothing_after_a_killed_up(lab: Lab, spare: Lab, moment: str) -> None:
    with subprocess.Popen(
        [sys.executable, "-m", "tests.lab", "up"],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "MOTLEY_LAB": spare.name},
    ) as up:
        while not (spare.state / moment).exists():
            assert up.poll() is None
            time.sleep(0.002)
        up.kill()
    networks = networks_of(spare)
    spare.down()
    assert_gone(spare, networks)
    assert ssh(lab, "a100-1", "true").returncode == 0


def test_bad_names_are_refused(spare: Lab) -> None:
    with pytest.raises(LabError, match="at most 32 letters"):
        Lab("../elsewhere")
    with pytest.raises(LabError, match="No such node: v100-1"):
        spare.up(["v100-1"])
    with pytest.raises(LabError, match="it is down"):
        spare.run("ctl", "true")
