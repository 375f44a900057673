"""The role identity against a Samba domain controller. The tests build on each other."""

import base64
from pathlib import Path

import pytest

from tests.support.labs import output, running_lab, snapshot
from tests.support.playbooks import run_playbook

PACKAGES = ["samba-ad-dc samba-ad-provision", "sssd-ad adcli sssd-tools libnss-sss libpam-sss"]
PLAY = [{"hosts": "all", "gather_facts": False, "roles": ["motley.cluster.identity"]}]
DOMAIN = {"ad_domain": "LAB.TEST", "probe_user": "ada", "admin_group": "domain admins"}
JOIN = {"ad_join_user": "Administrator", "ad_join_password": 'it\'s a "Lab" #pass 1'}
USE_ITS_DNS = """
echo nameserver 10.77.0.200 >/etc/resolv.conf
sed -i 's/^hosts:.*/& dns/' /etc/nsswitch.conf
sed -i /outside/d /etc/hosts
"""


@pytest.fixture(scope="module")
def lab():
    with running_lab("domain", ["ctl", "cpu1", "outside"], packages=PACKAGES) as lab:
        lab.run("outside", (Path(__file__).parents[1] / "files/domain.sh").read_text())
        for name in ("ctl", "cpu1"):
            lab.run(name, USE_ITS_DNS)
        yield lab


def role(lab, limit=None, check=False, **variables):
    named = {f"identity_{key}": value for key, value in {**DOMAIN, **variables}.items()}
    run = run_playbook(lab, PLAY, extravars=named, limit=limit, check=check, diff=True, verbosity=3)
    assert not run.reveals("#pass")
    return run


def test_check_mode_and_a_host_with_no_way_in_change_nothing(lab):
    before = snapshot(lab)
    assert "+ad_domain = lab.test" in role(lab, "ctl", check=True, **JOIN).stdout
    assert "Set identity_ad_join_user" in role(lab, "ctl").errors
    assert snapshot(lab) == before


def test_a_wrong_password_joins_nothing(lab):
    run = role(lab, "ctl", **{**JOIN, "ad_join_password": "another #pass"})
    assert "lab.test does not accept this host" in run.errors
    assert output(lab, "ctl", "find /etc -name krb5.keytab") == ""


def test_hosts_join_once_and_agree_on_a_user(lab):
    assert role(lab, **JOIN).rc == 0
    assert output(lab, "ctl", "id ada") == output(lab, "cpu1", "id ada")
    log_in = "runuser -u daemon -- su --login ada --command pwd"
    assert lab.run("cpu1", log_in, input="Analytical-Engine-1\n").stdout.split()[-1] == "/home/ada"
    again = role(lab)
    assert (again.rc, again.changed) == (0, [])


def test_a_group_of_the_domain_has_the_sudo_rule(lab):
    assert "(ALL : ALL) ALL" in output(lab, "ctl", "sudo -lU administrator")
    assert "not allowed" in output(lab, "ctl", "sudo -lU ada; true")


def test_a_keytab_does_instead_of_joining(lab, tmp_path):
    keytab = output(lab, "cpu1", "base64 -w0 /etc/krb5.keytab && rm /etc/krb5.keytab")
    (tmp_path / "keytab").write_bytes(base64.b64decode(keytab))
    run = role(lab, "cpu1", ad_keytab_file=str(tmp_path / "keytab"), ad_servers="outside.lab.test")
    assert (run.rc, run.reveals(keytab)) == (0, False)


def test_settings_that_would_renumber_the_users_are_taken_back(lab):
    before = output(lab, "cpu1", "id ada")
    run = role(lab, "cpu1", sssd_settings={"ldap_idmap_range_min": 400000})
    assert "The previous /etc/sssd/sssd.conf is back" in run.errors
    assert output(lab, "cpu1", "id ada") == before


def test_a_listed_user_must_not_hide_one_of_the_domain(lab):
    run = role(lab, "ctl", users={"ada": 3001})
    assert "user ada has uid 3001 in the inventory" in run.errors
