"""The power switch of a light node: off ends its processes and cuts its link, and on boots it."""

from __future__ import annotations

from ..files import locked
from ..lab import Lab

# This runs in the node's own PID namespace. tini and its `sleep` hold that, and so must stay.
_END = """
touch /run/lab-off
holder=$(pgrep --oldest --parent 1 --exact sleep)
for pid in $(ps -e -o pid=); do
    case $pid in 1 | "$holder" | $$) ;; *) kill -9 "$pid" 2>/dev/null ;; esac
done
rm -f /run/*.status /run/*.pid /run/munge/*
"""
# The kernel's uptime is the host's, so for this start alone slurmd is told to report a boot.
_BOOT = """
exec </dev/null >/dev/null 2>&1
/usr/sbin/sshd -E /var/log/sshd.log
units=/etc/systemd/system
for file in /etc/default/slurmd /etc/slurm/motley/slurmd.env; do [ -e $file ] && . $file; done
echo "SLURMD_OPTIONS=\\"$SLURMD_OPTIONS -b\\"" >/run/lab-boot.env
mkdir -p $units/slurmd.service.d
printf '[Service]\\nEnvironmentFile=/run/lab-boot.env\\n' >$units/slurmd.service.d/zz-lab.conf
for unit in $(cd $units/multi-user.target.wants; ls -d munge.service slurmd.service motley-*); do
    systemctl start "$unit"
done
rm $units/slurmd.service.d/zz-lab.conf /run/lab-boot.env /run/lab-off
"""


def is_on(lab: Lab, node: str) -> bool:
    return lab.run(node, "test -e /run/lab-off", check=False).returncode != 0


def power(lab: Lab, node: str, on: bool) -> None:
    with locked(lab.state / "nodes" / node):
        if is_on(lab, node) == on:
            return
        if on:
            lab.reconnect(node)
            lab.run(node, _BOOT)
        else:
            lab.disconnect(node)
            lab.run(node, _END)
