"""The agent's files and units on a node."""

from ..netboot import protocol

UNIT = "motley-agent.service"
DAEMONS = ("munge.service", "slurmd.service")
WANTS = "etc/systemd/system/multi-user.target.wants"
MANIFEST = str(protocol.RUNNING.with_name(protocol.MANIFEST))[1:]
NOTE = str(protocol.RUNNING.with_name("note.json"))[1:]
SUDOERS = "etc/sudoers.d/motley-login"
LOGIN_HOME = "var/lib/motley-login"
