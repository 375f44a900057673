"""slurmdbd, its database, and the accounts in it."""

import copy
import time
from pathlib import Path

import pytest
import yaml

from tests.support.labs import output, slurm_setting
from tests.support.playbooks import run_playbook

DECLARED = yaml.safe_load((Path(__file__).parents[1] / "group_vars/accounting.yml").read_text())
AWKWARD = "it's #1 \\ $ecret;"
QUOTED = 'a"b#c\\'
CONF = "/etc/slurm/slurmdbd.conf"
# Another server, on another port and address, as a site's own would be.
EXTERNAL = """
install -d -o mysql -g mysql /tmp/external
options="--no-defaults --user=mysql --datadir=/tmp/external --innodb-log-file-size=16M"
mariadb-install-db $options --skip-test-db >/dev/null
setsid -f mariadbd $options --port=3307 --socket=/tmp/external/socket \
    --pid-file=/tmp/external/pid </dev/null >/dev/null 2>&1
timeout 60 sh -c 'until mariadb -S /tmp/external/socket -e "" 2>/dev/null; do sleep 0.3; done'
mariadb -S /tmp/external/socket <<'END'
CREATE DATABASE history;
GRANT ALL ON history.* TO hpc@'%' IDENTIFIED BY 'a"b#c\\\\';
END
mariadb-dump slurm_acct_db | mariadb -S /tmp/external/socket history
"""
GATE = """
- hosts: ctl
  gather_facts: false
  tasks:
    - motley.cluster.scheduler:
        drain: {a100-1: for a gate}
    - motley.cluster.scheduler:
        run:
          a100-1:
            - {command: [nvidia-smi, -L], stdin: "", timeout: 60, gpus: null, cpus: 0,
               memory_mib: 0}
    - motley.cluster.scheduler:
        resume: [a100-1]
"""


def role(lab, name, variables=None, **options):
    host = "db" if name == "slurmdbd" else "ctl"
    play = {"hosts": host, "gather_facts": False, "roles": [f"motley.cluster.{name}"]}
    return run_playbook(lab, [play], extravars=variables, **options)


def listed(lab, words):
    return output(lab, "ctl", f"sacctmgr -nP list {words}").splitlines()


def as_grace(lab, command):
    return lab.run("ctl", f"cd /tmp; runuser -u grace -- {command}", check=False)


def recorded(lab, job):
    """Return a job's row once its start and its end have reached the database, in either order."""
    show = f"sacct -anPX -j {job} -o State,User,Account,QOS,AllocTRES"
    for _ in range(60):
        row = output(lab, "ctl", show)
        if row.startswith("COMPLETED") and "Unknown" not in row:
            break
        time.sleep(0.5)
    return row.split("|")


def test_a_gpu_job_is_in_sacct_with_its_resources(lab):
    job = as_grace(lab, "srun --gres=gpu:a100:2 -c 2 --mem=1G printenv SLURM_JOB_ID").stdout.strip()
    *who, resources = recorded(lab, job)
    assert who == ["COMPLETED", "grace", "research", "normal"]
    assert {"cpu=2", "mem=1G", "gres/gpu=2", "gres/gpu:a100=2"} <= set(resources.split(","))
    assert slurm_setting(lab, "PriorityType") == "priority/multifactor"
    assert "research|60" in output(lab, "ctl", "sshare -nP -o Account,RawShares").split()


def test_a_qos_limit_is_enforced_and_a_stranger_is_refused(lab):
    small = "srun --qos=small --mem=100 --time=5 --immediate=60"
    assert as_grace(lab, f"{small} --gres=gpu:1 true").returncode == 0
    assert "QOSMaxGRESPerUser" in as_grace(lab, f"{small} --gres=gpu:2 true").stderr
    assert "QOSMaxWall" in as_grace(lab, f"{small} --time=121 true").stderr
    stranger = lab.run("ctl", "cd /tmp; runuser -u daemon -- srun true", check=False)
    assert "Invalid account" in stranger.stderr


def test_the_database_is_tuned_and_closed_to_the_network(lab, node):
    asked = "mariadb -Ne 'SELECT @@innodb_lock_wait_timeout, @@bind_address'"
    assert output(lab, "db", asked).split() == ["900", "127.0.0.1"]
    conf = node("db").file(CONF)
    assert (conf.user, conf.mode) == ("slurm", 0o600)
    assert len(output(lab, "db", f"sed -n 's/^StoragePass=//p' {CONF}")) >= 32


