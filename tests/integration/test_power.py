"""The playbook `power`, the module `bmc` and a hung reboot, with BMCs on loopback."""

import base64
import json
import socket
import sys

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.fence import fence_of
from ansible_collections.motley.cluster.plugins.module_utils.ledger import Ledger

from tests.lab.bmc import PASSWORD, USER
from tests.lab.files import write
from tests.support.bmc import Rack
from tests.support.playbooks import run_playbook

# What a module would send to its host's syslog.
SYSLOG = """
import syslog
syslog.syslog = lambda *words: print(words[-1], file=open({path!r}, "a"))
"""
# The real action, on a node that has no boot loader here. It answers once it has been turned on.
HUNG = """
from pathlib import Path
from ansible_collections.motley.cluster.plugins.action import kernel

class ActionModule(kernel.ActionModule):
    def work(self, args):
        self.args = args
        self._await_boot("old", 1, self.variable("fence"))
        return {}

    def _boot_id(self):
        orders = Path(self.args["orders"]).read_text()
        return self.task_vars["answers"][f"{self.task_vars['inventory_hostname']} on" in orders]
"""


@pytest.fixture(scope="module")
def rack(tmp_path_factory):
    made = Rack(tmp_path_factory.mktemp("rack"))
    with socket.socket() as dead:  # Bound and never listening: a machine that is off.
        dead.bind(("127.0.0.1", 0))
        made.dead_port = dead.getsockname()[1]
        try:
            chassis = made.redfish("a1", "a2", "ctl")
            made.hosts = {name: {**chassis, "bmc_system": name} for name in ("a1", "a2", "ctl")}
            made.hosts["b1"] = made.ipmi("b1")
            made.hosts["dead"] = {**chassis, "bmc_address": f"127.0.0.1:{made.dead_port}"}
            yield made
        finally:
            made.close()


@pytest.fixture
def play(rack, tmp_path):
    """Run with everything logged, and see that the password is nowhere."""
    rack.reset()
    syslog, log = tmp_path / "syslog", tmp_path / "ansible.log"
    write(tmp_path / "site/sitecustomize.py", SYSLOG.format(path=str(syslog)))

    def run(name="power", changes=None, limit=None, check=False, **extravars):
        hosts = dict(rack.hosts)
        hosts.update({h: {**hosts.get(h, {}), **more} for h, more in (changes or {}).items()})
        everyone = {"ansible_host": "127.0.0.1", "ansible_port": rack.dead_port}
        everyone.update(bmc_host="localhost", ansible_ssh_args="-F /dev/null")
        groups = {
            "slurm_controller": {"hosts": {"ctl": hosts.pop("ctl")}, "vars": everyone},
            "slurm_compute": {"hosts": hosts, "vars": everyone},
        }
        write(tmp_path / "hosts.json", json.dumps(groups))
        done = run_playbook(
            None,
            name,
            inventory=tmp_path / "hosts.json",
            extravars={"ansible_python_interpreter": sys.executable, **extravars},
            limit=limit,
            check=check,
            diff=True,
            verbosity=4,
            env={
                "PATH": f"{sys.prefix}/bin:{rack.path}",
                "PYTHONPATH": str(tmp_path / "site"),
                "ANSIBLE_LOG_PATH": str(log),
                "ANSIBLE_ACTION_PLUGINS": str(tmp_path / "actions"),
                "ANSIBLE_PIPELINING": "1",
            },
        )
        files = [path for path in (syslog, log, rack.directory / "processes") if path.exists()]
        for secret in (PASSWORD, base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()):
            assert not done.reveals(secret)
            assert [path.name for path in files if secret in path.read_text()] == []
        return done

    return run


def outcome(run):
    return run.results("playbook_on_stats")[0]["artifact_data"]["motley_power"]


def test_on_is_staggered_and_needs_no_controller_and_goes_past_a_dead_bmc(rack, play):
    run = play(power_state=" On", limit="slurm_compute", power_batch="2", power_delay="2s")
    assert sorted(rack.orders()) == ["a1 on", "a2 on", "b1 on"]
    first, second, third = sorted(rack.times())
    assert second - first < 1.5 < third - first
    assert outcome(run)["power"] == {"a1": "on", "a2": "on", "b1": "on", "dead": "unknown"}
    assert run.rc == 2
    assert run.errors.startswith(f"dead: https://127.0.0.1:{rack.dead_port} does not answer")
    assert "ipmitool -I lanplus" in (rack.directory / "processes").read_text()


