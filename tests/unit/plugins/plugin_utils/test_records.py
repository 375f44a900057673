import pytest
from ansible_collections.motley.cluster.plugins.plugin_utils import records
from ansible_collections.motley.cluster.plugins.plugin_utils.classes import canary_keys, classify
from ansible_collections.motley.cluster.plugins.plugin_utils.fleet import parse_fleet

from tests.support.surveys import hardware

FULL = hardware(8)
CARDS = FULL["accelerators"]


def memory(mib):
    return {"memory_mib": mib, "numa": []}


FAULTS = {
    "a missing GPU": (
        {"accelerators": CARDS[1:]},
        "7 of 8 h100 accelerators are present (missing: 0000:01:00.0)",
    ),
    "a GPU that the driver lost": (
        {"accelerators": [{**CARDS[0], "device": None}, *CARDS[1:]]},
        "driver 550.163.01 sees 7 of 8 GPUs (missing: 0000:01:00.0)",
    ),
    "off the bus": (
        {"lost_accelerators": CARDS[:1]},
        "h100 at 0000:01:00.0 has fallen off the bus",
    ),
    "CPUs offline": ({"cpu": {**FULL["cpu"], "threads": 128}}, "128 of 256 CPU threads are online"),
    "a DIMM": (memory(482232), "482232 of 515000 MiB of memory are present"),
}


@pytest.mark.parametrize(("changes", "message"), FAULTS.values(), ids=FAULTS)
def test_a_loss_is_a_fault_and_stays_out_of_the_record(changes, message):
    live = {**FULL, **changes}
    assert records.faults(FULL, live) == [message]
    assert records.refreshed(FULL, live) == FULL


HARMLESS = {
    "a kernel that takes more": hardware(8, **memory(514000)),
    "no driver yet": hardware(8, driver=None),
    "other minors": hardware(8, minors=range(7, -1, -1)),
    "new firmware": hardware(8, firmware={"bios": "2"}),
}


@pytest.mark.parametrize("live", HARMLESS.values(), ids=HARMLESS)
def test_harmless_differences(live):
    assert records.faults(FULL, live) + records.additions(FULL, live) == []


def test_a_gain_is_reported_and_not_recorded():
    assert records.additions(hardware(4), FULL) == ["8 h100 accelerators, and 4 recorded"]
    assert records.refreshed(hardware(4), FULL) == hardware(4)


def test_device_files_are_learnt_and_kept():
    bare = hardware(8, driver=None)
    assert records.refreshed(bare, FULL) == records.refreshed(FULL, bare) == FULL


def detailed(top=None, nic=None, **changes):
    card = {
        "uuid": "GPU-1",
        "serial": "165",
        "vbios": "96.00",
        "memory_mib": 90000,
        "reported_memory_mib": 90000,
        "mig": {"enabled": False, "instances": []},
        "fabric": {"state": "Completed", "status": "Success"},
        "pcie": {"speed_gts": 32.0, "width": 16, "payload_bytes": 256},
        "peers": {"0000:02:00.0": 18},
        "nvlink": True,
    }
    port = {"address": "0000:09:00.0", "pci_id": "15b3:1021", "speed_mbps": 400, "firmware": "28"}
    return hardware(
        accelerators=[{**CARDS[0], **card, **changes}],
        nics=[{**port, **(nic or {})}],
        nvswitches=[{"address": "0000:0a:00.0", "pci_id": "10de:22a3"}],
        **{"secure_boot": True, "bmc": {"firmware": "1.13"}, **(top or {})},
    )


PASSING = {
    "an idle link": detailed(pcie={"speed_gts": 2.5, "width": 1, "payload_bytes": 256}),
    "no root": detailed(pcie={"payload_bytes": None}, memory_mib=81559, reported_memory_mib=None),
    "a fabric coming up": detailed(fabric={"state": "In Progress"}, peers={}, nvlink=False),
    "a tool that timed out": detailed(serial=None, mig=None),
    "a NIC that is down": detailed(nic={"speed_mbps": None, "firmware": None, "pcie": {}}),
    "no IPMI driver, no efivarfs": detailed({"secure_boot": None, "bmc": {"firmware": None}}),
}


@pytest.mark.parametrize("live", PASSING.values(), ids=PASSING)
def test_what_moves_by_itself_changes_no_record_class_or_canary(live):
    recorded = records.first_record(detailed())
    assert records.refreshed(recorded, live) == recorded
    assert records.faults(recorded, live) + records.additions(recorded, live) == []
    fleet = parse_fleet({"a": {"hardware": detailed()}, "b": {"hardware": live}})
    groups = canary_keys(classify(fleet.values()))
    assert groups["a"] == groups["b"]


LASTING = {
    "flashed": detailed({"bmc": {"firmware": "2"}}, {"firmware": "29"}, vbios="97.00"),
    "Secure Boot off": detailed({"secure_boot": False}),
    "MIG on": detailed(mig={"enabled": True, "instances": []}),
}


@pytest.mark.parametrize("live", LASTING.values(), ids=LASTING)
def test_what_was_done_to_a_node_is_recorded(live):
    assert records.refreshed(records.first_record(detailed()), live) == records.first_record(live)