def test_limits_change_and_go_and_only_what_motley_made_is_removed(lab):
    changed = copy.deepcopy(DECLARED)
    changed["slurm_accounts_qos"]["small"].update(max_wall="90m", max_tres_per_user={"gpu": 2})
    changed["slurm_accounts_qos"]["spare"] = {"priority": 5}
    changed["slurm_accounts_tree"].update(guests={"parent": "science"}, empty={"qos": "spare"})
    changed["slurm_accounts_tree"]["research"].update(grp_tres={"gpu": 0}, max_wall="1m")
    changed["slurm_accounts_users"].update(grace="research", daemon="guests")
    small = "qos name=small format=MaxWall,MaxTRESPerUser"
    grace = "assoc user=grace format=User,MaxJobs"
    lab.run("ctl", "sacctmgr -i modify user where name=grace set MaxSubmitJobs=77")
    try:
        run = role(lab, "slurm_accounts", changed, diff=True)
        assert "+QOS small: MaxTRESPerUser=gres/gpu=2 MaxWall=90" in run.stdout
        assert (listed(lab, small), listed(lab, grace)) == (["01:30:00|gres/gpu=2"], ["grace|"])
        assert listed(lab, "assoc user=grace format=MaxSubmitJobs") == ["77"]

        # Root's default account now has no GPU, which must not keep a gate from its node.
        gate = run_playbook(lab, yaml.safe_load(GATE))
        assert gate.results()[1]["res"]["outputs"]["a100-1"][0]["out"].count("A100") == 4

        lab.run("ctl", "sacctmgr -i add user name=bin account=guests")
        run = role(lab, "slurm_accounts")
        assert "account guests is no longer declared, and stays for now" in run.text
        assert listed(lab, "assoc account=guests,empty format=Account,User") == [
            "guests|",
            "guests|bin",
        ]
        assert listed(lab, "qos name=spare") == []
        assert listed(lab, small) == ["02:00:00|gres/gpu=1,mem=1.50G"]
    finally:
        lab.run("ctl", "sacctmgr -i delete user where name=bin", check=False)
        lab.run("ctl", "sacctmgr -i modify user where name=grace set MaxSubmitJobs=-1")
        role(lab, "slurm_accounts")
    assert listed(lab, "account name=guests") == []


def test_an_unknown_qos_is_refused_before_any_change(lab):
    users = {**DECLARED["slurm_accounts_users"], "bin": {"accounts": "research", "qos": "smal"}}
    run = role(lab, "slurm_accounts", {"slurm_accounts_users": users})
    assert "needs the QOS smal" in run.errors
    assert "Did you mean 'small'?" in run.errors
    assert listed(lab, "user name=bin") == []


@pytest.fixture
def restored(lab):
    """Put back the file, the note and the password that the host had."""
    password = output(lab, "db", f"sed -n 's/^StoragePass=//p' {CONF}")
    lab.run("db", f"cp -a {CONF} /var/lib/motley/slurmdbd.json /root/")
    yield
    lab.run("db", "mariadb", input=f"ALTER USER slurm@localhost IDENTIFIED BY '{password}'")
    lab.run("db", f"cp -a /root/slurmdbd.conf {CONF}; cp -a /root/slurmdbd.json /var/lib/motley/")
    lab.run("db", f"rm -f {CONF}.*~; systemctl restart slurmdbd")
    lab.run("db", "[ ! -e /tmp/external/pid ] || kill $(cat /tmp/external/pid)")
    lab.run("ctl", "timeout 60 sh -c 'until sacctmgr -n list tres; do sleep 0.5; done'")


@pytest.mark.usefixtures("restored")
def test_an_awkward_password_works_and_a_rejected_file_is_put_back(lab):
    run = role(lab, "slurmdbd", {"slurmdbd_storage_password": AWKWARD}, diff=True, verbosity=3)
    assert (run.rc, len(run.changed)) == (0, 1)
    assert not run.reveals("$ecret")
    login = 'read -r MYSQL_PWD; export MYSQL_PWD; mariadb -u slurm -e ""'
    assert lab.run("db", login, input=f"{AWKWARD}\n", check=False).returncode == 0
    working = output(lab, "db", f"cat {CONF}")

    bad = {"slurmdbd_storage_password": "an0ther", "slurmdbd_settings": {"PurgeJobAfer": "1month"}}
    run = role(lab, "slurmdbd", bad, diff=True, verbosity=3)
    assert "unrecognized key: PurgeJobAfer" in run.errors
    assert "previous configuration is running again" in run.errors
    assert not run.reveals("$ecret")
    assert not run.reveals("an0ther")
    assert output(lab, "db", f"cat {CONF}") == working
    assert listed(lab, "qos name=small format=Name") == ["small"]


@pytest.mark.usefixtures("restored")
def test_a_foreign_file_is_adopted_with_its_database(lab):
    lab.run("db", f"sed -i 1d {CONF}; rm /var/lib/motley/slurmdbd.json")
    assert "Motley did not write slurmdbd.conf on db" in role(lab, "slurmdbd").errors
    assert role(lab, "slurmdbd", {"slurm_overwrite_config": True}).rc == 0
    lab.run("db", f"cmp {CONF} /root/slurmdbd.conf && sed 1d {CONF} | cmp - {CONF}.*~")
    assert listed(lab, "qos name=small format=Name") == ["small"]


@pytest.mark.usefixtures("restored")
def test_the_accounts_move_to_an_external_database(lab):
    lab.run("db", "bash -e", input=EXTERNAL)
    external = {
        "slurmdbd_storage_host": "db",
        "slurmdbd_storage_port": "3307",
        "slurmdbd_storage_name": "history",
        "slurmdbd_storage_user": "hpc",
        "slurmdbd_storage_password": QUOTED,
    }
    assert "Motley moves no data" in role(lab, "slurmdbd", external).errors
    external["slurmdbd_switch_database"] = True
    wrong = role(lab, "slurmdbd", {**external, "slurmdbd_storage_password": "wr0ng"})
    assert "Access denied" in wrong.errors
    lab.run("db", f"cmp {CONF} /root/slurmdbd.conf")

    assert role(lab, "slurmdbd", external).rc == 0
    lab.run("ctl", "sacctmgr -i add qos name=moved")
    count = "SELECT COUNT(*) FROM qos_table WHERE name IN ('moved', 'small')"
    assert output(lab, "db", "mariadb -NS /tmp/external/socket history <<<" + repr(count)) == "2"
    assert output(lab, "db", "mariadb -N slurm_acct_db <<<" + repr(count)) == "1"
    lab.run("ctl", "sacctmgr -i delete qos where name=moved")
