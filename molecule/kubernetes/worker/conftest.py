"""One worker's life, in order: each test starts where the one before left it."""

import pytest
import testinfra

from tests.lab.kubernetes import images
from tests.lab.kubernetes.binaries import OLDER, VERSION
from tests.lab.kubernetes.client import until
from tests.lab.kubernetes.vm import VENDOR, WorkerLab
from tests.lab.vm import NAME
from tests.support.playbooks import run_playbook


@pytest.fixture(scope="session")
def lab():
    lab = WorkerLab("molecule-kubernetes")
    lab.start()
    yield lab
    lab.down()


@pytest.fixture
def cluster(lab):
    return lab.cluster


@pytest.fixture
def vm(lab):
    return testinfra.get_host(f"ssh://{NAME}", ssh_config=str(lab.ssh_config), timeout=60)


@pytest.fixture(scope="session")
def play(lab):
    """Run a playbook that aims at a release."""

    def stack(kubelet, plugin):
        return {"kubelet": {"version": kubelet}, "device_plugin": {VENDOR: images.plugin(plugin)}}

    releases = {
        "autumn": stack(OLDER, "first"),
        "winter": stack(VERSION, "second"),
        "spring": stack(VERSION, "faulty"),
        "future": stack("1.35.0", "first"),
    }

    def run(name, release, variables=None, **options):
        aim = {"motley_releases": releases, "motley_release": release, "motley_time_limit": "10m"}
        return run_playbook(lab, name, extravars={**aim, **(variables or {})}, **options)

    return run


@pytest.fixture(scope="session")
def start_job(lab):
    """Have the scheduler place a pod that asks for one card, and return it once it runs."""

    def start(name):
        container = {
            "name": "job",
            "image": images.BUSYBOX,
            "command": ["sleep", "inf"],
            "resources": {"limits": {images.RESOURCE: 1}},
        }
        spec = {
            "containers": [container],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "tolerations": [{"key": images.RESOURCE, "operator": "Exists"}],
        }
        # A rollout would otherwise leave a Job's pod to finish.
        marks = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
        template = {"metadata": {"labels": {"job": name}, "annotations": marks}, "spec": spec}
        job = {"metadata": {"name": name}, "spec": {"template": template}}
        lab.cluster.apply({"apiVersion": "batch/v1", "kind": "Job", **job})
        running = ("pods", f"--selector=job={name}", "--field-selector=status.phase=Running")
        return until(lambda: lab.cluster.get(*running), f"the job {name}", 300)[0]

    return start


@pytest.fixture
def cards_of(cluster):
    """Return the cards that a pod can open. Its cgroup may refuse one whose file it still has."""

    def opened(pod):
        script = "for card in /dev/uio*; do (: <>$card) && echo $card; done; true"
        return cluster.kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", script).split()

    return opened
