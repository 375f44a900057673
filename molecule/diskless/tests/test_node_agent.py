"""The agent and the keeping on the running node. Nothing here reboots it."""

import json

from tests.lab.diskless.lab import NAME
from tests.support.labs import output
from tests.support.playbooks import run_playbook

KEEP = [
    {"hosts": NAME, "gather_facts": False, "become": True, "roles": ["motley.cluster.node_agent"]}
]
HELD = "cat /var/lib/motley-boot/kept/* | sha256sum"
FILE, SECRET = "/etc/site-secret", "a-secret-of-the-site"


def held(lab):
    return [output(lab, server, HELD) for server in ("boot", "boot2")]


def test_a_change_is_kept_once_and_never_shown(lab):
    assert run_playbook(lab, KEEP).rc == 0
    before = held(lab)
    lab.run(NAME, f"cat >{FILE}", input=SECRET)
    try:
        dry = run_playbook(lab, KEEP, check=True, diff=True)
        assert (len(dry.changed), FILE in dry.stdout, held(lab)) == (1, True, before)

        run = run_playbook(lab, KEEP, diff=True, verbosity=3)
        assert (run.rc, len(run.changed)) == (0, 1)
        assert not run.reveals(SECRET)
        assert not run.reveals("bW90bGV5LTEt")  # How the sealed file starts, in base64.
        assert len(set(held(lab)) - set(before)) == 1
        assert run_playbook(lab, KEEP).changed == []
    finally:
        lab.run(NAME, f"rm {FILE}")
        assert run_playbook(lab, KEEP).rc == 0


def test_a_nudge_brings_a_check_in_to_every_server(lab):
    nudge = [{**KEEP[0], "roles": [], "tasks": [{"motley.cluster.node_agent": {"step": "nudge"}}]}]
    agent = "systemctl show -p MainPID motley-agent"
    process, began = (
        output(lab, NAME, agent),
        float(output(lab, NAME, "cat /proc/uptime").split()[0]),
    )

    assert run_playbook(lab, nudge).rc == 0

    for server in ("boot", "boot2"):
        for _ in range(10):
            said = json.loads(output(lab, server, "sleep 0.5; cat /run/motley-boot/check-ins/*"))
            if said["uptime"] > began:
                break
        assert said["uptime"] > began
        assert (said["state"], said["boot_id"]) == ("ready", lab.boot_id())
    assert output(lab, NAME, agent) == process


def test_a_user_reaches_neither_the_tpm_nor_the_changes(lab):
    for path in ("/dev/tpmrm0", "/dev/tpm0", "/run/motley/boot/changes"):
        lab.run(NAME, f"test -e {path} && ! runuser -u nobody -- test -r {path}")
