"""The watcher, Slurm's programs and a playbook's waking, on one made-up controller."""

import json
import time

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import bmc
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.power_saving import (
    leases,
    paths,
    programs,
    sleepers,
    watcher,
)

from tests.support.host import fake_host

OFF = "IDLE+POWERED_DOWN"
WAKING = "IDLE+NOT_RESPONDING+POWERING_UP"


class Switch:
    def __init__(self):
        self.done, self.dead = [], False
        self.asked = self.close = lambda: None

    def state(self):
        if self.dead:
            raise MotleyError("no route to the BMC")
        self.asked()
        return "on"

    def off(self, grace):
        self.done.append(f"off within {grace}")

    def cycle(self):
        self.state()
        self.done.append("cycle")


class Controller:
    def __init__(self, scripted):
        self.scripted = scripted
        self.nodes = {"n1": "IDLE", "n2": "IDLE"}
        self.bmcs = {name: Switch() for name in self.nodes}
        self.settings = {
            **paths.PROGRAMS,
            "SuspendExcNodes": "(null)",
            "SuspendTimeout": "120 sec",
            "ResumeTimeout": "900 sec",
            "ResumeRate": "60 nodes/min",
        }
        self.watcher = watcher.Watcher()
        scripted.answers.update(
            {
                "scontrol show config": lambda _: "".join(
                    f"{key:23} = {value}\n" for key, value in self.settings.items()
                ),
                "scontrol --all": lambda _: "".join(
                    f"NodeName={name} LastBusyTime=5 State={state}\n"
                    for name, state in self.nodes.items()
                ),
                "scontrol show hostnames": lambda argv: argv[-1].replace(",", "\n"),
                "scontrol update": "",
                "sinfo": "n2\n",
            }
        )

    def orders(self):
        found = [line.partition("NodeName=")[2] for line in self.scripted.called("scontrol update")]
        self.scripted.calls.clear()
        return found

    def round(self, later=0):
        self.watcher.round(time.time() + later)
        return self.orders()


@pytest.fixture
def ctl(monkeypatch, tmp_path):
    made = Controller(fake_host(monkeypatch, tmp_path))
    for name in ("PLAN", "CREDENTIALS", "NOTES", "LEASES"):
        monkeypatch.setattr(paths, name, tmp_path / name)
    hosts = {name: f"{name}.lan" for name in made.nodes}
    plan = {"idle": 60, "wake_rate": 6, "warm": {"c": 0}, "classes": dict.fromkeys(hosts, "c")}
    paths.PLAN.write_text(json.dumps({**plan, "hosts": hosts}))
    paths.CREDENTIALS.write_text(json.dumps({name: {"is": name} for name in hosts}))
    monkeypatch.setattr(bmc, "connect", lambda given: made.bmcs[given["is"]])
    made.pauses = []
    monkeypatch.setattr(programs.time, "sleep", made.pauses.append)
    monkeypatch.setattr(programs, "log", lambda _: None)
    return made


def test_a_killed_runs_lease_runs_out(ctl):
    leases.take("one", ["n1.lan"], 100)
    leases.take("other", ["n2.lan"], 1000)
    assert ctl.round() == []
    assert ctl.round(later=101) == ["n1 State=POWER_DOWN"]
    leases.take("other", [], 0)
    assert ctl.round() == ["n1,n2 State=POWER_DOWN"]


@pytest.mark.parametrize(
    ("settings", "orders"),
    [
        pytest.param({"SuspendExcNodes": "n1"}, ["n2 State=POWER_DOWN"], id="a node"),
        pytest.param({"SuspendExcNodes": "n1,n2:1"}, ["n2 State=POWER_DOWN"], id="one of two"),
        pytest.param({"SuspendExcNodes": "n1:1,n2"}, [], id="two sets"),
        pytest.param({"SuspendExcParts": "debug"}, ["n1 State=POWER_DOWN"], id="a partition"),
        pytest.param({"SuspendProgram": "/opt/theirs"}, [], id="its own program"),
    ],
)
def test_the_sites_settings_hold(ctl, settings, orders):
    ctl.settings.update(settings)
    assert ctl.round() == orders


