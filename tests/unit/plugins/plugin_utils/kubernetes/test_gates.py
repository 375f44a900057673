import json

import pytest
from ansible_collections.motley.cluster.plugins.plugin_utils.kubernetes import gates
from ansible_collections.motley.cluster.plugins.plugin_utils.qualification import jobs

from tests.unit.plugins.plugin_utils.fleets import H100, node

HARDWARE = node(cards=[H100] * 8)["hardware"]
IMAGE = "example.org/w@sha256:" + "0" * 64


def job(**contract):
    contract = {"accelerators": 2, "cpus": 4, "gates": {"correctness": "true"}, **contract}
    plain = jobs.workload_job("W", contract, HARDWARE)
    return gates.of_workload(plain, "W", contract, HARDWARE, {}, "busybox")


def test_a_workload_asks_for_one_replica_and_the_host_job_for_every_card():
    replica = {"cpu": "4", "nvidia.com/gpu": "2"}
    assert (job()["pod"]["image"], job()["pod"]["resources"]) == ("busybox", replica)
    pod = job(image=IMAGE)["pod"]
    assert (pod["workload"]["image"], pod["workload"]["resources"]) == (IMAGE, replica)
    assert pod["resources"] == {"nvidia.com/gpu": "8"}


@pytest.mark.parametrize(("slices", "resource"), [(1, "nvidia.com/gpu"), (4, "")])
def test_a_time_slice_is_no_card_for_a_replica(slices, resource):
    section = {"nvidia.time_slices": slices}
    assert gates.resource_for("W", {"accelerators": 1}, HARDWARE, section) == resource


def test_in_an_image_with_python_storage_is_still_the_hosts():
    found = gates.with_python(job(gates={"topology": {"storage": ["/models"]}}), "python")
    assert json.loads(found["stdin"])["gates"]["topology"]["storage"] == ["/host/models"]
    assert found["pod"]["mounts"]["/"] == "/host"
    assert "/models" not in found["pod"]["mounts"]
