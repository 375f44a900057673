"""What Soft-RoCE cannot show: an adapter, a vendor's stack, a subnet manager, no repository."""

import os
from types import SimpleNamespace

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import services, storage
from ansible_collections.motley.cluster.plugins.module_utils.command import Output
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.packages import manager
from ansible_collections.motley.cluster.plugins.module_utils.rdma import apply, options, plan
from ansible_collections.motley.cluster.plugins.module_utils.rdma.role import ROLE

from tests.support.rdma import read

HARDWARE = {"nics": [{"address": "0000:41:00.0", "rdma": True, "driver": "mlx5_core"}]}
GUID = "0x0002c90300000001"


@pytest.fixture
def host(monkeypatch, tmp_path):
    host = SimpleNamespace(installed={}, offline=False, commands=[])

    def converge(wanted, check_mode):
        if host.offline:
            raise MotleyError("The repositories lack rdma-core.")
        host.installed.update(dict.fromkeys(wanted.present, SimpleNamespace(whole=True)))
        return {"changed": True}

    def attempt(argv, **_):
        host.commands.append(" ".join(argv))
        return Output(0, "active", "")

    for name in ("MODULES_FILE", "UNIT_FILE", "NAMING_RULE", "_RETRY_FILE"):
        monkeypatch.setattr(plan, name, str(tmp_path / name))
    monkeypatch.setitem(plan._OPENSM_PORTS, False, (str(tmp_path / "opensm"), "PORTS"))
    monkeypatch.setattr(storage, "STATE_DIR", tmp_path / "state")
    monkeypatch.setattr(manager, "is_dnf", lambda: False)
    monkeypatch.setattr(manager, "installed", lambda: host.installed)
    monkeypatch.setattr(apply, "converge", converge)
    devices = {"mlx5_0": {}, "mlx5_1": {"link_layer": "Ethernet"}}
    monkeypatch.setattr(plan, "read_ports", lambda _: read(devices))
    monkeypatch.setattr(plan, "vendor_stack", lambda: None)
    for module, names in ((apply, "attempt run"), (services, "attempt run"), (plan, "attempt")):
        for name in names.split():
            monkeypatch.setattr(module, name, attempt)
    return host


def run(**variables):
    return apply.apply(options.parse(variables), HARDWARE, {}, check_mode=False)


def test_unasked_it_installs_packages_and_keeps_the_devices_names(host, tmp_path):
    assert run()["changed"]
    assert "perftest" in host.installed
    assert (os.listdir(tmp_path), host.commands) == (["NAMING_RULE"], [])
    assert not ROLE.look(options.parse({}), HARDWARE)["applies"]


def test_without_a_repository_it_fails_only_if_asked(host, tmp_path):
    host.offline = True
    result = run()
    assert (result["changed"], os.listdir(tmp_path)) == (False, [])
    assert "rdma_enabled=false" in result["warnings"][0]
    with pytest.raises(MotleyError, match="lack rdma-core"):
        run(enabled=True)


def test_a_vendors_stack_is_left_alone(host, monkeypatch):
    monkeypatch.setattr(plan, "vendor_stack", lambda: "OFED")
    found = ROLE.look(options.parse({"enabled": True}), HARDWARE)
    assert (found["changes"], found["proves"]) == (False, True)
    wanted = options.parse({"subnet_manager": True})
    with pytest.raises(MotleyError, match="vendor's OFED"):
        ROLE.check({"rdma": {**ROLE.look(wanted, HARDWARE), "wanted": wanted}})


def test_the_subnet_manager_takes_only_infiniband_ports_and_stops_when_unset(host, tmp_path):
    (tmp_path / "opensm").write_text("PORTS=ALL\n")
    run(subnet_manager=True)
    assert (tmp_path / "opensm").read_text().endswith(f'PORTS="{GUID}"\n')
    assert [path.read_text() for path in tmp_path.glob("opensm.*~")] == ["PORTS=ALL\n"]
    run(subnet_manager=True)
    assert host.commands.count("systemctl restart opensm.service") == 1
    run()
    assert host.commands.count("systemctl disable --now opensm.service") == 1
    assert not run()["changed"]
