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
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.options import parse_options
from ansible_collections.motley.cluster.plugins.plugin_utils.rollout.view import View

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
    events = acceptance.through_variable(now).events
    assert [event["detail"][:16] for event in events] == ["by ada: 3 of 4 h"]


def fleet(lives, holds=None):
    """n1 to n3 are one class in service; those in `lives` were reached."""
    stored = {
        host: {
            "record": {**RECORD, "hostname": host},
            "release": {"name": "autumn", "stack": {}},
            "hold": (holds or {}).get(host),
        }
        for host in ("n1", "n2", "n3")
    }
    return cluster({h: survey(h, hardware=live) for h, live in lives.items()}, stored=stored)


def decide(now, value, losses=(), dry=False):
    chosen = acceptance.choose(now, value, now.layout.hosts)
    return acceptance.decide(now, chosen, losses, "ada", dry=dry)


def test_of_a_class_only_a_node_with_other_parts_leaves_service():
    now = fleet({"n1": node(bios="2.0"), "n2": SWAPPED})
    outcome = decide(now, now.class_of["n1"])
    assert outcome.result["gates"] == ["n1", "n2"]
    assert list(acceptance.to_reconfigure(now, ["n1", "n2"], outcome)) == ["n2"]
    assert "n3: left out, not reachable" in outcome.result["lines"]


def test_a_node_unlike_its_pool_is_let_in_through_the_gates():
    now = fleet({"n1": OLD}, {"n1": {"why": "differs", "reason": "4 of 8"}})
    parts = decide(now, "n1").nodes["n1"]
    assert (parts["hold"]["why"], parts["record"]["accepted"]["changes"]) == ("changed", ["4 of 8"])


def test_a_look_shows_a_loss_and_is_not_refused():
    lines = decide(fleet({"n1": node(3)}), "n1", dry=True).result["lines"]
    assert lines[0].startswith("n1: lost: 3 of 4")
    assert "motley_accept_loss=n1" in lines[1]


BAD = {
    "nothing": (None, [], "Say what to accept"),
    "a slip": ("n4", [], "'n4', which is no host and no class"),
    "one of several": ("n[1-2]", [], "Nothing was accepted. n2 has lost hardware"),
    "the word for another": ("n1", ["n2"], "motley_accept_loss names n2"),
    "on the bench": ("n1,n3", [], r"n3 is held \(repair"),
}


@pytest.mark.parametrize(("value", "losses", "message"), BAD.values(), ids=BAD)
def test_bad_input(value, losses, message):
    now = fleet({"n1": node(bios="2"), "n2": node(3)}, {"n3": {"why": "repair", "reason": "fan"}})
    with pytest.raises(InputError, match=message):
        decide(now, value, losses)


def test_firmware_that_a_release_names_moves_only_by_upgrade():
    now = fleet({"n1": node(bios="2.0")})
    now.stored("n1", "release")["stack"] = {"firmware": {"bios": "1.0"}}
    with pytest.raises(InputError, match=r"is 2\.0, not 1\.0 as its release autumn says"):
        decide(now, "n1")


@pytest.mark.parametrize(("live", "groups"), [(OLD, 1), (node(bios="2.0"), 0)])
def test_a_pass_on_old_firmware_proves_no_canary_group(live, groups):
    now = fleet({"n1": live})
    now.stored("n1", "release").update(qualified=1, stack={"driver": None})
    assert len(View(now, {}, parse_options({}), "qualify").proven) == groups
