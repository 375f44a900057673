import pytest
from ansible_collections.motley.cluster.plugins.module_utils.careful import trial, way_back
from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf

from tests.support.host import fake_host

UP = "PartitionName=all Nodes=n1 State=UP\nPartitionName=shut Nodes=n1 State=DOWN\n"


def line(state="IDLE", cpus=0, memory=0, reason="", partitions="all"):
    return (
        f"NodeName=n1 CPUAlloc={cpus} CPUEfctv=4 CPUTot=8 RealMemory=1000 AllocMem={memory} "
        f"State={state} Partitions={partitions} " + (reason and f"Reason={reason} [root@2026]")
    )


@pytest.fixture
def programs(monkeypatch, tmp_path):
    programs = fake_host(monkeypatch, tmp_path)
    programs.answers.update(
        {
            "scontrol": "",
            "scontrol --all --oneliner show partitions": UP,
            "scontrol --oneliner show res": "ReservationName=motley-slurm-n1 Nodes=n1 State=ACTIVE",
        }
    )
    return programs


ROOM = {
    "idle": ({}, True),
    "no core": ({"cpus": 4}, False),
    "no memory": ({"cpus": 1, "memory": 990}, False),
    "no open partition": ({"partitions": "shut"}, False),
}


@pytest.mark.parametrize(("node", "room"), ROOM.values(), ids=ROOM)
def test_room(node, room):
    assert trial.parse(line(**node), UP)["n1"].room == room


REASONS = {
    "Prolog error": True,
    "Low RealMemory (reported:1 < 100.00% of configured:2)": True,
    "gres/gpu count reported lower than configured (3 < 4)": True,
    "motley: slurm: failed its check after a change": True,
    "motley: hosts: failed its check after a change": False,
    "motley: hardware: a card is gone": False,
    "Prolog error, Ada is looking": False,
    "Low voltage": False,
}


@pytest.mark.parametrize(("reason", "ours"), REASONS.items())
def test_only_slurms_drains_and_this_phases_are_taken_over(programs, reason, ours):
    programs.answers["scontrol --all --oneliner show nodes"] = line("IDLE+DRAIN", reason=reason)
    assert trial.Trial("slurm").look(True)["n1"]["closed"] == ours
    trial.Trial("slurm").reopen([], ["n1"])
    assert bool(programs.called("scontrol update")) == ours


def test_a_job_that_slurm_refuses_is_no_pass(programs):
    programs.answers["scontrol --all --oneliner show nodes"] = line("MIXED", cpus=1)
    programs.answers.update(
        srun=(1, "srun: error: Unable to allocate resources: Invalid account"),
        scancel="",
        squeue="",
    )
    assert trial.Trial("slurm").check(["n1"], [], 1)["faults"]["n1"].startswith(trial.NO_JOB)
    assert len(programs.called("srun")) == 1


@pytest.fixture
def directory(programs, monkeypatch, tmp_path):
    monkeypatch.setattr(conf, "SCRIPTS", str(tmp_path / "scripts"))
    monkeypatch.setattr(way_back, "_PAM", tmp_path / "pam")
    monkeypatch.setattr(way_back.daemon, "ensure", lambda *_, **__: {"changed": True})
    (tmp_path / "scripts").mkdir()
    (tmp_path / "slurm.conf").write_text("PartitionName=all\n")
    return tmp_path


def test_a_resumed_change_goes_back_to_before_it_began(directory):
    way_back.save(directory, [], False)
    for name in ("slurm.conf", "gres.conf", "scripts/prolog"):
        (directory / name).write_text("bad")
    way_back.save(directory, [], True)
    way_back.restore(directory, ["slurmd"], "n1", False)
    assert conf.on_disk(directory) == {"slurm.conf": "PartitionName=all\n"}
    assert not list((directory / "scripts").iterdir())


def test_a_new_partition_that_has_taken_a_job_stays(directory, programs):
    way_back.save(directory, [], False)
    (directory / "slurm.conf").write_text("Bad=1\nPartitionName=used Nodes=n1\nPartitionName=b\n")
    programs.answers["squeue"] = "all,used\n"
    way_back.restore(directory, ["slurmctld"], None, False)
    assert (
        directory / "slurm.conf"
    ).read_text() == "PartitionName=all\nPartitionName=used Nodes=n1\n"
