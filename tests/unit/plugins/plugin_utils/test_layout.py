import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils.layout import parse_layout

GROUPS = {
    "all": ["b", "a", "n1", "store"],
    "slurm_controller": ["b", "a"],
    "slurm_compute": ["n1", "a"],
}


def test_the_first_controller_keeps_the_state_unless_another_host_is_named():
    assert parse_layout(GROUPS, None).hosts == ["b", "a", "n1"]
    assert [parse_layout(GROUPS, host).state_host for host in (None, "store")] == ["b", "store"]


KUBERNETES = {"kubernetes_control": ["k"], "kubernetes_worker": ["w1"]}


def test_kubernetes_stands_beside_slurm_or_alone():
    mixed = parse_layout({**GROUPS, **KUBERNETES}, None)
    assert (mixed.compute, mixed.state_host) == (["n1", "a", "w1"], "b")
    assert mixed.slurm() == parse_layout(GROUPS, None)
    alone = parse_layout(KUBERNETES, None)
    assert (alone.hosts, alone.state_host, alone.head) == (["w1"], "k", "k")


REFUSED = {
    "no kubectl": ({"kubernetes_worker": ["w1"]}, None, "no host in the group kubernetes_control"),
    "under both": ({**KUBERNETES, "kubernetes_worker": ["n1"]}, None, "n1: in kubernetes_worker"),
    "no controller": ({"slurm_controller": []}, None, "no host in the group slurm_controller"),
    "no node": ({"slurm_compute": []}, None, r"slurm_compute \(its other groups: slurm_controller"),
    "unknown state host": ({}, "stor", "not in the inventory. Did you mean 'store'"),
}


@pytest.mark.parametrize(("groups", "state_host", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(groups, state_host, message):
    with pytest.raises(InputError, match=message):
        parse_layout({**GROUPS, **groups}, state_host)
