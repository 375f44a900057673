"""Set the kernel's knobs now, and leave files that set them at each boot."""

from __future__ import annotations

import os
import re
import resource
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import files, services
from ..command import attempt, run, which
from ..errors import MotleyError
from ..packages.repositories import merged
from ..part import Data
from ..rehearsal import own_file, step
from ..values import MIB

ROOT = Path("/")
DEFAULT_BUFFER = 16 * MIB
# In each, the last number is the ceiling.
BUFFERS = ("net/core/rmem_max", "net/core/wmem_max", "net/ipv4/tcp_rmem", "net/ipv4/tcp_wmem")
_GOVERNORS = "sys/devices/system/cpu/cpufreq/policy*/scaling_governor"
_TRANSPARENT = "sys/kernel/mm/transparent_hugepage/enabled"
_PAGES = "sys/kernel/mm/hugepages"
_UNIT = "motley-tuning.service"
_UNLIMITED = (resource.RLIM_INFINITY, resource.RLIM_INFINITY)
# A file in sysctl.d could not tell that the site has a larger value.
_AT_LEAST = """\
at_least() {
    now=$(cat "$1") || return
    last=${now##*[!0-9]}
    [ "$last" -ge "$2" ] || echo "${now%"$last"}$2" > "$1"
}
"""
_SERVICE = """\
[Unit]
Description=Socket buffers, huge pages and CPU governor for jobs
After=systemd-sysctl.service tuned.service cpupower.service cpufrequtils.service
Before=slurmd.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh /etc/motley/tuning.sh

[Install]
WantedBy=multi-user.target
"""

_Writes = dict[Path, tuple[str, str]]  # What each knob holds, and what it is to hold.


def converge(wanted: Data, check_mode: bool) -> dict[str, Any]:
    if not os.access(ROOT / "proc/sys/vm/swappiness", os.W_OK):
        return _in_container(wanted)
    warnings: list[str] = []
    pages = _pages(wanted)
    writes = {**_buffers(wanted), **_sysctls(wanted, warnings), **_modes(wanted, warnings)}
    # The kernel goes first, so that a value which it rejects is never kept for the next boot.
    results = [_write(path, *values, check_mode) for path, values in writes.items()]
    results += [_reserve(size, count, check_mode) for size, count in pages.items()]
    results += [_keep(wanted, check_mode), _unlock_slurmd(wanted, check_mode)]
    return merged(*results, {"warnings": warnings})


def _in_container(wanted: Data) -> dict[str, Any]:
    """Write no limits either: some builds of PAM refuse a login whose limit they cannot raise."""
    asked = any(wanted[key] for key in ("governor", "transparent", "pages", "sysctls"))
    if asked or wanted["buffers"] not in (0, DEFAULT_BUFFER):
        raise MotleyError(
            "/proc/sys is read-only, so the tuning variables cannot take effect. Run with "
            "'become'; in a container, tune its host and unset them here."
        )
    return {}


def _read(path: Path) -> str | None:
    try:
        return " ".join(path.read_text().split())
    except OSError:
        return None


def _buffers(wanted: Data) -> _Writes:
    writes = {}
    for key in _buffer_keys(wanted):
        path = ROOT / "proc/sys" / key
        if (now := _read(path)) and int(now.split()[-1]) < wanted["buffers"]:
            writes[path] = (now, " ".join([*now.split()[:-1], str(wanted["buffers"])]))
    return writes


def _buffer_keys(wanted: Data) -> list[str]:
    keys = [key for key in BUFFERS if wanted["buffers"] and key not in wanted["sysctls"]]
    return [key for key in keys if os.access(ROOT / "proc/sys" / key, os.W_OK)]


def _sysctls(wanted: Data, warnings: list[str]) -> _Writes:
    writes = {}
    for key, value in wanted["sysctls"].items():
        path = ROOT / "proc/sys" / key
        now = _read(path)
        if re.match(r"net/\w+/(conf|neigh)/", key) and not path.parent.is_dir():
            warnings.append(f"tuning_sysctls: {key} takes effect when that interface appears.")
        elif now is None or not os.access(path, os.W_OK):
            raise MotleyError(
                f"tuning_sysctls names {key.replace('/', '.')}, which this kernel has no setting "
                "for. Correct it, or load the module that brings it."
            )
        elif now != value:
            writes[path] = (now, value)
    return writes


def _modes(wanted: Data, warnings: list[str]) -> _Writes:
    writes = {}
    if governor := wanted["governor"]:
        # The policy of an offline CPU cannot be read.
        policies = {path: now for path in sorted(ROOT.glob(_GOVERNORS)) if (now := _read(path))}
        if not policies:
            warnings.append(
                "tuning_cpu_governor has no effect: the firmware or the hypervisor sets the "
                "CPUs' frequency."
            )
        for path, now in policies.items():
            offered = _read(path.with_name("scaling_available_governors")) or ""
            if governor not in offered.split():
                raise MotleyError(
                    f"tuning_cpu_governor is {governor!r}. Write one that the CPUs offer: "
                    f"{offered}."
                )
            if now != governor:
                writes[path] = (now, governor)
    if mode := wanted["transparent"]:
        chosen = re.search(r"\[(\w+)\]", _read(ROOT / _TRANSPARENT) or "")
        if not chosen:
            raise MotleyError("This kernel cannot do tuning_transparent_huge_pages. Unset it.")
        if chosen[1] != mode:
            writes[ROOT / _TRANSPARENT] = (chosen[1], mode)
    return writes


