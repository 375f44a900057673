import pytest
from ansible_collections.motley.cluster.plugins.module_utils import occupancy
from ansible_collections.motley.cluster.plugins.module_utils.command import Output

SLURMD, KEEPER = "/usr/sbin/slurmd\0-D", "/usr/sbin/slurmstepd\0infinity"
SHIM = "/usr/bin/containerd-shim-runc-v2\0-namespace\0"
NODES = {
    "new": (["/sbin/init"], None, False, None),
    "in service": ([SLURMD], "IDLE", False, "it is in service"),
    "drained": ([SLURMD, KEEPER], "IDLE+DRAIN", False, None),
    "draining": ([SLURMD], "MIXED+DRAIN", False, "it is in service"),
    "the controller is silent": ([SLURMD], None, False, "it is in service"),
    "a job outlives slurmd": (["slurmstepd: [12.batch]"], None, False, "it runs a job"),
    "reserved by a rollout": ([SLURMD], "IDLE+MAINTENANCE", True, None),
    "a kubelet": (["/usr/bin/kubelet"], None, False, "it runs a kubelet"),
    "a kubelet beside slurmd": (["/usr/bin/kubelet", SLURMD], None, True, "it runs a kubelet"),
    "pods outlive a kubelet": ([f"{SHIM}k8s.io\0-id"], None, False, "it runs pods"),
    "Docker's container": ([f"{SHIM}moby\0-id"], None, False, None),
    "a drained worker": (["/usr/bin/kubelet"], None, True, None),
    "a guest": (["/usr/libexec/qemu-kvm\0-m"], None, False, "it runs a virtual machine"),
}


@pytest.mark.parametrize(("processes", "state", "held", "work"), NODES.values(), ids=NODES)
def test_work(tmp_path, monkeypatch, processes, state, held, work):
    for pid, line in enumerate(processes):
        (tmp_path / str(pid)).mkdir()
        (tmp_path / str(pid) / "cmdline").write_text(f"{line}\0")

    def scontrol(argv, timeout):
        said = "n1\n" if "aliases" in argv else f"NodeName=n1 State={state} " if state else ""
        return Output(0, said, "")

    monkeypatch.setattr(occupancy, "_PROC", tmp_path)
    monkeypatch.setattr(occupancy, "attempt", scontrol)
    assert occupancy.work(held) == work
