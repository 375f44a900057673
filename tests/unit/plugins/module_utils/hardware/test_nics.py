import pytest
from ansible_collections.motley.cluster.plugins.module_utils.hardware.record import discover

PORT = "infiniband/mlx5_0/ports/1"
RATE = {f"{PORT}/rate": "400 Gb/sec (4X NDR)"}


@pytest.mark.parametrize(
    ("pci_class", "files", "expected"),
    [
        pytest.param("0200", {}, (None, None, None), id="no driver"),
        pytest.param("0200", {"net/eth0/speed": 25000}, ("eth0", 25000, False), id="Ethernet"),
        pytest.param("0200", {"net/eth0/speed": -1}, ("eth0", None, False), id="link down"),
        pytest.param("0200", {"virtio0/net/ens3/mtu": 1500}, ("ens3", None, False), id="virtio"),
        pytest.param("0200", {"net/eth0/mtu": 1500, **RATE}, ("eth0", None, True), id="RoCE down"),
        pytest.param(
            "0207", {f"{PORT}/state": "4: ACTIVE", **RATE}, (None, 400000, True), id="no IPoIB"
        ),
        pytest.param("0c06", {}, (None, None, True), id="old InfiniBand class"),
        pytest.param(
            "0200",
            {"net/a/phys_port_name": "pf0vf0", "net/b/phys_port_name": "p0"},
            ("b", None, False),
            id="representor",
        ),
    ],
)
def test_nic(machine, pci_class, files, expected):
    machine.pci("0000:01:00.0", "15b3:1021", pci_class, files=files)
    [nic] = machine.discover()["nics"]
    assert (nic["name"], nic["speed_mbps"], nic["rdma"]) == expected


MAC, GUID = "3c:ec:ef:aa:bb:0c", "b8:59:9f:03:00:d4:1a:2e"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param({"address": MAC.upper(), "addr_assign_type": 0}, MAC, id="its own"),
        pytest.param({"address": MAC, "addr_assign_type": 3}, None, id="set by software"),
        pytest.param(
            {"address": "02:00:00:00:00:01", "bonding_slave/perm_hwaddr": MAC}, MAC, id="in a bond"
        ),
        pytest.param({"address": "00:00:10:49:fe:80" + ":00" * 6 + f":{GUID}"}, GUID, id="IPoIB"),
        pytest.param({"address": "00:00:00:00:00:00"}, None, id="blank"),
    ],
)
def test_the_mac_is_the_adapters_own(machine, files, expected):
    files = {f"net/eth0/{name}": value for name, value in files.items()}
    machine.pci("0000:01:00.0", "15b3:1021", "0200", files=files)
    assert machine.discover()["nics"][0]["mac"] == expected


def test_only_physical_functions_are_listed(machine):
    machine.pci("0000:01:00.0", "15b3:1021", "0200")
    machine.pci("0000:01:00.2", "15b3:101e", "0200", physfn="0000:01:00.0")
    machine.write("sys/class/net/bond0/speed", 50000)
    assert [nic["address"] for nic in machine.discover()["nics"]] == ["0000:01:00.0"]


def test_a_guest_keeps_the_virtual_function_it_was_given(machine):
    machine.pci("0000:01:00.0", "8086:1889", "0200", bridge="0000:00:02.0", driver="iavf")
    machine.pci("0000:02:00.0", "8086:10d3", "0200", bridge="0000:00:03.0", driver="e1000e")
    assert len(machine.discover()["nics"]) == 2


def test_virtual_functions_are_known_without_physfn(unpack):
    nics = discover(str(unpack("sysfs/westmere-sriov-nic")))["nics"]
    assert [nic["driver"] for nic in nics] == ["bnx2"] * 4 + ["igb"] * 2
