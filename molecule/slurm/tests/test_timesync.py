"""chrony and linuxptp. A light node cannot set the clock, so they only measure and serve it."""

import re

import pytest

from tests.support.labs import output
from tests.support.playbooks import run_playbook

CONF = "/etc/chrony/chrony.conf"
# An NTP server whose time is five seconds ahead, and a PTP grandmaster with the true one.
SOURCES = r"""
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
DEBIAN_FRONTEND=noninteractive apt-get install -qq chrony linuxptp </dev/null
rm /usr/sbin/policy-rc.d
exec </dev/null >/tmp/sources.log 2>&1
FAKETIME=+5 LD_PRELOAD=$(echo /usr/lib/*/faketime/libfaketime.so.1) \
    chronyd -x -u root 'local stratum 5' 'allow 10.77.0.0/24' 'pidfile /tmp/chronyd.pid'
ptp4l -S -i eth0 --free_running=1 --domainNumber=7 --priority1=1 &
echo $! >/tmp/ptp4l.pid
"""


def role(lab, hosts="cpu1", **variables):
    play = {"hosts": hosts, "gather_facts": False, "roles": ["motley.cluster.timesync"]}
    return run_playbook(lab, [play], extravars={f"timesync_{k}": v for k, v in variables.items()})


def measured(run):
    (found,) = (each["res"] for each in run.results() if "offset" in each["res"])
    return found["source"], found["offset"]


@pytest.fixture(scope="module")
def sources(lab):
    before = output(lab, "cpu1", f"cat {CONF}")
    lab.run("outside", 'bash -ec "$(cat)"', input=SOURCES)
    yield
    lab.run("outside", "kill $(cat /tmp/chronyd.pid /tmp/ptp4l.pid)")
    assert measured(role(lab))[0] == "10.77.0.11"
    assert output(lab, "cpu1", f"cat {CONF}") == before
    assert output(lab, "cpu1", "pgrep -x ptp4l; find /etc -name 'motley-ptp4l*'") == ""


def test_every_host_follows_the_first_controller(lab, node):
    for name in set(lab.nodes) - {"ctl", "outside"}:
        assert "^,*,10.77.0.11," in node(name).check_output("chronyc -c sources")


def test_a_line_that_chronyd_rejects_leaves_the_working_file(lab):
    look = f"cat {CONF}; pgrep -x chronyd"
    before = output(lab, "cpu1", look)
    assert "no file was replaced" in role(lab, extra_lines=["maxslewrat 100"]).errors
    assert output(lab, "cpu1", look) == before


@pytest.mark.usefixtures("sources")
def test_an_offset_above_the_limit_fails_the_host(lab):
    errors = role(lab, servers="outside", wait="20s").errors
    said = re.search(r"is (\S+) s behind 10.77.0.200, and timesync_max_offset is 100 ms", errors)
    assert float(said[1]) == pytest.approx(5, abs=0.3)

    run = role(lab, servers="outside", max_offset="6s")
    assert (run.rc, run.changed) == (0, [])
    assert measured(run) == ("10.77.0.200", pytest.approx(-5, abs=0.3))


@pytest.mark.usefixtures("sources")
def test_ptp_counts_only_with_a_grandmaster_in_its_domain(lab):
    assert "No PTP grandmaster is heard" in role(lab, ptp_interface="eth0", wait="15s").errors
    run = role(lab, ptp_interface="eth0", ptp_settings={"domainNumber": 7}, wait="2m")
    assert measured(run) == ("PTP", pytest.approx(0, abs=0.1))
