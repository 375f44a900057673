"""The host tests share one machine, which starts unconfigured."""

import json

import pytest

from tests.lab.vm import VmLab
from tests.lab.vm.disk import VM
from tests.support.playbooks import run_playbook


@pytest.fixture(scope="session")
def lab():
    return VmLab("molecule-vm")


@pytest.fixture(scope="session")
def run_role(lab, tmp_path_factory):
    """Run a role on `hosts`, names with their variables. Every name is the one machine."""
    path = tmp_path_factory.mktemp("inventory") / "hosts.json"

    def run(role, hosts, *, check=False, groups=None):
        entries = {name: {"ansible_host": VM.address, **own} for name, own in hosts.items()}
        path.write_text(json.dumps({"all": {"hosts": entries}, **(groups or {})}))
        play = {"hosts": list(hosts), "gather_facts": False, "roles": [f"motley.cluster.{role}"]}
        # One at a time, since they share dpkg and the kernel.
        env = {"ANSIBLE_FORKS": "1"}
        inventory = [lab.inventory, path]
        return run_playbook(lab, [play], inventory=inventory, check=check, diff=True, env=env)

    return run
