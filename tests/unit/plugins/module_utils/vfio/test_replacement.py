import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.vfio import replacement

SLOT, OTHER = "0000:41:00.0", "0000:42:00.0"


@pytest.fixture
def emptied(node):
    node.pci(SLOT, "nvidia", 1)
    node.ensure(SLOT)
    assert not replacement.accept(False)["changed"]
    node.unplug(SLOT)
    return node


def test_another_model_in_the_slot_is_handed_over(emptied):
    emptied.pci(SLOT, "nvidia", 1, ids="10de:20b7")
    before = emptied.snapshot()
    assert replacement.accept(True)["replaced"] == [SLOT]
    assert emptied.snapshot() == before
    assert replacement.accept(False)["changed"]
    assert emptied.ensure(SLOT)["taken"] == [SLOT]


def test_a_disk_that_has_the_cards_address_now_is_not(emptied):
    emptied.pci(SLOT, "nvme", 1, ids="144d:a80a", pci_class="0108")
    emptied.pci(OTHER, "nvidia", 2)
    [warning] = replacement.accept(False)["warnings"]
    assert warning.endswith(f"now at: {OTHER}.")
    with pytest.raises(MotleyError, match="no longer the device"):
        emptied.ensure(SLOT)
