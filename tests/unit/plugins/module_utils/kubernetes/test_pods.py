import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.kubernetes import pods
from hypothesis import given
from hypothesis import strategies as st

QUANTITIES = [
    ("cpu", "250m", 250),
    ("cpu", "1.5", 1500),
    ("cpu", "100u", 1),
    ("memory", "1Gi", 2**30),
    ("memory", "1G", 10**9),
    ("memory", "1E", 10**18),
    ("memory", "12e6", 12_000_000),
    ("memory", "1288490188800m", 1288490189),
    ("nvidia.com/gpu", "1k", 1000),
]


@pytest.mark.parametrize(("name", "text", "amount"), QUANTITIES)
def test_quantities(name, text, amount):
    assert pods.amounts({name: text}) == {name: amount}


@given(st.integers(0, 10**6), st.sampled_from("KMGT"))
def test_a_binary_unit_is_a_power_of_1024(number, unit):
    assert pods.amounts({"x": f"{number}{unit}i"})["x"] == number << 10 * ("KMGT".index(unit) + 1)


def test_what_is_no_quantity_is_not_taken_for_zero():
    with pytest.raises(MotleyError, match="memory as '1 GB'"):
        pods.amounts({"memory": "1 GB"})


def asking(cpu, **more):
    return {"resources": {"requests": {"cpu": str(cpu)}}, **more}


SIDECAR = asking(2, restartPolicy="Always")
SPECS = {
    "containers add up": ({}, 3),
    "a larger init container": ({"initContainers": [asking(5)]}, 5),
    "a sidecar stays": ({"initContainers": [SIDECAR]}, 5),
    "an init container after a sidecar": ({"initContainers": [SIDECAR, asking(4)]}, 6),
    "an init container before one": ({"initContainers": [asking(4), SIDECAR]}, 5),
    "overhead": ({"overhead": {"cpu": "1"}}, 4),
    "the pod's own request": (asking(8), 8),
}


@pytest.mark.parametrize(("spec", "cpus"), SPECS.values(), ids=SPECS)
def test_requests(spec, cpus):
    pod = {"spec": {"containers": [asking(1), asking(2), {}], **spec}}
    assert pods.requests(pod) == {"cpu": cpus * 1000}


SAFE = "cluster-autoscaler.kubernetes.io/safe-to-evict"
ANCHORS = {
    "shared memory": ({"emptyDir": {"medium": "Memory"}}, {}, None),
    "scratch": ({"emptyDir": {}}, {}, "has local data in the emptyDir v"),
    "scratch, with leave": ({"emptyDir": {}}, {SAFE: "true"}, None),
    "a local volume": (
        {"persistentVolumeClaim": {"claimName": "near"}},
        {},
        "has local data in the volume disk",
    ),
    "a remote volume": ({"persistentVolumeClaim": {"claimName": "far"}}, {}, None),
    "marked": ({}, {SAFE: "false"}, "is marked as not safe to evict"),
}


@pytest.mark.parametrize(("volume", "notes", "anchor"), ANCHORS.values(), ids=ANCHORS)
def test_anchor(volume, notes, anchor):
    owners = [{"kind": "ReplicaSet", "controller": True}]
    metadata = {"namespace": "n", "annotations": notes, "ownerReferences": owners}
    pod = {"metadata": metadata, "spec": {"volumes": [{"name": "v", **volume}]}}
    assert pods.anchor(pod, {("n", "near"): "disk"}) == anchor


def rule(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}


SELECTORS = [
    (None, False),
    ({}, True),
    ({"matchLabels": {"app": "a"}}, True),
    ({"matchLabels": {"app": "a", "tier": "b"}}, False),
    (rule("app", "In", "a"), True),
    (rule("app", "NotIn", "a"), False),
    (rule("tier", "NotIn", "a"), True),
    (rule("tier", "Exists"), False),
    (rule("tier", "DoesNotExist"), True),
]


@pytest.mark.parametrize(("selector", "selected"), SELECTORS)
def test_selects(selector, selected):
    assert pods.selects(selector, {"metadata": {"labels": {"app": "a"}}}) is selected
