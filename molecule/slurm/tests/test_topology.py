import re

from tests.support.labs import output, slurm_setting


def test_slurmctld_has_the_inventorys_switches(lab):
    assert slurm_setting(lab, "TopologyPlugin") == "topology/tree"
    shown = output(lab, "ctl", "scontrol show topology")
    found = re.findall(r"SwitchName=(\S+) Level=(\d).* Nodes=(\S+)", shown)
    assert {name: (level, set(nodes.split(","))) for name, level, nodes in found} == {
        "1": ("0", {"a100-1"}),
        "leaf-cpu": ("0", {"cpu1"}),
        "spine": ("1", {"a100-1", "cpu1"}),
    }


def test_a_job_spans_two_leaves(lab):
    job = "timeout 120 srun --nodes=2 --chdir=/ printenv SLURM_TOPOLOGY_ADDR"
    assert sorted(output(lab, "ctl", job).split()) == ["spine.1.a100-1", "spine.leaf-cpu.cpu1"]
