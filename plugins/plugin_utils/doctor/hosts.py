"""Hosts that do not answer, their mounts and disks, and their reboots."""

from __future__ import annotations

import re
import shlex
import time
from collections.abc import Iterator

from ...module_utils.part import Data
from ...module_utils.values import format_size
from . import fixes
from .case import Case
from .findings import ERROR, Finding, Gap, Result

_ROOM = "room in "
_TELLING = re.compile(
    r"Power Supply|Power Unit|Watchdog|Processor|Memory|Temperature|Voltage|Critical Interrupt"
    r"|OS (Critical )?Stop|Button"
)
_BMC_ERROR_SECONDS = 86400  # Its clock is often in local time.
SLURMS_REASON = "Node unexpectedly rebooted"


def silence(case: Case) -> Iterator[Result]:
    for host, why in case.silent.items():
        if (case.state(host) or {}).get("asleep"):
            yield Gap(host, "anything on it, since power saving has it asleep")
            continue
        yield Finding(
            "unreachable",
            host,
            why,
            "It is off or cut off, or SSH, sudo or Python fails there. Nothing on it was checked.",
            [
                fixes.by_hand("Look at its console, or correct its ansible_* variables."),
                fixes.again(),
            ],
        )
    for host, visit in case.visits.items():
        for probe, why in visit.failed.items():
            yield Gap(host, f"{probe}: {why}")
            if not visit.found.get("mounts"):  # Whatever touches a hung mount hangs too.
                yield Finding(
                    "probe",
                    host,
                    f"{probe}: {why}",
                    "Something that it reads or runs is stuck or damaged, or the host is too busy.",
                    [
                        fixes.by_hand(
                            "Mend what the evidence names; 'ps axf' shows what is stuck."
                        ),
                        fixes.again(),
                    ],
                )
        if "bus" in visit.failed:
            yield Gap(host, "its hardware, drivers and roles, which need the bus")
        for part in visit.found.get("bus", {}).get("unknown", []):
            yield Gap(host, f"{part}, which sysfs does not show")


def mounts(case: Case) -> Iterator[Result]:
    for host, broken in case.having("mounts").items():
        for mount in broken:
            path = mount["path"]
            steps = [fixes.run("umount", "--force", "--lazy", "--no-canonicalize", path)]
            steps += [fixes.run("mount", path)] if mount["in_fstab"] else []
            if mount["source"].startswith("/dev/"):
                disk = fixes.by_hand("Check the disk and the way to it, and reboot the host.")
                steps = fixes.while_held(host in case.compute, "hung-mount", disk)
            yield Finding(
                "hung-mount",
                host,
                f"{path} ({mount['kind']} from {mount['source']}): {mount['why']}",
                "Its server or disk is down or cut off. Bring that back first: a mount that only "
                "hangs then goes on by itself, while a forced unmount loses unwritten data.",
                steps,
            )


def disks(case: Case) -> Iterator[Result]:
    for host, visit in case.visits.items():
        full: dict[str, list[Data]] = {}
        for probe, found in visit.found.items():
            if probe.startswith(_ROOM) and found:
                full.setdefault(found["mount"], []).append(found)
        for mount, directories in full.items():
            yield _full(case, host, mount, directories)


def _full(case: Case, host: str, mount: str, directories: list[Data]) -> Finding:
    first = directories[0]
    where = ", ".join(each["path"] for each in directories)
    severity = ERROR if {each["path"] for each in directories} <= {"/tmp", "/var/log"} else None
    if first["lacks"] == "writing":
        cause = "Linux does that to a file system after an error of its disk."
        check = fixes.by_hand("Check the disk, and reboot the host for its fsck.")
        fix = fixes.while_held(host in case.compute, "spool-full", check)
        return Finding("spool-full", host, f"{where}: {mount} is read-only", cause, fix, severity)
    left = f"{first['inodes']} inodes"
    if first["lacks"] == "space":
        left = f"{first['free'] // 1024} KiB of {format_size(first['size'])}"
    sizes = {path: size for each in directories for path, size in each["largest"]}
    said = [f"{where}: {mount} has {left} free"]
    said += [f"{path} takes {format_size(size)}" for path, size in sizes.items()]
    cause = "Jobs cannot start, and state is not saved."
    # A daemon keeps its log open, so removing that would free nothing.
    steps = [
        fixes.run(*(("truncate", "--size=0") if _is_log(path) else ("rm", "-f")), "--", path)
        for path in sizes
    ]
    if steps:
        cause += " See first that nobody needs the files named."
    else:
        unit = "--inodes " * (first["lacks"] == "inodes")
        listing = f"du -x {unit}--max-depth=3 {shlex.quote(mount)} | sort -n | tail"
        steps = [fixes.Step(fixes.EACH, listing), fixes.by_hand("Remove what can go of those.")]
    return Finding("spool-full", host, "; ".join(said), cause, steps, severity)


def _is_log(path: str) -> bool:
    return path.startswith("/var/log/") or path.endswith(".log")


def reboots(case: Case) -> Iterator[Result]:
    """Slurm calls every reboot unexpected that it did not order, so the host's own word wins."""
    for host, boot in case.having("boot").items():
        slurms = (case.state(host) or {}).get("reason", "").startswith(SLURMS_REASON)
        if boot.get("problem"):
            yield Finding(
                "tool",
                host,
                f"ipmitool {boot['problem']}.",
                "The BMC is stuck, so its event log was not read. Resetting it leaves the host up.",
                [fixes.run("ipmitool", "mc", "reset", "cold")],
            )
        if boot["orderly"] or not (boot["recent"] or slurms):
            continue
        if boot["orderly"] is None and not slurms:
            yield Gap(host, "how its last boot ended, which neither wtmp nor the journal tells")
            continue
        telling = [
            f"{each['sensor']}: {each['event']}"
            for each in boot.get("events") or []
            if _TELLING.match(each["sensor"])
            and "Presence" not in each["event"]
            and abs((each["time"] or 0) - boot["time"]) < _BMC_ERROR_SECONDS
        ][-5:]
        said = [f"up since {time.strftime('%Y-%m-%d %H:%M UTC', time.gmtime(boot['time']))}"]
        said.append(boot["proof"] if boot["orderly"] is False else f"Slurm says: {SLURMS_REASON}")
        if boot.get("events") is None:
            said.append("the BMC's event log was not read")
        else:
            said.append(f"the BMC logged {' | '.join(telling) or 'no fault about then'}")
        if telling:
            cause = "It was not shut down, and the BMC's entries point to why."
            fix = fixes.while_held(
                host in case.compute, "reboot", fixes.by_hand("Mend the part that the BMC names.")
            )
        else:
            cause = "It crashed, was reset or lost power. Its last messages may say which."
            fix = [fixes.run("journalctl", "--boot=-1", "--lines=100", "--no-pager")]
            fix += fixes.while_held(host in case.compute, "reboot")
        yield Finding("reboot", host, "; ".join(said), cause, fix)
