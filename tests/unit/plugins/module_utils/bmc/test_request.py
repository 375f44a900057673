import pytest
from ansible_collections.motley.cluster.plugins.module_utils.bmc import request
from ansible_collections.motley.cluster.plugins.module_utils.bmc.base import Boot
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError


@pytest.mark.parametrize(
    ("given", "fields", "changes"),
    [
        ({"state": "", "events": "yes"}, {"state": "status", "events": 20}, False),
        ({"state": True}, {"state": "on"}, True),
        ({"state": False}, {"state": "off", "grace": 120}, True),
        ({"state": "off", "grace": 0}, {"grace": 0}, True),
        ({"state": "Cycle\r\n", "events": "5"}, {"state": "cycle", "grace": 0, "events": 5}, True),
        ({"boot_device": "HDD", "boot_mode": "EFI"}, {"boot": Boot("disk", False, "uefi")}, True),
        ({"fan_profile": "Status", "events": False}, {"fan_profile": "status", "events": 0}, False),
        ({"fan_profile": "Heavy IO"}, {"fan_profile": "Heavy IO"}, True),
    ],
)
def test_spellings(given, fields, changes):
    found = request.parse(given)
    assert {name: getattr(found, name) for name in fields} == fields
    assert found.changes == changes
    assert request.parse(found.as_dict()) == found


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"state": "of"}, "power_state is 'of'. Did you mean 'off'"),
        ({"boot_device": "bios"}, "one of: pxe, http, disk, cdrom, setup, none"),
        ({"boot_mode": "uefi"}, "power_boot_mode is set without power_boot_device"),
        ({"grace": 30}, "power_grace is 30, which has no unit"),
        ({"events": -1}, "whole number"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        request.parse(given, "power_")


def test_no_more_than_a_batch_starts_within_the_delay(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(request.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(request.time, "sleep", lambda seconds: clock.insert(0, clock[0] + seconds))
    turn, starts = request.Stagger(3, 5), []
    for _ in range(7):
        turn()
        starts.append(clock[0])
    assert starts == [0, 0, 0, 5, 5, 5, 10]