def _write(path: Path, before: str, after: str, check_mode: bool) -> dict[str, Any]:
    if not check_mode:
        try:
            path.write_text(f"{after}\n")
        except OSError as error:
            raise MotleyError(
                f"The kernel rejects {after!r} for {path}: {error.strerror}. Correct the value."
            ) from None
        now = _read(path) or ""
        if now != after and f"[{after}]" not in now:
            with suppress(OSError):
                path.write_text(f"{before}\n")
            raise MotleyError(f"The kernel turns {after!r} into {now!r} in {path}. Write that.")
    return step(str(path), before, after)


def _pages(wanted: Data) -> dict[int, int]:
    """Return the counts, the largest pages first: they are the hardest to find room for."""
    pages = {int(size): count for size, count in wanted["pages"].items()}
    if not pages:
        return {}
    offered = sorted(int(path.name[10:-2]) for path in (ROOT / _PAGES).glob("hugepages-*kB"))
    if unknown := sorted(set(pages) - set(offered)):
        raise MotleyError(
            f"tuning_huge_pages has pages of {unknown[0]} KiB. Write a size that this host "
            f"offers: {', '.join(f'{size}KiB' for size in offered) or 'none'}."
        )
    total = sum(size * count for size, count in pages.items())
    memory = int((_read(ROOT / "proc/meminfo") or "").partition("MemTotal:")[2].split()[0])
    if total > 0.9 * memory:
        raise MotleyError(
            f"tuning_huge_pages asks for {total // 1024} MiB of this host's {memory // 1024}. "
            "Leave a tenth for the system."
        )
    return dict(sorted(pages.items(), reverse=True))


def _reserve(size: int, count: int, check_mode: bool) -> dict[str, Any]:
    path = ROOT / _PAGES / f"hugepages-{size}kB/nr_hugepages"

    def reserved() -> int:
        # Pages that were given up while in use still count, as surplus.
        return int(_read(path) or 0) - int(_read(path.with_name("surplus_hugepages")) or 0)

    before = reserved()
    if before == count:
        return {}
    if check_mode:
        return step(str(path), before, count)
    path.write_text(f"{count}\n")
    after = reserved()
    short = (
        f"Only {after} of {count} huge pages of {size} KiB could be reserved, since memory is in "
        "use or fragmented. The next boot reserves them before any job starts."
    )
    result = step(str(path), before, after) if after != before else {}
    return {**result, "warnings": [short] if after < count else []}


def boot_script(wanted: Data) -> str:
    floor = wanted["buffers"]
    lines = [f"at_least {ROOT / 'proc/sys' / key} {floor}" for key in _buffer_keys(wanted)]
    for size, count in _pages(wanted).items():
        lines.append(f"echo {count} > {ROOT / _PAGES}/hugepages-{size}kB/nr_hugepages")
    if wanted["transparent"]:
        lines.append(f"echo {wanted['transparent']} > {ROOT / _TRANSPARENT}")
    if wanted["governor"]:
        write = f'[ ! -e "$each" ] || echo {wanted["governor"]} > "$each"'
        lines.append(f"for each in {ROOT / _GOVERNORS}; do {write}; done")
    return _AT_LEAST + "".join(f"{line}\n" for line in lines) if lines else ""


def _keep(wanted: Data, check_mode: bool) -> dict[str, Any]:
    script = boot_script(wanted)
    slurmd = wanted["memlock"] and (wanted["compute"] or which("slurmd"))
    # On Debian, * does not cover root.
    limits = "* - memlock unlimited\nroot - memlock unlimited\n"
    texts = {
        "motley/tuning.sh": script,
        f"systemd/system/{_UNIT}": _SERVICE if script else "",
        # After 99-sysctl.conf, which is /etc/sysctl.conf.
        "sysctl.d/99-zz-motley.conf": "".join(
            f"{key} = {value}\n" for key, value in sorted(wanted["sysctls"].items())
        ),
        "security/limits.d/50-motley-memlock.conf": limits if wanted["memlock"] else "",
        "systemd/system/slurmd.service.d/motley-memlock.conf": (
            "[Service]\nLimitMEMLOCK=infinity\n" if slurmd else ""
        ),
    }
    if not script and not check_mode and (ROOT / "etc/systemd/system" / _UNIT).exists():
        run(["systemctl", "disable", _UNIT])
    result = files.sync([own_file(ROOT / "etc" / k, text) for k, text in texts.items()], check_mode)
    if not check_mode and any("/systemd/" in name for name in result["changed_files"]):
        run(["systemctl", "daemon-reload"])
    return merged(result, {"changed": bool(script) and services.enable(_UNIT, check_mode)})


def _unlock_slurmd(wanted: Data, check_mode: bool) -> dict[str, Any]:
    """Jobs inherit the running slurmd's limit, which the unit's would reach only at a restart."""
    if not wanted["memlock"] or not which("slurmd"):
        return {}
    shown = attempt(["systemctl", "show", "-p", "MainPID", "slurmd"]).out
    pid = re.search(r"MainPID=([1-9]\d*)", shown)
    with suppress(ProcessLookupError):
        if pid and (now := resource.prlimit(int(pid[1]), resource.RLIMIT_MEMLOCK)) != _UNLIMITED:
            if not check_mode:
                resource.prlimit(int(pid[1]), resource.RLIMIT_MEMLOCK, _UNLIMITED)
            return step("slurmd's locked memory", now[0], "unlimited")
    return {}
