"""The role on vm2, under a running slurmd. Each test starts where the one before left off."""

import pytest

from tests.lab.vm import PEER
from tests.support.labs import output
from tests.support.playbooks import run_playbook

MIB = 2**20
SITE = """
set -e
echo net.core.wmem_max=67108864 > /etc/sysctl.d/10-site.conf; sysctl -p /etc/sysctl.d/10-site.conf
mkdir -p /etc/systemd/system/slurmd.service.d
printf '[Service]\\nLimitMEMLOCK=65536\\n' > /etc/systemd/system/slurmd.service.d/10-site.conf
"""
WISHES = {
    "tuning_huge_pages": {"2M": 16},
    "tuning_transparent_huge_pages": "madvise",
    "tuning_cpu_governor": "performance",
    "tuning_sysctls": {"vm.swappiness": 7},
}


@pytest.fixture(scope="module", autouse=True)
def _slurm(lab):
    lab.run(PEER, SITE)
    roles = ["motley.cluster.munge", "motley.cluster.slurm"]
    play = {"hosts": ["ctl", PEER], "gather_facts": False, "roles": roles}
    assert run_playbook(lab, [play]).rc == 0


def role(lab, check=False, **variables):
    play = {"hosts": PEER, "gather_facts": False, "roles": ["motley.cluster.tuning"]}
    return run_playbook(lab, [play], extravars={**WISHES, **variables}, check=check, diff=True)


def limit_in_a_job(lab):
    return output(lab, "ctl", f"ulimit -l 32; timeout 600 srun -w {PEER} -D / sh -c 'ulimit -l'")


def assert_tuned(lab, node):
    vm = node(PEER)
    assert vm.sysctl("net.core.rmem_max") == 16 * MIB
    assert vm.sysctl("net.core.wmem_max") == 64 * MIB
    assert vm.sysctl("net.ipv4.tcp_rmem").split() == ["4096", "131072", str(16 * MIB)]
    assert (vm.sysctl("vm.nr_hugepages"), vm.sysctl("vm.swappiness")) == (16, 7)
    assert "[madvise]" in vm.file("/sys/kernel/mm/transparent_hugepage/enabled").content_string
    assert output(lab, PEER, "ulimit -l") == "unlimited"
    assert limit_in_a_job(lab) == "unlimited"


def test_check_mode_changes_nothing(lab, node):
    run = role(lab, check=True)
    assert run.rc == 0
    assert f"+{16 * MIB}" in run.stdout
    assert node(PEER).sysctl("net.core.rmem_max") < 16 * MIB
    assert limit_in_a_job(lab) == "64"


def test_all_takes_effect_without_a_restart(lab, node):
    pid = output(lab, PEER, "pidof slurmd")
    run = role(lab)
    assert run.rc == 0
    assert "tuning_cpu_governor has no effect" in run.text
    assert_tuned(lab, node)
    assert output(lab, PEER, "pidof slurmd") == pid


def test_a_value_that_the_kernel_rejects_is_not_kept(lab, node):
    run = role(lab, tuning_sysctls={"vm.swappiness": 9999})
    assert "The kernel rejects '9999'" in run.errors
    assert node(PEER).file("/etc/sysctl.d/99-zz-motley.conf").contains("= 7")


def test_a_boot_brings_it_all_back_and_leaves_the_role_no_work(lab, node):
    lab.reboot(PEER)
    # Slurm marks a node down that boots without its word.
    lab.run("ctl", f"scontrol update nodename={PEER} state=resume", check=False)
    assert_tuned(lab, node)
    run = role(lab)
    assert (run.rc, run.changed) == (0, [])
    assert not [r for r in run.results() if r["task_action"] == "motley.cluster.tuning"]
