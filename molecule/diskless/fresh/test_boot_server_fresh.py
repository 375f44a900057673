"""Before any boot server is configured."""

from tests.support.playbooks import run_playbook

ROLE = [{"hosts": "boot_server", "gather_facts": False, "roles": ["motley.cluster.boot_server"]}]


def test_check_mode_lists_the_changes_and_makes_none(lab, node):
    run = run_playbook(lab, ROLE, check=True, diff=True)

    assert run.rc == 0, run.errors
    assert "+dhcp-host=02:77:00:00:00:5c,[fd77::92]" in run.text
    assert "boot2: /etc/motley-boot/http.conf" in run.text
    for path in ("/etc/motley-boot", "/var/lib/motley-boot", "/run/motley-boot", "/usr/sbin/nginx"):
        assert not node("boot2").file(path).exists
