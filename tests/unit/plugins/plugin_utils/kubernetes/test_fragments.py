import pytest
import yaml
from ansible_collections.motley.cluster.plugins.plugin_utils.contracts import parse_workloads
from ansible_collections.motley.cluster.plugins.plugin_utils.kubernetes import fragments

from tests.support.device_plugins import A100, H100, MI300, hardware, section

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def kind(name, *cards, standing=fragments.QUALIFIED, **variables):
    record = hardware(*cards)
    return fragments.Class(name, name, record, section(record, **variables), standing)


def texts(entry, *classes, name="W", prefer=(), **source):
    (contract,) = parse_workloads({name: entry}, [])
    return fragments.files(contract._replace(prefer=prefer), classes, **source)


def pods(*arguments, **keywords):
    found = texts(*arguments, **keywords).items()
    return {name: yaml.safe_load(text)["spec"]["template"]["spec"] for name, text in found}


def classes_in(pod):
    terms = pod["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    return [name for term in terms for name in term["matchExpressions"][0].get("values", [])]


def test_each_resource_has_a_patch_of_its_own():
    found = pods({"accelerators": 1, "cpus": 8}, kind("a", A100), kind("m", MI300))
    amd, nvidia = found["W.amd.com_gpu.patch.yaml"], found["W.nvidia.com_gpu.patch.yaml"]
    assert (classes_in(amd), classes_in(nvidia)) == (["m"], ["a"])
    assert amd["containers"][0]["resources"]["limits"] == {"cpu": "8", "amd.com/gpu": "1"}
    assert (amd.get("runtimeClassName"), nvidia["runtimeClassName"]) == (None, "nvidia")


def test_so_has_each_runtime_class():
    found = pods({"accelerators": 1}, kind("a", A100), kind("b", A100, runtime_class="none"))
    assert {name: classes_in(pod) for name, pod in found.items()} == {
        "W.nvidia.com_gpu.nvidia.patch.yaml": ["a"],
        "W.nvidia.com_gpu.patch.yaml": ["b"],
    }


@pytest.mark.parametrize(
    "other",
    [kind("x", H100, time_slices=2), kind("x", H100, A100)],
    ids=["slices", "a card that is too small under the same name"],
)
def test_a_class_that_cannot_promise_a_suitable_card_is_left_out(other):
    given = ({"accelerators": {"memory": "64GB"}}, kind("h", H100), other)
    assert classes_in(pods(*given)["W.patch.yaml"]) == ["h"]
    assert "contract: x." in texts(*given)["W.patch.yaml"].replace("\n#", "")


def test_a_workload_without_cards_tolerates_its_classes_and_keeps_its_own_tolerations():
    own = {"key": "spot", "operator": "Exists"}
    classes = kind("a", A100), kind("m", MI300, standing=None)
    pod = pods({"cpus": 2}, *classes, tolerations=[own])["W.patch.yaml"]
    assert [each["key"] for each in pod["tolerations"]] == ["spot", "nvidia.com/gpu"]
    assert "runtimeClassName" not in pod
    assert pods({"cpus": 2}, *classes, tolerations=pod["tolerations"])["W.patch.yaml"] == pod


def test_preferences_keep_their_order():
    pod = pods({}, kind("a"), kind("b"), kind("c"), prefer=("c", "gone", "a"))["W.patch.yaml"]
    wishes = pod["affinity"]["nodeAffinity"][REQUIRED.replace("required", "preferred")]
    ranked = [(w["weight"], w["preference"]["matchExpressions"][0]["values"]) for w in wishes]
    assert ranked == [(100, ["c"]), (50, ["a"])]


BUDGETS = {
    "a floor": ({"replicas": 3}, None, {"minAvailable": 3}, False),
    "below the size": ({"replicas": 3, "deployment": "n/d"}, 4, {"minAvailable": 3}, False),
    "at the size": ({"replicas": 3, "deployment": "n/d"}, 3, {"minAvailable": 3}, True),
    "the size itself": ({"deployment": "n/d"}, 3, {"maxUnavailable": 1}, False),
}


@pytest.mark.parametrize(("entry", "size", "limit", "warned"), BUDGETS.values(), ids=BUDGETS)
def test_budgets(entry, size, limit, warned):
    selector = {"matchLabels": {"app": "d"}}
    text = texts(entry, kind("a"), size=size, selector=selector)["W.budget.yaml"]
    assert yaml.safe_load(text)["spec"] == {**limit, "selector": selector}
    assert ("Scale the source to 4" in text.replace("\n#", "")) == warned


def test_no_replicas_need_no_budget():
    assert list(texts({"replicas": 0}, kind("a"))) == ["W.patch.yaml"]


def test_a_name_stays_in_its_directory():
    names = list(texts({"replicas": 1}, kind("a"), name="../é x"))
    assert len(names) == 2
    assert not any("/" in name or name.startswith(".") for name in names)
