"""vm1 serves NFS and an NVMe/TCP target to vm2. Each test starts where the one before left off."""

import json

import pytest

from tests.lab.vm import NAME, PEER, SPARE_NICS
from tests.support.labs import output
from tests.support.playbooks import run_playbook

SERVER, CLIENT = "10.77.0.91", "10.77.0.92"
NQN = "nqn.2024-01.org.example:models"
THEIRS = "tmpfs\t/mnt/theirs  tmpfs size=1m,noauto 0 0"
TARGET = f"""
set -e
modprobe nvmet-tcp; mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
echo weights > /var/tmp/namespace; truncate -s 8M /var/tmp/namespace
cd /sys/kernel/config/nvmet; s=$PWD/subsystems/{NQN}
[ ! -e $s ] || exit 0
mkdir $s $s/namespaces/1 ports/1
echo 1 > $s/attr_allow_any_host
echo -n /var/tmp/namespace > $s/namespaces/1/device_path; echo 1 > $s/namespaces/1/enable
cd ports/1
echo ipv4 > addr_adrfam; echo tcp > addr_trtype; echo {SERVER} > addr_traddr
echo 4420 > addr_trsvcid; ln -s $s subsystems/
"""
HOME = {"path": "/srv/home", "server": NAME, "address": SERVER, "hide_content": True}
STATE = {"path": "/srv/state", "server": NAME, "address": SERVER, "export": "/srv/exported"}
HOSTS = {
    NAME: {
        "storage_exports": [
            {"path": "/srv/home", "clients": "10.77.0.0/25", "mode": "1777"},
            {"path": "/srv/exported", "clients": [CLIENT], "options": "no_root_squash"},
        ]
    },
    PEER: {
        "storage_nvme_targets": [{"nqn": NQN, "address": SERVER}],
        "storage_cache": {"path": "/var/cache/models", "owner": "daemon", "max_age": "2s"},
        "slurm_settings": {"StateSaveLocation": "/srv/state/slurmctld"},
    },
}


@pytest.fixture(scope="module")
def role(lab, tmp_path_factory):
    lab.run(NAME, TARGET)
    lab.run(PEER, f"echo '{THEIRS}' >> /etc/fstab; mkdir -p /srv/home; touch /srv/home/local")
    inventory = tmp_path_factory.mktemp("storage") / "hosts.yml"
    groups = {"all": {"hosts": HOSTS}, "slurm_controller": {"hosts": {PEER: {}}}}
    inventory.write_text(json.dumps(groups))
    play = {"hosts": [NAME, PEER], "gather_facts": False, "roles": ["motley.cluster.storage"]}

    def run(mounts=(HOME, STATE), *, limit=None, check=False, **variables):
        return run_playbook(
            lab,
            [play],
            extravars={"storage_mounts": list(mounts), **variables},
            inventory=[lab.inventory, inventory],
            limit=limit,
            check=check,
            diff=True,
        )

    return run


def first_line_of_the_target(lab):
    disk = "/dev/disk/by-id/nvme-uuid.*"
    return output(lab, PEER, f"timeout 120 sh -c 'until head -n1 {disk}; do sleep 1; done'")


def test_content_is_not_hidden_without_consent(role, lab):
    run = role([{**HOME, "hide_content": False}])
    assert "would hide what is in /srv/home, such as /srv/home/local" in run.errors
    assert run.changed == []


def test_check_mode_tells_all_and_does_nothing(role, lab, node):
    run = role(check=True)
    assert run.rc == 0
    assert f"+{SERVER}:/srv/home /srv/home nfs4" in run.stdout
    assert not node(NAME).file("/etc/exports.d/motley.exports").exists
    assert "motley" not in output(lab, PEER, "cat /etc/fstab; ls /etc/systemd/system")


def test_one_run_serves_mounts_and_attaches(role, lab, node):
    assert role().rc == 0
    lab.run(PEER, "echo hello > /srv/home/note; touch /srv/state/mine")
    assert node(NAME).file("/srv/home/note").user == "nobody"
    assert node(NAME).file("/srv/state/mine").user == "root"
    assert node(PEER).mount_point("/srv/home").filesystem == "nfs4"
    assert {"hard", "nosuid"} <= set(node(PEER).mount_point("/srv/home").options)
    assert first_line_of_the_target(lab) == "weights"
    assert node(PEER).file("/var/cache/models").user == "daemon"