def test_a_survey_with_blank_answers_reads_and_changes_nothing(rack, play):
    rack.reset("a1")
    blank = dict.fromkeys(("power_state", "power_boot_device", "power_force", "power_delay"), "")
    ca = {"bmc_fingerprint": "", "bmc_ca_file": str(rack.home("a1") / "cert.pem")}
    run = play(changes={"a1": ca}, motley_hosts="a[1-2], b1", power_sensors="Yes", **blank)
    assert (run.rc, run.changed, rack.orders()) == (0, [], [])
    assert outcome(run)["power"] == {"a1": "on", "a2": "off", "b1": "off"}
    assert "Inlet Temp 24 degrees C ok" in run.text


def test_check_mode_shows_the_change_and_does_not_make_it(rack, play):
    rack.reset("a2")
    run = play(check=True, motley_hosts=["a1", "a2"], power_state=True)
    assert "-power: off +power: on" in run.text
    assert (outcome(run)["changed"], rack.orders()) == (["a1"], [])


@pytest.mark.parametrize(
    ("given", "messages"),
    [
        ({"motley_hosts": ""}, ["Name the hosts"]),
        (
            {
                "motley_hosts": "a1,b1,ctl",
                "changes": {
                    "a2": {"bmc_system": "A1"},
                    "b1": {"bmc_password": ""},
                    "ctl": {"bmc_password": PASSWORD + "{{ nowhere }}"},
                },
            },
            ["a1: a1, a2 have one BMC", "b1: bmc_password is not set", "ctl: bmc_password cannot"],
        ),
        ({"motley_hosts": "a1,ctl"}, ["ctl: it is a Slurm controller", "power_force=true"]),
        ({"motley_hosts": "a1"}, ["a1: it is not known to be empty", "power_force=true"]),
    ],
    ids=["nobody named", "bad input", "controller", "silent scheduler"],
)
def test_refusals(rack, play, given, messages):
    rack.reset("a1", "a2", "b1", "ctl")
    run = play(power_state="off", **given)
    assert [text for text in ["Nothing was changed.", *messages] if text not in run.errors] == []
    assert rack.orders() == []


def test_force_turns_the_controller_off_last(rack, play):
    rack.reset("a1", "b1", "ctl")
    run = play(power_state="off", motley_hosts="ctl,a1,a2,b1", power_force="true")
    assert run.rc == 0
    assert sorted(rack.orders()[:2]) == ["a1 shutdown", "b1 shutdown"]
    assert rack.orders()[2:] == ["ctl shutdown"]


def test_the_module(rack, play, tmp_path):
    given = {key: f"{{{{ bmc_{key} }}}}" for key in ("address", "user", "password", "protocol")}
    given.update(cipher_suite=3, state="on", events=True)
    task = {"motley.cluster.bmc": given, "delegate_to": "localhost"}
    failing = {**task, "motley.cluster.bmc": {**given, "fan_profile": "full"}}
    run = play([{"hosts": "b1", "gather_facts": False, "tasks": [task, task, failing]}])
    first, second = (each["res"] for each in run.results())
    assert (first["changed"], first["power"], len(first["events"])) == (True, "on", 2)
    assert (second["changed"], rack.orders()) == (False, ["b1 on"])
    assert "-power: off +power: on" in run.text
    assert "offers no fan profile" in run.errors
    assert "user=operator" in (tmp_path / "syslog").read_text()


def test_a_node_that_hangs_in_a_reboot_gets_one_cycle(rack, play, tmp_path):
    rack.reset("a1", "a2", "b1", "ctl")
    write(tmp_path / "actions/hung.py", HUNG)
    ledger = Ledger(tmp_path / "ledger.db")
    stale, fence = (fence_of(ledger.acquire(n, "a rollout", 60, True)) for n in (0, 1))
    changes = {
        "a1": {"answers": [None, "new"], "fence": fence, "__motley_rollout": {}},
        "overtaken": {**rack.hosts["ctl"], "answers": [None, "new"], "fence": stale},
        "a2": {"answers": [None, None]},
        "b1": {"answers": ["old", "new"]},
        "ctl": {"answers": [None, "new"], "bmc_address": "", "ansible_connection": "local"},
        "dead": {"answers": [None, "new"]},
    }
    task = {"hung": {"orders": str(rack.directory / "orders")}}
    plays = [{"hosts": "all", "gather_facts": False, "tasks": [task]}]
    run = play(plays, changes, motley_ledger_path=str(tmp_path / "ledger.db"))
    assert ledger.read([])["lock"]["seconds_left"] > 60
    assert sorted(rack.orders()) == ["a1 off", "a1 on", "a2 off", "a2 on"]
    assert [each["host"] for each in run.results()] == ["a1"]
    failed = {each["host"]: each["res"]["msg"] for each in run.results("runner_on_failed")}
    assert "a rollout has begun since" in failed["overtaken"]
    assert "after a power cycle" in failed["a2"]
    assert "still answers from its old boot" in failed["b1"]
    assert "with bmc_address Motley does that itself" in failed["ctl"]
    assert "Its power could not be cycled" in failed["dead"]
