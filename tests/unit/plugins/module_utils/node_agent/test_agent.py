import pytest
from ansible_collections.motley.cluster.plugins.module_utils import command, occupancy
from ansible_collections.motley.cluster.plugins.module_utils.node_agent import agent, boot, look

NEW = f"sha256:{'b' * 64}"
OURS, REBOOTED = "motley: image: reboots for the image bbbbbbbbbbbb", "Node unexpectedly rebooted"


class Host:
    """A kept node, with systemd and Slurm as their commands show them."""

    def __init__(self, node, pair, monkeypatch):
        self.node, self.pair, self.did = node, pair, []
        self.state, self.reason, self.reservation, self.started = "IDLE", "", "", 2 << 32
        self.slurmd, self.system, self.steps, self.sick, self.deaf = True, "running", False, 0, 0
        node.write("etc/motley/expected.json", '{"format": 1, "scheduler": "slurm", "node": "n1"}')
        node.write("usr/local/lib/motley/health", "")
        look.amend(node.root, kept=True)
        self.assign(node.digest, node.digest)
        monkeypatch.setattr(command.subprocess, "run", self._run)
        monkeypatch.setattr(occupancy, "runs_job", lambda: self.steps)
        self._agent = agent.Agent(node.root, lambda _: None)

    def assign(self, *digests):
        for server, digest in zip(self.pair, digests):
            server.answers.pop("/node/assignment", None)
            server.say("assignment", image=digest) if digest else server.stop()

    def turn(self, **changes):
        vars(self).update(changes)
        self._agent.turn()
        return self._agent._status[0]

    def _run(self, argv, **_):
        code, out = 0, ""
        if argv[0] == "scontrol" and self.deaf:
            code = 1
        elif argv[1] == "is-system-running":
            out = self.system
        elif argv[1] == "is-active":
            out = "active" if self.slurmd else "inactive"
        elif argv[0].endswith("health"):
            code = self.sick
        elif argv[-1] == "reservations":
            out = f"ReservationName={self.reservation} StartTime=1 Nodes=n1 NodeCnt=1"
        elif argv[-1] == "n1":
            out = f"   State={self.state} Weight=1\n   BootTime=1 SlurmdStartTime={self.started}\n"
            out += f"   Reason={self.reason} [root@1]\n" * bool(self.reason)
        elif argv[1] == "reboot":
            self.did.append("reboot")
        elif argv[3] == "State=DRAIN":
            self.did.append("drain")
            self.state, self.reason = f"{self.state}+DRAIN", argv[4].removeprefix("Reason=")
        else:
            assert argv[3] == "State=RESUME"
            self.did.append("resume")
            self.state, self.reason = "IDLE", ""
        return command.subprocess.CompletedProcess(argv, code, out, "")


@pytest.fixture
def host(power_on, pair, monkeypatch):
    return Host(power_on().boot(), pair, monkeypatch)


def held(state, reason, **more):
    return {"state": state, "reason": reason, **more}


LEAVING = {
    "idle": ({}, "rebooting", ["drain", "reboot"]),
    "a job": ({"state": "MIXED", "steps": True}, "draining", ["drain"]),
    "an allocation with no step": ({"state": "ALLOCATED"}, "draining", ["drain"]),
    "an epilog": ({"state": "IDLE+COMPLETING"}, "draining", ["drain"]),
    "a rollout's": (held("IDLE+DRAIN", "motley: upgrade: x"), "rebooting", ["reboot"]),
    "a rollout's, with a job": (held("MIXED+DRAIN", "motley: upgrade: x"), "draining", []),
    "only reserved": ({"reservation": "motley_n1"}, "draining", []),
    "an operator's": (held("IDLE+DRAIN", "fans"), "draining", []),
    "an operator's, slurmd stopped": (held("DOWN", "fans", slurmd=False), "draining", []),
    "down for Slurm's reason": (held("DOWN", REBOOTED), "rebooting", ["reboot"]),
    "no slurmd": ({"slurmd": False, "deaf": 1}, "rebooting", ["reboot"]),
    "no slurmd, but its job": ({"slurmd": False, "steps": True}, "draining", []),
    "no controller": ({"deaf": 1}, "fault", []),
}


@pytest.mark.parametrize(("found", "state", "did"), LEAVING.values(), ids=LEAVING)
def test_another_image(host, found, state, did):
    host.assign(NEW, NEW)
    assert (host.turn(**found), host.did) == (state, did)
    assert [server.check_ins[-1]["state"] for server in host.pair] == [state, state]


RETURNING = {
    "in service": ({}, "ready", []),
    "still booting": (held("DOWN", REBOOTED, system="starting"), "starting", []),
    "not yet registered": ({"started": 5}, "starting", []),
    "its own hold": (held("DOWN+DRAIN", OURS), "ready", ["resume"]),
    "its own hold, sick": (held("DOWN+DRAIN", OURS, sick=1), "fault", []),
    "a power cut": (held("DOWN", REBOOTED), "ready", ["resume"]),
    "a long one": (held("DOWN", "Not responding"), "ready", ["resume"]),
    "still not heard": (held("DOWN+NOT_RESPONDING", "Not responding"), "starting", []),
    "a power cut, sick": (held("DOWN", REBOOTED, sick=1), "fault", []),
    "a rollout's": (held("DOWN+DRAIN", "motley: upgrade: x"), "ready", []),
    "an operator's": (held("DOWN", "fans"), "ready", []),
    "an operator's, in Slurm's words": (held("DOWN+DRAIN", "Not responding"), "ready", []),
    "no slurmd": (held("DOWN", REBOOTED, slurmd=False), "fault", []),
}


@pytest.mark.parametrize(("found", "state", "did"), RETURNING.values(), ids=RETURNING)
def test_after_a_boot(host, found, state, did):
    assert (host.turn(**found), host.did) == (state, did)


@pytest.mark.parametrize("named", [(NEW, f"sha256:{'a' * 64}"), (None, None), ("x", "x")])
def test_servers_that_differ_or_are_silent_change_nothing(host, named):
    host.assign(*named)
    assert (host.turn(**held("IDLE+DRAIN", OURS)), host.did) == ("draining", [])
    assert (host.turn(**held("IDLE", "")), host.did) == ("ready", [])


def test_it_waits_for_the_job_and_follows_a_change_of_mind(host):
    assert host.turn() == "ready"
    assert host.turn(deaf=1) == "ready"  # It has no more questions.
    host.assign(NEW, NEW)
    assert [host.turn(deaf=0, state="MIXED"), host.turn()] == ["draining"] * 2
    host.assign(host.node.digest, host.node.digest)
    assert (host.turn(), host.did) == ("ready", ["drain", "resume"])


def test_a_boot_into_the_wrong_image_is_no_loop(host):
    host.assign(NEW, NEW)
    look.amend(host.node.root, assigned=NEW)
    assert (host.turn(**held("IDLE+DRAIN", OURS)), host.did) == ("fault", [])
    host.node.write("proc/uptime", "1800.5 1")
    assert host.turn() == "rebooting"


@pytest.mark.parametrize(("kept", "state"), [(503, "fault"), (404, "blank"), (b"x", "rebooting")])
def test_a_server_that_was_silent_at_the_boot_is_asked_again(host, kept, state):
    look.amend(host.node.root, kept=False, fault=boot.UNASKED)
    host.pair[1].answers["/node/kept"] = kept
    assert host.turn(slurmd=False) == state
