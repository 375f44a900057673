import json

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.device_plugin import settings
from ansible_collections.motley.cluster.plugins.module_utils.device_plugin.part import PART
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.nvidia.part import PART as NVIDIA
from ansible_collections.motley.cluster.plugins.plugin_utils import releases
from hypothesis import given, seed
from hypothesis import settings as effort
from hypothesis import strategies as st

from tests.support.device_plugins import (
    A100,
    ACME,
    ARRIA,
    DIGEST,
    FLEX,
    IMAGE,
    MI300,
    NEWER,
    U250,
    hardware,
    section,
    split,
)

GPUS = hardware(A100, A100)


def test_it_applies_to_a_worker_with_a_card_that_pods_can_have():
    assert PART.applies(GPUS, {"worker": True})
    assert not PART.applies(GPUS, {})
    assert not PART.applies(hardware({**A100, "driver": "vfio-pci"}), {"worker": True})


def test_the_release_beats_the_variables_and_they_the_defaults():
    fitted = section(GPUS, {"nvidia": {"time_slices": 2}}, time_slices=4, mig_strategy="single")
    chosen = settings.of(fitted, "nvidia")
    assert (chosen.time_slices, chosen.mig_strategy) == (2, "single")
    assert chosen.image.startswith("nvcr.io/nvidia/k8s-device-plugin:v")


@pytest.mark.parametrize(("vendor", "card"), [("nvidia", A100), ("amd", MI300), ("intel", FLEX)])
def test_a_default_image_is_one_that_a_release_could_name(vendor, card):
    image = settings.of(section(hardware(card)), vendor).image
    assert PART.parse({vendor: image}, "r") == {f"{vendor}.image": image}


def test_only_the_nodes_own_vendors_stay():
    record = hardware(A100, {**MI300, "driver": "vfio-pci"})
    release = {"nvidia": IMAGE, "amd": IMAGE}
    assert settings.named_in(section(record, release)) == ["nvidia"]
    assert settings.within(PART.parse(release, "r"), record) == {"nvidia.image": IMAGE}


def test_a_child_release_keeps_what_it_does_not_name():
    known = {
        "a": {"device_plugin": {"nvidia": {"image": IMAGE, "time_slices": 4}, "amd": IMAGE}},
        "b": {"previous": "a", "device_plugin": {"nvidia": {"image": NEWER}, "amd": None}},
    }
    stack = releases.resolve(known, "b", None)["stack"]
    assert stack["device_plugin"] == {"nvidia.image": NEWER, "nvidia.time_slices": 4}


def test_a_variable_that_is_set_later_does_not_reach_a_recorded_section():
    recorded = json.loads(json.dumps(section(GPUS)))
    options = {"time_slices": 4, "images": {"nvidia": NEWER}, "args": {"nvidia": ["-v"]}}
    assert PART.fit(recorded, {"hardware": GPUS, "options": {"device_plugin": options}}) == recorded


def test_on_the_node_there_are_no_variables():
    assert PART.fit({}, {"hardware": GPUS}) == section(GPUS)


SPELLINGS = {
    "a vendor's case": ({" NVIDIA": {"mig_strategy": "Single "}}, {"mig_strategy": "single"}),
    "off for none": ({"nvidia": {"mig_strategy": False}}, {"mig_strategy": "none"}),
    "a quoted count": ({"nvidia": {"time_slices": "4"}}, {"time_slices": 4}),
    "no slices": ({"nvidia": {"time_slices": 0}}, {"time_slices": 1}),
    "a bare flag": ({"nvidia": "off"}, {"enabled": False}),
    "a port": ({"nvidia": f"r.lan:5000/p@{DIGEST.upper()}"}, {"image": f"r.lan:5000/p@{DIGEST}"}),
    "text stays text": ({"nvidia": {"args": [" a ", 5]}}, {"args": [" a ", "5"]}),
}


@pytest.mark.parametrize(("release", "read"), SPELLINGS.values(), ids=SPELLINGS)
def test_spellings(release, read):
    assert settings.stated(PART.parse(release, "r"), "nvidia") == read


