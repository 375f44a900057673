import random

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import (
    acceptance,
    changes,
    records,
    reports,
)
from ansible_collections.motley.cluster.plugins.plugin_utils.cluster import Cluster

from tests.support.surveys import cluster, hardware, survey

NIC = {"address": "0000:09:00.0", "pci_id": "15b3:1021", "firmware": "28.39"}


def node(gpus=4, bios="1.0", nic="28.39", cards=None, **top):
    """`cards` changes cards by their index."""
    found = hardware(gpus, firmware={"bios": bios}, nics=[{**NIC, "firmware": nic}], **top)
    for index, card in enumerate(found["accelerators"]):
        if card["driver"]:
            card.update(uuid=f"GPU-{index}", serial=f"S{index}", vbios="96.00")
        card.update((cards or {}).get(index, {}))
    return found


OLD = node()
RECORD = {"hardware": OLD, "hostname": "n1", "address": None}
SWAPPED = node(cards={1: {"uuid": "GPU-9", "serial": "S9"}})
X = {"pci_id": "10de:2f00"}
DIFFERENCES = {
    "BIOS": (node(bios="2.0"), "firmware", "the BIOS is 2.0, and was 1.0"),
    "VBIOS": (
        node(cards={0: {"vbios": "97.00"}}),
        "firmware",
        "the VBIOS of the card at 0000:01:00.0 is 97.00, and was 96.00",
    ),
    "a NIC's firmware": (
        node(nic="28.40"),
        "firmware",
        "the firmware of the NIC at 0000:09:00.0 is 28.40, and was 28.39",
    ),
    "another card": (
        SWAPPED,
        "swapped",
        "the h100 at 0000:02:00.0 was swapped (serial number S9, and S1 recorded)",
    ),
    "another UUID alone": (
        node(cards={1: {"uuid": "GPU-9", "serial": None}}),
        "swapped",
        "the h100 at 0000:02:00.0 was swapped (UUID GPU-9, and GPU-1 recorded)",
    ),
    "another card in another slot": (
        node(cards={1: {"uuid": "GPU-9", "serial": "S9", "address": "0000:22:00.0"}}),
        "swapped",
        "the h100 at 0000:22:00.0 was swapped (serial number S9, and S1 recorded)",
    ),
    "lost": (node(3), "lost", "3 of 4 h100 accelerators are present (missing: 0000:04:00.0)"),
    "added": (node(5), "added", "5 h100 accelerators, and 4 recorded"),
    "sub-NUMA clustering": (
        node(numa=[{"id": n, "cpus": [n]} for n in range(4)]),
        "added",
        "4 NUMA nodes with CPUs, and 2 recorded",
    ),
}


@pytest.mark.parametrize(("live", "kind", "text"), DIFFERENCES.values(), ids=DIFFERENCES)
def test_a_difference_is_named_accepted_once_and_untested_until_a_pass(live, kind, text):
    assert [(c.kind, str(c)) for c in changes.between(OLD, live)] == [(kind, text)]
    record = changes.accepted("n1", RECORD, live, "ada", 7, loss=True)
    assert record["accepted"] == {"by": "ada", "time": 7, "changes": [text]}
    assert changes.between(record["hardware"], live) == []
    assert (
        changes.accepted("n1", changes.followed(record, live), live, "bob", 8, loss=False) == record
    )
    assert list(map(str, changes.untested(record))) == [text]
    assert changes.untested(changes.followed(changes.tested(record), live)) == []


SAME = {
    "no driver": node(driver=None),
    "a tool that gave no answer": node(cards={1: dict.fromkeys(("uuid", "serial", "vbios"))}),
    "ethtool's spelling": node(nic="28.39 (MT_0000000838)"),
    "a few MiB": node(memory_mib=514990),
}


@pytest.mark.parametrize("live", SAME.values(), ids=SAME)
def test_what_is_unknown_or_slight_is_no_change(live):
    assert changes.between(OLD, live) == []
    record = changes.accepted("n1", RECORD, live, "ada", 7, loss=False)
    assert record.keys() == RECORD.keys()
    assert all(record["hardware"][key] == OLD[key] for key in ("accelerators", "memory_mib"))


def test_only_strangers_count_as_swapped_wherever_the_cards_sit():
    chance = random.Random(6)
    for _ in range(200):
        numbers = chance.sample(range(12), 8)
        live = node(
            8, cards={i: {"uuid": f"GPU-{n}", "serial": f"S{n}"} for i, n in enumerate(numbers)}
        )
        assert len(records.swaps(node(8), live)) == sum(n >= 8 for n in numbers)


def test_a_swap_is_a_fault_and_no_run_takes_it_into_the_record():
    blind = changes.followed(RECORD, node(driver=None))
    for record in (RECORD, blind):
        assert changes.followed(record, SWAPPED) == RECORD
    assert "was swapped" in seen(SWAPPED).faults["n1"][0]


def test_firmware_is_followed_but_counts_from_the_version_that_passed():
    twice = changes.followed(changes.followed(RECORD, node(bios="2.0")), node(bios="3.0"))
    assert twice["hardware"]["firmware"] == {"bios": "3.0"}
    assert changes.sentence(changes.to_accept(twice, node(bios="3.0"))) == (
        "the BIOS is 3.0, and was 1.0"
    )
    assert changes.followed(twice, OLD) == RECORD


def seen(live, record=RECORD):
    return cluster({"n1": survey("n1", hardware=live)}, stored={"n1": {"record": record}})


def test_new_firmware_keeps_the_class_and_is_reported_without_a_visit():
    flashed = seen(node(bios="2.0", memory_mib=514990))
    record, found = acceptance.accept(flashed, "n1", "ada")
    assert changes.sentence(found) == "the BIOS is 2.0, and was 1.0"
    for each in (record, flashed.records["n1"]):
        later = cluster({}, stored={"n1": {"record": each}})
        assert later.class_of == seen(OLD).class_of
        assert "has not passed the gates since" in reports.hardware_changes(later)[0]


def test_a_row_renames_a_recorded_card_only_when_accepted():
    record = {**RECORD, "hardware": node(1, cards={0: X})}
    named = seen(node(1, cards={0: {**X, "family": "x100"}}), record)
    assert "1x10de_2f00" in named.class_of["n1"]
    assert named.additions["n1"] == ["10de:2f00 of family x100, and none recorded"]
    record, _ = acceptance.accept(named, "n1", "ada")
    assert "1xx100" in cluster({}, stored={"n1": {"record": record}}).class_of["n1"]


REFUSED = {
    "a loss": (node(3), False, "add -e motley_accept_loss=n1"),
    "a dead card": (node(3, lost_accelerators=OLD["accelerators"][3:]), True, "take it out"),
    "an unserved card": (node(cards={0: {"device": None}}), True, "sees 3 of 4 GPUs"),
}


@pytest.mark.parametrize(("live", "loss", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(live, loss, message):
    with pytest.raises(InputError, match=message):
        acceptance.accept(seen(live), "n1", "ada", loss)


def test_the_variable_needs_the_second_word_too():
    was = seen(node(3))
    ledger = {"lock": {}, "nodes": {"n1": {"record": RECORD}}, "now": 7}
    given = (was.layout, was.variables, was.surveys, ledger, ["n1"])
    with pytest.raises(InputError, match="motley_accept_loss=n1"):
        Cluster(*given, losses=["ctl"])
    now = Cluster(*given, losses=["n1"], by="ada")
    assert not now.faults
    assert [event["detail"][:16] for event in now.acceptances()] == ["by ada: 3 of 4 h"]
