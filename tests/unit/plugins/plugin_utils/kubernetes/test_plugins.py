import json

import pytest
from ansible_collections.motley.cluster.plugins.plugin_utils.kubernetes import plugins

from tests.support.device_plugins import (
    A100,
    ACME,
    FLEX,
    IMAGE,
    MI300,
    NEWER,
    SHELL,
    U250,
    hardware,
    section,
    split,
)

GPU = "nvidia.com/gpu"
HALVES = split(A100, "3g.20gb", "3g.20gb")
XILINX = {"xilinx": {"image": IMAGE, "resource": SHELL}}
# Cards, the release's section, what is advertised, and how many whole cards that is.
OFFERS = {
    "whole": ([A100] * 4, {}, {GPU: 4}, {GPU: 4}),
    "one on vfio": ([A100, {**A100, "driver": "vfio-pci"}], {}, {GPU: 1}, {GPU: 1}),
    "slices": ([A100] * 2, {"nvidia": {"time_slices": 4}}, {f"{GPU}.shared": 8}, {}),
    "single": ([HALVES] * 2, {"nvidia": {"mig_strategy": "single"}}, {GPU: 4}, {}),
    "single, MIG off": ([A100], {"nvidia": {"mig_strategy": "single"}}, {GPU: 1}, {GPU: 1}),
    "single, sliced": (
        [HALVES],
        {"nvidia": {"mig_strategy": "single", "time_slices": 3}},
        {f"{GPU}.shared": 6},
        {},
    ),
    "mixed": (
        [A100, split(A100, "3g.20gb", "1g.5gb+me")],
        {},
        {GPU: 1, "nvidia.com/mig-3g.20gb": 1, "nvidia.com/mig-1g.5gb.me": 1},
        {GPU: 1},
    ),
    "mixed, sliced": (
        [A100, HALVES],
        {"nvidia": {"time_slices": 3}},
        {f"{GPU}.shared": 3, "nvidia.com/mig-3g.20gb": 2},
        {},
    ),
    "another's slices, not renamed": (
        [A100],
        {"nvidia": {"enabled": False, "time_slices": 4, "resource": GPU}},
        {GPU: 4},
        {},
    ),
    "another's, blind to MIG": (
        [A100, HALVES],
        {"nvidia": {"enabled": False, "mig_strategy": "none"}},
        {GPU: 2},
        {},
    ),
    "Intel by driver": (
        [FLEX, {**FLEX, "driver": "xe"}],
        {},
        {"gpu.intel.com/i915": 1, "gpu.intel.com/xe": 1},
        {"gpu.intel.com/i915": 1, "gpu.intel.com/xe": 1},
    ),
    "Intel's functions": ([{**FLEX, "virtual_functions": "ab"}], {}, {"gpu.intel.com/i915": 2}, {}),
    "two vendors": (
        [MI300, U250],
        XILINX,
        {"amd.com/gpu": 1, SHELL: 1},
        {"amd.com/gpu": 1, SHELL: 1},
    ),
    "off, with no name": ([ACME], {"acme": False}, {}, {}),
}


@pytest.mark.parametrize(("cards", "release", "counts", "whole"), OFFERS.values(), ids=OFFERS)
def test_what_a_node_advertises(cards, release, counts, whole):
    record = hardware(*cards)
    fitted = section(record, release)
    assert plugins.expected(record, fitted) == counts
    assert {name: len(each) for name, each in plugins.whole_cards(record, fitted).items()} == whole


def test_an_empty_section_deploys_nothing_and_expects_the_usual_names():
    record = hardware(A100, MI300, ACME)
    assert plugins.expected(record, {}) == {GPU: 1, "amd.com/gpu": 1}
    assert plugins.labels({}) == {}
    assert [each["kind"] for each in plugins.objects([{}])] == ["Namespace"]


def test_anothers_resource_is_expected_and_not_motleys_own():
    record = hardware(A100, MI300)
    fitted = section(record, {"amd": False})
    assert list(plugins.expected(record, fitted)) == ["amd.com/gpu", GPU]
    assert plugins.own_resources(record, fitted) == [GPU]


def test_a_taint_is_named_after_the_whole_card():
    record = hardware(A100, A100, U250, ACME)
    fitted = section(record, {**XILINX, "acme": False}, time_slices=2)
    assert plugins.taints(record, fitted) == [
        {"key": key, "value": "present", "effect": "NoSchedule"}
        for key in ("accelerator.motley.cluster/acme", SHELL, GPU)
    ]


@pytest.mark.parametrize(
    ("card", "variables", "name"),
    [
        (A100, {}, "nvidia"),
        (A100, {"runtime_class": "none"}, None),
        (A100, {"enabled": False}, None),
        (A100, {"enabled": False, "runtime_class": "nvidia-cdi"}, "nvidia-cdi"),
        (MI300, {"runtime_class": "nvidia"}, None),
    ],
)
def test_the_runtime_class(card, variables, name):
    record = hardware(card)
    assert plugins.runtime_class(record, section(record, **variables)) == name


def test_a_revision_follows_one_vendors_settings_and_nothing_else():
    both = hardware(A100, MI300)
    first = plugins.labels(section(both, {"nvidia": IMAGE}))
    for change in ({"image": NEWER}, {"time_slices": 2}, {"mig_strategy": "none"}, {"args": ["v"]}):
        second = plugins.labels(section(both, {"nvidia": {"image": IMAGE, **change}}))
        assert [label for label in first if first[label] != second[label]] == [
            "plugin.motley.cluster/nvidia"
        ]
    alone = plugins.labels(section(hardware(A100), images={"nvidia": IMAGE}))
    assert alone.items() < first.items()


def test_nodes_that_are_alike_share_a_daemonset_and_slices_are_renamed():
    record = hardware(A100)
    found = plugins.objects([section(record, time_slices=4)] * 3)
    assert [e["kind"] for e in found] == ["Namespace", "RuntimeClass", "ConfigMap", "DaemonSet"]
    slicing = json.loads(found[2]["data"]["config.yaml"])["sharing"]["timeSlicing"]
    assert slicing["renameByDefault"] is True
    assert slicing["resources"] == [{"name": GPU, "replicas": 4}]
    assert found[3]["metadata"]["name"].startswith("nvidia-device-plugin-")


def test_the_kubelet_expands_nothing_in_a_sites_text():
    own = {"image": IMAGE, "resource": "acme.example/card", "args": ["$(A)"], "env": {"B": "$$"}}
    daemon = plugins.objects([section(hardware(ACME), {"acme": own})])[-1]
    (container,) = daemon["spec"]["template"]["spec"]["containers"]
    assert container["args"] == ["$$(A)"]
    assert {"name": "B", "value": "$$$$"} in container["env"]
