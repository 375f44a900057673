"""The life of a node without a disk. Each test starts where the last ended."""

import base64
import json
import time

import pytest

from tests.lab.diskless.lab import NAME
from tests.lab.diskless.machine import NODE
from tests.support.background import Background
from tests.support.labs import output
from tests.support.playbooks import run_playbook
from tests.support.slurm_records import SlurmLog, out_of_service, submit

STORE = "/var/lib/motley-boot/images"
# The other compute nodes have nothing to do with these images.
LIMIT = f"ctl,boot,boot2,{NAME}"
IDENTITY = "hostname; hostid; cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub"


def digest(lab):
    return output(lab, NAME, "cat /run/motley/boot/digest")


def play(lab, name, **variables):
    run = run_playbook(lab, name, extravars=variables, limit=LIMIT)
    assert run.rc == 0, run.errors
    return run


def state(lab):
    return output(lab, "ctl", f"sinfo -h -p all -n {NAME} -o %T")


def until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(2)


def job(lab, command):
    return output(lab, "ctl", f"timeout 900 srun -w {NAME} --chdir=/ {command}")


@pytest.fixture(scope="module")
def identity(lab):
    return output(lab, NAME, IDENTITY)


@pytest.fixture(autouse=True)
def console(lab):
    """pytest shows it if the test fails."""
    yield
    print(lab.machine.console()[-3000:])


def test_it_booted_by_uefi_over_ipv6_into_ram_and_runs_a_job(lab, node, identity):
    host = node(NAME)

    assert host.file("/sys/firmware/efi").is_directory
    assert {name[:4] for name in host.file("/sys/block").listdir()} == {"loop"}
    assert host.mount_point("/").filesystem == "overlay"
    assert host.check_output("ip -4 -o address show scope global") == ""
    assert f"{NODE.address6}/64" in host.check_output("ip -6 -o address show scope global")
    assert host.check_output("systemctl --failed --no-legend") == ""
    assert identity.split()[0] == job(lab, "hostname") == NAME


def test_the_image_is_small_is_named_by_its_digest_and_holds_no_secret(lab):
    directory = f"{STORE}/{digest(lab).removeprefix('sha256:')}"

    assert output(lab, "boot", f"sha256sum <{directory}/SHA256SUMS").split()[0] in directory
    lab.run("boot", f"cd {directory} && sha256sum -c SHA256SUMS")
    size = int(output(lab, "boot", f"cat {directory}/* | wc -c"))
    print(f"The image has {size / 1e6:.0f} MB.")
    assert size < 250e6
    listed = output(lab, "boot", f"unsquashfs -l {directory}/root.squashfs")
    assert "usr/sbin/slurmd" in listed
    assert not [word for word in ("/munge.key", "/ssh_host_", "/etc/hostid") if word in listed]


def test_no_boot_server_holds_the_munge_key_in_the_clear(lab):
    key = base64.b64decode(output(lab, NAME, "base64 -w0 /etc/munge/munge.key"))
    kept = "find /var/lib/motley-boot -type f -path '*kept*' -exec cat {} + | base64 -w0"

    for server in ("boot", "boot2"):
        held = base64.b64decode(output(lab, server, kept))
        assert len(held) > len(key)
        assert key not in held
        assert b"\x1f\x8b\x08\x00" not in held[:200]


def test_second_runs_change_nothing(lab):
    assert play(lab, "image").changed == []
    assert play(lab, "site").changed == []


def test_a_new_image_waits_for_the_job_and_the_node_returns_on_it(lab, identity):
    old, boot, log = digest(lab), lab.boot_id(), SlurmLog(lab)
    running = submit(lab, NAME, "until [ -e /tmp/done ]; do sleep 2; done", "--chdir=/")
    winter = {"motley_release": "winter"}

    refused = run_playbook(lab, "upgrade", extravars=winter, limit=LIMIT)
    assert "Run the playbook 'image'" in refused.errors
    play(lab, "image", **winter)
    with Background(lab, "upgrade", {**winter, "motley_skip_baseline": True}, LIMIT) as run:
        run.until(f"{NAME} waiting")
        assert lab.run("ctl", f"srun -w {NAME} --immediate=5 true", check=False).returncode
        assert (lab.boot_id(), digest(lab)) == (boot, old)
        lab.run(NAME, "touch /tmp/done")
        assert run.wait(1500) == 0, run.output[-3000:]
        assert "power cycle" not in run.output

    assert ("succeeded", NAME, running) in log.records()
    assert digest(lab) != old
    assert out_of_service(lab) == {}
    assert job(lab, "hello") == "Hello, world!"
    assert output(lab, NAME, IDENTITY) == identity


