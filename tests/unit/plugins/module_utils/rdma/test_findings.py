import re
import tarfile

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.hardware.tree import Tree
from ansible_collections.motley.cluster.plugins.module_utils.rdma import findings, ports
from ansible_collections.motley.cluster.plugins.module_utils.rdma.role import ROLE

from tests.support.rdma import read, section, write_ports

SLOW = {"rate": "100 Gb/sec (2X HDR)"}


@pytest.fixture
def captured(shared, tmp_path):
    def unpack(name):
        with tarfile.open(shared / "captures" / f"{name}.tar.xz") as archive:
            wanted = [each for each in archive if "infiniband" in each.name]
            archive.extractall(tmp_path, wanted, filter="tar")
        return ports.read(Tree(str(tmp_path)))

    return unpack


def from_ibstat(shared, name):
    """ibstat prints sysfs's values, with the states in its own spelling."""
    text = (shared / "captures/tools/infiniband" / name).read_text()
    fields = r"CA '(\w+)'.*?State: (\w+).*?state: (\w+).*?Rate: (\d+).*?layer: (\w+)"
    return read(
        {
            device: {
                "state": f"0: {state.upper()}",
                "phys_state": f"0: {physical}",
                "rate": f"{rate} Gb/sec (4X)",
                "link_layer": link,
            }
            for device, state, physical, rate, link in re.findall(fields, text, re.S)
        }
    )


@pytest.mark.parametrize(
    ("name", "port"),
    [
        ("westmere-4s-infiniband", ("qib0/1", 40, "0x001175000077cfc8")),
        ("xeon-phi-dax-infiniband", ("mlx4_0/1", 56, "0x0002c90300f9bfa1")),
    ],
)
def test_real_servers_show_their_one_port(captured, name, port):
    found = captured(f"sysfs/{name}")
    assert [(p["name"], p["rate"], p["guid"]) for p in found] == [port]
    assert findings.faults(section(found, rate=port[1])) == []


def test_a_real_h100_node_has_a_rate_for_each_kind_of_port(captured):
    found = captured("sysfs-partial/infiniband-h100")
    assert len(found) == 9
    assert findings.faults(section(found, rate={"InfiniBand": "400G", "ethernet": 200})) == []
    (fault,) = findings.faults(section(found, rate=400))
    assert fault.startswith("mlx5_bond_0/1 runs at 200 Gb/s, not 400.")


def test_real_ports_that_are_down_are_named_until_they_are_ignored(shared):
    found = from_ibstat(shared, "ibstat-h100-some-down.txt")
    (fault,) = findings.faults(section(found))
    down = re.findall(r"(\w+/1) \((\w+)\)", fault)
    assert sorted(state for _, state in down) == ["Disabled", "Polling"]
    assert findings.faults(section(found, ignored_ports=[name for name, _ in down])) == []
    assert findings.faults(section(from_ibstat(shared, "ibstat-h100-all-active.txt"))) == []


def test_a_link_that_stays_in_init_has_no_subnet_manager():
    (fault,) = findings.faults(section(read({"mlx5_0": {"state": "2: INIT"}})))
    assert fault.startswith("no subnet manager has found mlx5_0/1.")


def test_an_adapter_without_ports_and_a_port_that_is_gone_are_faults():
    assert "shows no port" in findings.faults({**section([]), "adapters": ["0000:41:00.0"]})[0]
    (fault,) = findings.faults(section(read({"mlx5_0": {}}), rate={"mlx5_1": 200}))
    assert fault == "rdma_rate names mlx5_1, and the ports are: mlx5_0/1."


@pytest.mark.parametrize(
    ("hosts", "slow"),
    [
        ([{"a": {}}, {"a": SLOW}], [1]),
        ([{"a": {}}, {"a": SLOW}, {"a": SLOW}], []),
        ([{"a": {}, "b": SLOW}, {"a": {}, "b": SLOW}], []),
        ([{"a": {}}, {"a": {**SLOW, "../../board_id": "other"}}], []),
    ],
    ids=["a tie", "one is faster", "unlike ports of one host", "another card"],
)
def test_peers_are_the_same_port_on_the_same_cards(hosts, slow):
    sections = {str(n): section(read(devices)) for n, devices in enumerate(hosts)}
    assert [int(host) for host, _ in findings.slower_than_peers(sections)] == slow


def test_the_gid_is_roce_v2_and_routable():
    mapped = "0000:0000:0000:0000:0000:ffff:0a00:0001"
    table = [("RoCE v2", "fe80:0:1"), ("IB/RoCE v1", mapped), ("RoCE v2", "2001:0db8::1")]
    for expected, rows in ((None, table[:2]), (2, table), (3, [*table, ("RoCE v2", mapped)])):
        files = {"link_layer": "Ethernet"}
        for index, (kind, gid) in enumerate(rows):
            files.update({f"gid_attrs/types/{index}": kind, f"gids/{index}": gid})
        assert read({"mlx5_0": files})[0]["gid"] == expected


def test_virtual_functions_and_the_nvswitch_bridge_are_left_out(tmp_path):
    write_ports(tmp_path, {"own": {}, "virtual": {"../../device/physfn": ""}, "bridge": {}})
    (tmp_path / ports.CLASS / "bridge/device").symlink_to("../../../0000:05:00.2")
    found = ports.read(Tree(str(tmp_path)), [{"address": "0000:05:00.0"}])
    assert [port["device"] for port in found] == ["own"]


def test_only_hosts_where_nothing_was_asked_are_warned_about_beforehand():
    down = section(read({"mlx5_0": {"state": "1: DOWN"}}))
    surveys = {host: {"rdma": {**down, "proves": host == "asked"}} for host in ("asked", "plain")}
    (warning,) = ROLE.compare(surveys, {})
    assert warning.startswith("plain: RDMA is down on mlx5_0/1")


def test_two_hosts_cannot_share_an_ipoib_address():
    found = section([], ipoib={"ib0": {"addresses": ["10.2.0.5/24"]}})
    with pytest.raises(ValueError, match=r"rdma_ipoib gives 10\.2\.0\.5 to both a and b"):
        ROLE.compare({host: {"rdma": found} for host in "ab"}, {})
