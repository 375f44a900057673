import pytest
from ansible_collections.motley.cluster.plugins.module_utils.kubelet import checks, options

IDS = {"systemUUID": "board", "machineID": "install"}


def worker(joined_as=None, hostname="gpu1", managed=True, version="1.34.3", **variables):
    joined = bool(joined_as)
    found = {"joined": joined, "running": joined, "node_name": joined_as, "hostname": hostname}
    return checks.Worker({**found, "ids": IDS}, options.parse(variables), managed, version)


@pytest.mark.parametrize(
    ("one", "nodes", "message"),
    [
        (worker(), {}, None),
        (worker(version=None), {}, None),
        (worker("worker-a"), {"worker-a": {"systemUUID": "an earlier board"}}, None),
        (worker(), {"gpu1": {}}, None),
        (worker(), {"gpu1": {**IDS, "machineID": "before a reinstall"}}, None),
        (worker(), {"gpu1": {"machineID": "install"}}, None),
        (worker(), {"gpu1": {**IDS, "systemUUID": "a clone's"}}, "another machine's"),
        (worker(managed=False), {"gpu1": {"machineID": "other"}}, None),
        (worker(hostname="gpu_1"), {}, "The hostname is 'gpu_1'"),
        (worker(hostname="gpu_1", node_name="gpu-1"), {}, None),
        (worker(node_name="a..b"), {}, "kubelet_node_name is 'a..b'"),
        (worker(node_name="taken"), {}, "absent and here would be the same Node"),
        (worker("worker-a", node_name="gpu1"), {"worker-a": IDS}, "has joined as 'worker-a'"),
        (worker("worker-a"), {}, "this cluster has no such Node"),
        (worker(managed=False, version="1.35.0"), {}, "newer than the API server"),
    ],
)
def test_faults(one, nodes, message):
    found = dict(checks.faults({"here": one}, {"absent": "taken"}, "1.34.3", nodes))
    assert message in found["here"] if message else found == {}


def test_a_kubelet_without_drop_ins_is_adopted_but_not_joined():
    workers = {"new": worker(version=None), "old": worker("a", version="1.27.0")}
    found = dict(checks.faults(workers, {}, "1.27.9", {"a": IDS}))
    assert list(found) == ["new"]
    assert "Join it with kubeadm" in found["new"]