def test_a_node_whose_bmc_is_silent_stays_in_service_and_is_reported(ctl):
    ctl.bmcs["n1"].dead = True
    assert ctl.round() == ["n2 State=POWER_DOWN"]
    assert sleepers.look()["silent"] == {"n1.lan": "no route to the BMC"}
    ctl.bmcs["n1"].dead, ctl.nodes["n2"] = False, OFF
    assert ctl.round() == []
    assert ctl.round(later=601) == ["n1 State=POWER_DOWN"]
    assert sleepers.look()["silent"] == {}


def test_a_drain_that_comes_while_the_bmc_is_asked_holds(ctl):
    ctl.bmcs["n1"].asked = lambda: ctl.nodes.update(n1="IDLE+DRAIN Reason=fan [root@9]")
    assert ctl.round() == ["n2 State=POWER_DOWN"]


def test_a_drain_that_slurm_lifts_for_the_order_is_put_back(ctl):
    ctl.nodes["n2"] = "IDLE Reason=long resumed [root@7]"
    ctl.round()
    ctl.nodes["n1"] = "IDLE+POWERING_DOWN Reason=new fan [root@9]"
    ctl.nodes["n2"] = "IDLE+POWERING_DOWN Reason=long resumed [root@7]"
    assert programs.suspend(["n1", "n2"])
    assert ctl.orders() == ["n1 State=DRAIN Reason=new fan"]
    assert (ctl.bmcs["n1"].done, ctl.bmcs["n2"].done) == ([], ["off within 60"])


def test_only_a_sleeper_that_was_switched_on_by_hand_is_resumed(ctl):
    ctl.nodes.update(n1=OFF, n2="MIXED")
    ctl.round()
    ctl.nodes = dict.fromkeys(ctl.nodes, "DOWN Reason=Node unexpectedly rebooted [slurm@9]")
    assert ctl.round() == ["n1 State=RESUME"]


def test_a_wake_is_staggered(ctl):
    assert programs.resume(["n1", "n2"])
    assert [each.done for each in ctl.bmcs.values()] == [["cycle"], ["cycle"]]
    assert sum(ctl.pauses) == 10


def test_a_bmc_that_fails_puts_its_node_down_at_once(ctl):
    ctl.bmcs["n1"].dead = True
    assert not programs.resume(["n1", "n2"])
    assert ctl.orders() == ["n1 State=DOWN Reason=did not wake: no route to the BMC"]


def test_a_node_that_does_not_register_gets_its_drain_back_or_goes_off(ctl):
    ctl.nodes.update(n1=f"{WAKING}+DRAIN Reason=motley: repair: fan [root@9]", n2=WAKING)
    ctl.round()
    ctl.nodes = dict.fromkeys(ctl.nodes, "DOWN+POWERED_DOWN Reason=ResumeTimeout reached [slurm@9]")
    ctl.round()
    assert programs.fail(["n1", "n2"])
    assert ctl.orders() == ["n1 State=DRAIN Reason=motley: repair: fan"]
    assert (ctl.bmcs["n1"].done, ctl.bmcs["n2"].done) == ([], ["off within 0"])


@pytest.mark.parametrize(
    ("state", "orders", "outcome"),
    [
        pytest.param(OFF, ["n1 State=POWER_UP"], "waking", id="off"),
        pytest.param("IDLE+POWERING_DOWN", [], "waking", id="Slurm would ignore it"),
        pytest.param(WAKING, [], "waking", id="Slurm would start again"),
        pytest.param("IDLE", [], None, id="awake"),
        pytest.param("DOWN+POWERED_DOWN Reason=ResumeTimeout reached [s@9]", [], "down", id="no"),
    ],
)
def test_a_playbook_wakes_a_host(ctl, state, orders, outcome):
    ctl.nodes.update(n1=state, n2=OFF)
    found = sleepers.wake({"n1.lan"}, 0)
    assert ctl.orders() == orders
    assert [key for key in ("waking", "down") if found[key]] == [outcome] * bool(outcome)


def test_a_drained_sleeper_is_somebodys(ctl):
    ctl.nodes.update(n1=f"{OFF}+DRAIN Reason=motley: power: off [root@9]", n2=OFF)
    found = sleepers.look()
    assert (list(found["asleep"]), found["claimed"]) == (["n1.lan", "n2.lan"], ["n1.lan"])