HALVES = split(A100, "3g.20gb", "3g.20gb")
REFUSED = {
    "a bare tag": (GPUS, {"release": {"nvidia": "r.lan/p:v1"}}, "Write r.lan/p:v1@sha256:DIGEST"),
    "a bare tag for another vendor": (GPUS, {"images": {"amd": "p:1"}}, "images.amd is 'p:1'"),
    "a short digest": (GPUS, {"images": {"nvidia": IMAGE[:-1]}}, "not pinned by a whole digest"),
    "a digest alone": (GPUS, {"images": {"nvidia": DIGEST}}, "REGISTRY/NAME:TAG@"),
    "a URL": (GPUS, {"images": {"nvidia": f"https://{IMAGE}"}}, "REGISTRY/NAME:TAG@"),
    "an image for nobody": (GPUS, {"images": IMAGE}, "device_plugin_images is .*mapping"),
    "no vendor": (GPUS, {"release": {"image": IMAGE}}, "put the settings under it"),
    "a misspelt vendor": (GPUS, {"images": {"nvida": IMAGE}}, "Did you mean 'nvidia'"),
    "a misspelt key": (GPUS, {"release": {"nvidia": {"time_slice": 2}}}, "'time_slices'"),
    "a strategy": (GPUS, {"mig_strategy": "mix"}, "Did you mean 'mixed'"),
    "true for slices": (GPUS, {"time_slices": True}, "Write a whole number"),
    "MIG elsewhere": (GPUS, {"release": {"amd": {"mig_strategy": "single"}}}, "only NVIDIA"),
    "slices elsewhere": (hardware(FLEX), {"time_slices": {"intel": 2}}, "would pass for a card"),
    "a new name": (GPUS, {"resources": {"nvidia": "a.b/c"}}, "chooses its own names"),
    "slices as cards": (
        GPUS,
        {"resources": {"nvidia": "nvidia.com/gpu"}, "time_slices": 2},
        "chooses its own names",
    ),
    "a resource without a domain": (GPUS, {"resources": {"acme": "card"}}, "example.com/card"),
    "Xilinx": (hardware(U250), {}, "images.xilinx to public.ecr.aws.*resources.xilinx"),
    "no resource": (hardware(ACME), {"images": {"acme": IMAGE}}, "Set device_plugin_resources"),
    "not Intel's GPU": (hardware(ARRIA), {}, "device_plugin_images.intel_fpga"),
    "MIG without a strategy": (hardware(HALVES), {"mig_strategy": "none"}, "cannot use them"),
    "single beside a whole card": (hardware(HALVES, A100), {"mig_strategy": "single"}, "whole"),
    "single with a layout to come": (
        GPUS,
        {"mig_strategy": "single", "nvidia": {"mig": ["3g.20gb", "1g.5gb"]}},
        "has 1g.5gb, 3g.20gb",
    ),
}


@pytest.mark.parametrize(("record", "keywords", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(record, keywords, message):
    with pytest.raises(InputError, match=message):
        section(record, **keywords)


def test_mig_that_is_about_to_be_turned_off_is_no_obstacle():
    fitted = section(hardware(HALVES), mig_strategy="none", nvidia={"mig": "off"})
    assert settings.of(fitted, "nvidia").deployed


def test_a_vendor_that_is_off_needs_nothing_and_keeps_no_image():
    record = hardware(U250, A100)
    fitted = section(record, {"nvidia": IMAGE}, enabled=False)
    assert fitted == section(record, {"nvidia": NEWER}, enabled=False)
    assert not any(settings.of(fitted, vendor).deployed for vendor in ("xilinx", "nvidia"))


def test_a_node_that_is_not_visited_is_at_a_release_that_changes_nothing_for_it():
    release = {"nvidia": NEWER, "amd": NEWER}
    recorded = section(GPUS, release, foreign=["plugin:nvidia"])
    assert settings.within({**recorded, **PART.parse(release, "r")}, GPUS) == recorded


def test_a_plugin_that_is_seen_to_be_anothers_is_off_whatever_the_release_says():
    words = ["plugin:nvidia", "plugin:nvidia:mig_strategy=single"]
    fitted = section(hardware(A100, MI300), {"nvidia": {"enabled": True}}, foreign=words)
    assert settings.of(fitted, "nvidia") == settings.Settings(False, mig_strategy="single")
    assert settings.of(fitted, "amd").deployed


def test_the_operators_driver_is_left_alone():
    assert NVIDIA.applies(GPUS, {"foreign": ["toolkit", "plugin:nvidia"]})
    assert not NVIDIA.applies(GPUS, {"foreign": ["driver"]})


WORDS = st.sampled_from(["nvidia", "acme", IMAGE, "a.b/c", "none", *settings.Settings._fields])
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | st.floats() | st.text(max_size=6) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)


@seed(1)
@effort(max_examples=200, deadline=None)
@given(st.dictionaries(WORDS, ANYTHING, max_size=2), st.sampled_from(PART.options), ANYTHING)
def test_any_input_is_refused_or_gives_a_section_that_the_ledger_can_hold(release, name, value):
    try:
        fitted = section(GPUS, release, **{name: value})
    except InputError:
        return
    assert PART.fit(json.loads(json.dumps(fitted)), {"hardware": GPUS}) == fitted