def test_a_second_run_makes_no_call(role):
    run = role()
    assert (run.rc, run.changed) == (0, [])
    assert not [r for r in run.results() if r["task_action"] == "motley.cluster.storage"]


def test_an_address_outside_the_subnets_cannot_mount(lab):
    mount = "mkdir -p /mnt/try; mount -t nfs4 -o retry=0 127.0.0.1:/srv/home /mnt/try"
    assert "mount.nfs4" in lab.run(NAME, mount, check=False).stderr
    assert lab.run(NAME, "mountpoint /mnt/try", check=False).returncode


def test_old_files_leave_the_cache(lab):
    clean = "systemd-tmpfiles --clean /etc/tmpfiles.d/motley-cache.conf"
    assert output(lab, PEER, f"cd /var/cache/models; touch old; sleep 3; {clean}; ls") == ""


def test_a_server_that_is_away_hangs_no_run(role, lab):
    lab.run(NAME, "systemctl stop nfs-server")
    run = role(limit=PEER)
    assert (run.rc, run.changed) == (0, [])
    assert "/srv/home is mounted, but fails: no answer" in run.text
    assert role(limit=NAME).changed


def test_all_is_back_after_a_boot_and_slurmctld_waits_for_its_state(lab, node):
    lab.run(PEER, "apt-get -o DPkg::Lock::Timeout=600 install -y --no-install-recommends slurmctld")
    nqn = output(lab, PEER, "cat /etc/nvme/hostnqn")
    lab.reboot(PEER)
    assert output(lab, PEER, "cat /srv/home/note") == "hello"
    assert first_line_of_the_target(lab) == "weights"
    assert output(lab, PEER, "cat /sys/class/nvme/*/hostnqn") == nqn
    for relation in ("Requires", "After"):
        units = output(lab, PEER, f"systemctl show --value -p {relation} slurmctld").split()
        assert "srv-state.mount" in units
        assert "srv-home.mount" not in units
    lab.run(PEER, "dpkg --purge slurmctld")


def test_a_busy_mount_stays(role, lab, node):
    lab.run(PEER, "systemd-run --unit busy --working-directory /srv/home sleep infinity")
    run = role([STATE], limit=PEER)
    lab.run(PEER, "systemctl stop busy")
    assert "/srv/home stays mounted" in run.errors
    assert "/srv/home nfs4" in node(PEER).file("/etc/fstab").content_string


def test_empty_lists_remove_only_what_is_motleys(role, lab, node):
    assert role([], limit=PEER, storage_nvme_targets=[]).rc == 0
    assert role([], limit=NAME, storage_exports=[]).rc == 0
    assert node(PEER).file("/etc/fstab").content_string.endswith(f"{THEIRS}\n")
    assert output(lab, PEER, "ls /srv/home") == "local"
    assert first_line_of_the_target(lab) == "weights"
    assert output(lab, NAME, "exportfs; cat /srv/home/note") == "hello"


def test_a_target_is_attached_over_soft_roce(role, lab):
    nic = SPARE_NICS[3]
    for number, name in enumerate((NAME, PEER), 1):
        link = f"ip address replace 10.79.0.{number}/24 dev {nic}; ip link set {nic} up"
        lab.run(name, f"{link}; modprobe rdma_rxe; rdma link add nvme type rxe netdev {nic}")
    port = f"""
        set -e; modprobe nvmet-rdma; cd /sys/kernel/config/nvmet; mkdir ports/2; cd ports/2
        echo ipv4 > addr_adrfam; echo rdma > addr_trtype; echo 10.79.0.1 > addr_traddr
        echo 4420 > addr_trsvcid; ln -s /sys/kernel/config/nvmet/subsystems/{NQN} subsystems/
    """
    try:
        lab.run(NAME, port)
        lab.run(PEER, f"nvme disconnect -n {NQN}")
        target = {"nqn": NQN, "address": "10.79.0.1", "transport": "RDMA"}
        assert role([], limit=PEER, storage_nvme_targets=[target]).rc == 0
        assert output(lab, PEER, "cat /sys/class/nvme/*/transport") == "rdma"
        assert first_line_of_the_target(lab) == "weights"
    finally:
        lab.run(PEER, f"systemctl disable motley-nvme; nvme disconnect -n {NQN}", check=False)
        lab.run(NAME, "cd /sys/kernel/config/nvmet/ports; rm 2/subsystems/*; rmdir 2", check=False)
        for name in (NAME, PEER):
            lab.run(name, f"rdma link delete nvme; ip address flush dev {nic}", check=False)
