"""Listed accounts, sudo rules, and a real slapd through SSSD."""

import os
from pathlib import Path

import pytest
import yaml

from tests.support.labs import output, snapshot
from tests.support.playbooks import run_playbook

DECLARED = yaml.safe_load((Path(__file__).parents[1] / "group_vars/identity.yml").read_text())
USERS = DECLARED["lab_users"]
ADA = "uid=20001(ada) gid=20000(research) groups=20000(research)"
CONF = "/etc/sssd/sssd.conf"
KEY = "ssh-ed25519 " + "A" * 68 + " grace's laptop"
needs_sssd = pytest.mark.skipif(
    os.environ.get("MOTLEY_LAB_SUITE") == "testing", reason="Debian testing has no SSSD"
)


def role(lab, hosts="cpu1", **variables):
    play = {"hosts": hosts, "gather_facts": False, "roles": ["motley.cluster.identity"]}
    named = {f"identity_{key}": value for key, value in variables.items()}
    run = run_playbook(lab, [play], extravars=named, diff=True, verbosity=3)
    assert not run.reveals("#pass")
    return run


def refusal(lab, hosts="cpu1", **variables):
    """The run also lists a new user, whom no host may get."""
    before = snapshot(lab)
    run = role(lab, hosts, **{"users": {**USERS, "newcomer": 3100}, **variables})
    assert run.rc != 0
    assert snapshot(lab) == before
    return run


@pytest.fixture
def add_account(lab):
    """Give cpu1 an account behind Motley's back."""
    lab.run("cpu1", "cp -a /etc/passwd /root/passwd")
    yield lambda name, uid: lab.run("cpu1", f"echo {name}:x:{uid}:100::/:/bin/sh >>/etc/passwd")
    lab.run("cpu1", "cp -a /root/passwd /etc/passwd")


@needs_sssd
def test_a_user_of_the_directory_runs_a_job(lab, node):
    assert not node("cpu1").file("/etc/passwd").contains("^ada:")
    assert not node("cpu1").file(CONF).mode & 0o027
    assert output(lab, "ctl", "cd /tmp; timeout 120 runuser -u ada -- srun -w cpu1 id") == ADA


def test_every_host_has_the_same_numbers(lab, node):
    for name in set(lab.nodes) - {"outside"}:
        assert node(name).check_output("id ada; id alan").splitlines() == [
            ADA,
            "uid=3002(alan) gid=3002(alan) groups=3002(alan),61000(hpc-admin)",
        ]
        home = node(name).file("/home/grace")
        assert (home.uid, home.mode) == (3001, 0o700)


@needs_sssd
def test_her_password_lets_her_in_and_makes_her_home(lab):
    def log_in(password):
        command = "runuser -u grace -- su --login ada --command pwd"
        return lab.run("ctl", command, input=f"{password}\n", check=False)

    assert "Authentication failure" in log_in("difference-engine").stderr
    assert log_in("analytical-engine").stdout.split()[-1] == "/home/ada"


def test_only_an_administrator_has_the_sudo_rule(lab):
    def may(user, command):
        return not lab.run("ctl", f"runuser -u {user} -- sudo -n {command}", check=False).returncode

    assert may("alan", "whoami")
    assert not may("alan", "id")
    assert not may("grace", "whoami")


def test_a_rule_that_visudo_refuses_changes_nothing(lab):
    run = refusal(lab, sudo_rules=["ALL=(root) NOPASSWD /usr/bin/scontrol"])
    assert "visudo refuses identity_sudo_rules" in run.errors


def test_a_listed_user_with_another_number_on_one_host_stops_all(lab, add_account):
    add_account("newcomer", 3200)
    run = refusal(lab, "ctl,cpu1")
    assert "user newcomer has uid 3100 in the inventory and 3200 on cpu1" in run.errors


@needs_sssd
def test_a_local_user_who_hides_one_of_the_directory_stops_all(lab, add_account):
    add_account("ada", 3200)
    run = refusal(lab, "ctl,cpu1")
    assert "user ada has uid 3200 here and 20001 in the directory" in run.errors


@needs_sssd
def test_a_wrong_password_is_refused_and_not_shown(lab):
    run = refusal(lab, ldap_uri="ldaps://outside", ldap_password="n0t 'the' #one")
    assert "the bind as cn=reader,dc=lab failed: invalid credentials" in run.errors
    assert not run.reveals("#one")


@needs_sssd
def test_a_server_that_the_ca_did_not_sign_for_gets_no_password(lab):
    assert "CERTIFICATE_VERIFY_FAILED" in refusal(lab, ldap_uri="ldaps://10.77.0.200").errors


@needs_sssd
def test_settings_under_which_sssd_finds_nobody_are_taken_back(lab):
    before = output(lab, "cpu1", f"cat {CONF}")
    run = role(lab, sssd_settings={"ldap_user_search_base": "dc=lab?subtree?(uid=nobody)"})
    assert f"The previous {CONF} is back" in run.errors
    assert output(lab, "cpu1", f"cat {CONF}") == before
    assert output(lab, "cpu1", "id ada") == ADA


def test_keys_and_administrators_come_and_go_and_others_stay(lab):
    keys, members = "~grace/.ssh/authorized_keys", "getent group hpc-admin | cut -d: -f4"
    lab.run("cpu1", f"mkdir -p ~grace/.ssh; echo '# her own' >{keys}; chown -R grace: ~grace")
    lab.run("cpu1", "gpasswd --add daemon hpc-admin")
    try:
        users = {**USERS, "grace": {**USERS["grace"], "ssh_keys": KEY}}
        assert role(lab, users=users, admins=["ada"]).rc == 0
        assert KEY in output(lab, "cpu1", f"cat {keys}")
        assert output(lab, "cpu1", members) == "daemon,ada"
    finally:
        lab.run("cpu1", "gpasswd --delete daemon hpc-admin")
        assert role(lab).rc == 0
    assert output(lab, "cpu1", f"cat {keys}; rm {keys}") == "# her own"
    assert output(lab, "cpu1", members) == "alan"