def test_an_image_that_cannot_boot_is_rolled_back_at_the_canary(lab):
    good, log = digest(lab), SlurmLog(lab)
    play(lab, "image", motley_release="broken")
    given = {"motley_release": "broken", "motley_skip_baseline": True, "motley_boot_timeout": "4m"}

    run = run_playbook(lab, "upgrade", extravars=given, limit=LIMIT)

    assert run.rc != 0
    assert "did not check in with image" in run.text
    assert f"{NAME} has had a power cycle" in run.text
    assert f"{NAME} restored: on winter" in run.text
    assert log.held() == [NAME]
    assert (digest(lab), out_of_service(lab)) == (good, {})
    assert job(lab, "hello") == "Hello, world!"


def test_cancel_brings_back_a_node_that_a_killed_run_left_in_that_image(lab):
    good = digest(lab)
    given = {"motley_release": "broken", "motley_skip_baseline": True}
    with Background(lab, "upgrade", given, LIMIT) as run:
        run.until(f"{NAME} is assigned image")
    age = "echo $(($(date +%s) - $(stat -c %Y /run/motley-boot/check-ins/net1)))"
    until(lambda: int(output(lab, "boot", age)) > 40)

    # The shorter interval makes that count as silence.
    run = play(lab, "cancel", motley_takeover=True, node_agent_interval="1s")

    assert f"{NAME} has had a power cycle" in run.text
    assert (digest(lab), out_of_service(lab)) == (good, {})


def test_one_variable_sends_it_to_the_technician_image_and_back(lab, identity):
    working = digest(lab)

    play(lab, "repair", motley_hosts=NAME, motley_technician="true")

    manifest = f"cat {STORE}/{digest(lab).removeprefix('sha256:')}/manifest.json"
    assert json.loads(output(lab, "boot", manifest))["kind"] == "technician"
    lab.run(NAME, "lspci && ! command -v slurmd && ! test -e /etc/munge/munge.key")
    assert output(lab, NAME, IDENTITY) == identity
    assert out_of_service(lab)[NAME].startswith("motley: repair:")

    play(lab, "repair", motley_hosts=NAME, motley_technician="false")

    assert (digest(lab), out_of_service(lab)) == (working, {})


def test_after_a_power_cut_it_rejoins_by_itself_with_one_boot_server_down(lab, identity):
    boot = lab.boot_id()
    lab.power_off()
    lab.disconnect("boot")
    try:
        lab.machine.power_on()
        lab.await_boot(boot)
        until(lambda: lab.run(NAME, "systemctl is-active slurmd", check=False).returncode == 0)
        assert job(lab, "hello") == "Hello, world!"
    finally:
        lab.reconnect("boot")
    assert output(lab, NAME, IDENTITY) == identity


def test_idle_it_is_powered_off_and_a_job_wakes_it(lab):
    saving = {"warm_by": {"net": 0, "cpu": 2}, "idle": "30s", "suspend_timeout": "20s"}
    saving = {f"slurm_power_saving_{name}": value for name, value in saving.items()}
    play(lab, "site", slurm_power_saving=True, **saving)
    until(lambda: state(lab) == "idle~")
    assert not lab.machine.is_on

    assert job(lab, "hello") == "Hello, world!"

    assert lab.machine.is_on
    play(lab, "site", slurm_power_saving=False)
    assert out_of_service(lab) == {}


def test_it_boots_by_bios_over_ipv4_too(lab, identity):
    four = lab.inventory / "host_vars" / NAME / "four.json"
    four.write_text(json.dumps({"motley_boot_address": [NODE.address, NODE.address6]}))
    cycle = {"motley_hosts": NAME, "power_state": "cycle", "power_boot_device": "pxe"}
    try:
        play(lab, "image")
        play(lab, "power", **cycle, power_boot_mode="bios")

        assert lab.run(NAME, "test -e /sys/firmware/efi", check=False).returncode == 1
        assert f"{NODE.address}/24" in output(lab, NAME, "ip -4 -o address")
        # The server that it booted from comes first.
        assert "motley.servers=http://10.77.0." in output(lab, NAME, "cat /proc/cmdline")
        assert job(lab, "hello") == "Hello, world!"
        assert output(lab, NAME, IDENTITY) == identity
    finally:
        four.unlink()
        play(lab, "image")
        play(lab, "power", **cycle, power_boot_mode="uefi")
