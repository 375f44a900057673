"""A row of motley_accelerators, on its way from discovery to the planner."""

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.amdgpu import rocm
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError, MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.hardware.record import discover
from ansible_collections.motley.cluster.plugins.module_utils.hardware.table import parse_table
from ansible_collections.motley.cluster.plugins.module_utils.nvidia import support
from ansible_collections.motley.cluster.plugins.plugin_utils import declared, slurm_nodes
from ansible_collections.motley.cluster.plugins.plugin_utils.classes import hardware_classes
from ansible_collections.motley.cluster.plugins.plugin_utils.declared_faults import differences
from ansible_collections.motley.cluster.plugins.plugin_utils.eligibility import eligibility

from tests.lab import hardware
from tests.lab.machines import MACHINES
from tests.support.surveys import cluster, survey

ROW = {"family": "X100", "memory": "96GiB", "target": "sm_130", "driver_from": 590}


@pytest.fixture
def found(tmp_path):
    """Discover four cards of an id, under a row for it."""

    def find(pci_id, row):
        hardware.generate(tmp_path, MACHINES["a100-1"])
        for path in (tmp_path / "sys/bus/pci/devices").iterdir():
            if (path / "device").read_text().strip() == "0x20b0":
                for name, number in zip(("vendor", "device"), pci_id.split(":")):
                    (path / name).write_text(f"0x{number}\n")
        return discover(str(tmp_path), table=parse_table({pci_id: row}, "table"))

    return find


def test_a_row_reaches_the_driver_the_class_the_gres_and_the_planner(found):
    record = found("10de:2f00", {**ROW, "driver_modules": "Proprietary"})
    cards = support.cards(record)
    with pytest.raises(MotleyError, match=r"too old for the x100 .* 590 or later"):
        support.check_version(cards, "580.65.06")
    assert support.flavour(cards, "590.1", None, None) == "proprietary"
    assert slurm_nodes.gres(slurm_nodes.devices(record, "n1")) == "gpu:x100:4"
    fleet = {"n1": {"hardware": record}}
    (name,) = hardware_classes(fleet)
    assert name.startswith("node_4xx100_")
    needs = {size: {"accelerators": {"count": 1, "memory": size}} for size in ("90GiB", "100GiB")}
    verdicts = {size: each[name]["verdict"] for size, each in eligibility(fleet, needs).items()}
    assert verdicts == {"90GiB": "candidate", "100GiB": "rejected"}


def test_a_row_chooses_rocm(found):
    card = found("1002:7999", {"target": "gfx1300", "driver_from": "7.2"})["accelerators"][0]
    assert (rocm.target(card), rocm.oldest(card)) == ("gfx1300", "7.2")


def test_a_declaration_may_name_the_card(found):
    table = parse_table({"10de:2f00": ROW}, "table")
    wanted = declared.parse_declared({"accelerators": {"model": "X100", "count": 4}}, "n1", table)
    assert wanted["accelerators"][0]["memory_mib"] == 96 * 1024
    assert differences(wanted, found("10de:2f00", ROW)) == []
    assert "4xx100" in next(iter(hardware_classes({"n1": {"hardware": wanted}})))


BAD = {
    "no GRES type": ("10de:2f00", {"family": "x 100"}, "family is 'x 100'"),
    "a newline": ("10de:2f00", {"family": "x\n100"}, "Write one like 'x100'"),
    "a known card": ("10de:2330", {"family": "hopper"}, "calls this card h100"),
    "a whole vendor": ("1e52:*", {"family": "tt"}, "names one model"),
    "no branch": ("10de:2f00", {"driver_from": "570.1"}, "Write one like '570'"),
    "backwards": ("10de:2f00", {"driver_from": 590, "driver_until": 570}, "before driver_from"),
    "no such modules": ("10de:2f00", {"driver_modules": "closed"}, "Write one like 'open'"),
    "another vendor": ("1e52:401e", {"driver_from": 570}, "means nothing for this card"),
    "a number": ("1002:7999", {"driver_from": 7.10}, "Quote the version"),
}


@pytest.mark.parametrize(("pci_id", "row", "message"), BAD.values(), ids=BAD)
def test_a_bad_row_on_any_host_stops_the_run(pci_id, row, message):
    variables = {"n2": {"motley_accelerators": {pci_id: row}}}
    with pytest.raises(InputError, match=f"n2: motley_accelerators: .*{message}"):
        cluster({"n1": survey("n1")}, variables, absent=["n2"])
