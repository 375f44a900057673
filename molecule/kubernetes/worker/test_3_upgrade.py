import pytest

from tests.lab.kubernetes import images
from tests.lab.kubernetes.vm import CARDS, NODE
from tests.lab.vm import NAME

_COUNT = "for card in /dev/uio*; do (: <>$card) && echo; done | wc -l"
# The host has no /bin/busybox, so these commands pass only in the image.
_SHELL = ["/bin/busybox", "sh", "-c"]
_ONE_CARD = [{"value": "cards", "equals": 1}]
_REPORT = f"""printf '{{"cards": %d}}\\n' $({_COUNT})"""
_GATES = {
    "correctness": {"command": [*_SHELL, _REPORT], "expect": _ONE_CARD},
    "recovery": {
        "command": [*_SHELL, f"{_REPORT} >/new && mv /new /ready && exec sleep inf"],
        "ready": ["cat", "/ready"],
        "expect": _ONE_CARD,
        "within": "2m",
    },
}


@pytest.fixture
def standing(cluster):
    """Return what the API server says of the worker."""

    def look():
        node, pods = cluster.get("node", NODE), cluster.get("pods", "--namespace=motley-system")
        return {
            "release": node["metadata"]["labels"]["motley.cluster/release"],
            "kubelet": node["status"]["nodeInfo"]["kubeletVersion"],
            "cards": int(node["status"]["allocatable"][images.RESOURCE]),
            "cordoned": node["spec"].get("unschedulable", False),
            "images": [pod["spec"]["containers"][0]["image"] for pod in pods],
        }

    return look


def winter():
    stack = {"kubelet": "v1.34.3", "images": [images.plugin("second")]}
    return {"release": "winter", "cards": CARDS, "cordoned": False, **stack}


def gate_images(cluster):
    """Return the image of each gate's pod so far, from the kubelet's own events."""
    events = cluster.get("events", "--namespace=motley-system", "--field-selector=reason=Pulled")
    used = {event["involvedObject"]["name"]: event["message"].split('"')[1] for event in events}
    return {pod: image for pod, image in used.items() if pod.startswith("motley-gate-")}


def test_an_upgrade_drains_the_node_and_moves_its_kubelet_and_plugin(
    play, cluster, standing, start_job, cards_of
):
    evicted, before = start_job("second"), gate_images(cluster)
    image = images.pinned(images.BUSYBOX)
    contract = {"image": image, "accelerators": {"count": 1}, "gates": _GATES}
    assert play("upgrade", "winter", {"motley_workloads": {"W": contract}}).rc == 0
    assert standing() == winter()
    # The workload's gates ran on the old release and on the new, and built-in ones besides.
    ran = [used for pod, used in gate_images(cluster).items() if pod not in before]
    assert ran.count(image) == 2 * len(_GATES)
    assert images.BUSYBOX in ran
    assert "workload.motley.cluster/W" in cluster.get("node", NODE)["metadata"]["labels"]
    # The job's controller has replaced it.
    replacement = start_job("second")
    assert replacement["metadata"]["uid"] != evicted["metadata"]["uid"]
    assert len(cards_of(replacement)) == 1
    cluster.kubectl("delete", "job", "second", "--cascade=foreground")


def test_a_release_that_loses_a_card_fails_and_is_restored(play, standing):
    run = play("upgrade", "spring", {"motley_skip_baseline": True, "motley_device_timeout": "90s"})
    assert run.rc == 2
    assert NAME in run.errors
    assert f"{CARDS - 1} {images.RESOURCE}" in run.errors
    assert standing() == winter()
