"""What apt and dpkg know and do."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .. import services, storage
from ..command import attempt, run, which
from ..errors import MotleyError
from .package import Change, Package
from .site import redacted
from .versions import upstream

PREFERENCES = Path("/etc/apt/preferences.d")
# needrestart must not restart services under running jobs.
_QUIET = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_MODE": "l"}
_INSTALL = (
    "apt-get",
    "install",
    "--yes",
    "--quiet",
    "--no-install-recommends",
    "--allow-downgrades",
    "--allow-change-held-packages",
    "--option=DPkg::Lock::Timeout=600",
    "--option=DPkg::Options::=--force-confold",
)
# Slurm's packages start daemons that have no slurm.conf yet; a slurmd then waits for a controller
# in DNS, and apt with it. The policy holds only under this variable, so a leftover does no harm.
POLICY = Path("/usr/sbin/policy-rc.d")
_NEED_CONFIGURATION = ("slurmctld", "slurmd", "slurmdbd")
_ALSO_UNSTARTED: list[str] = []
_POLICY_SCRIPT = """\
#!/bin/sh
# Written by Motley for one install: start none of the services in MOTLEY_UNSTARTED.
for word in "$@"; do
    case " $MOTLEY_UNSTARTED " in *" ${word%.service} "*) exit 101 ;; esac
done
"""


def is_here() -> bool:
    return bool(which("apt-get") and which("dpkg-query"))


def installed() -> dict[str, Package]:
    if not is_here():
        return {}
    fields = r"${Package}\t${Version}\t${source:Package}\t${db:Status-Abbrev}\n"
    rows = (line.split("\t") for line in run(["dpkg-query", "-W", "-f", fields]).splitlines())
    return {
        name: Package(version, source, status[0] == "h", status[1] == "i")
        for name, version, source, status in rows
        if status[1] not in "nc"
    }


def available(names: Collection[str]) -> dict[str, list[str]]:
    """Return the versions that the repositories offer, newest first."""
    versions: dict[str, list[str]] = {name: [] for name in names}
    listing = attempt(["apt-cache", "madison", *names]).out if names else ""
    for name, version in re.findall(r"^ *(\S+) \| *(\S+) \|.* Packages$", listing, re.M):
        if name in versions and version not in versions[name]:
            versions[name].append(version)
    return versions


def candidate(name: str) -> str | None:
    """Return the version that a plain install would take."""
    found = re.search(r"Candidate: (\d\S*)", attempt(["apt-cache", "policy", name]).out)
    return found[1] if found else None


def names_from(prefix: str) -> list[str]:
    return run(["apt-cache", "pkgnames", prefix]).split()


def source_of(name: str, version: str) -> str:
    found = re.search(r"^Source: (\S+)", run(["apt-cache", "show", f"{name}={version}"]), re.M)
    return found[1] if found else name


def contents(exact: Mapping[str, str]) -> str:
    """List the files that these versions would install."""
    with tempfile.TemporaryDirectory() as folder:
        words = [f"{name}={version}" for name, version in exact.items()]
        output = attempt(["env", "-C", folder, "apt-get", "download", *words], timeout=900)
        if output.code:
            raise MotleyError(f"apt cannot fetch {' '.join(words)}: {redacted(output.complaint)}.")
        return "".join(run(["dpkg-deb", "--contents", str(deb)]) for deb in Path(folder).iterdir())


def refresh() -> list[str]:
    """Update the package lists. A failure is only a warning: the old lists may do."""
    output = attempt(["apt-get", "update", "--quiet"], env=_QUIET, timeout=900)
    # It succeeds even where a source is out of reach, or fails its signature check a second time.
    faults = re.findall(
        r"^[EW]: ((?:Failed to fetch|GPG error|An error|OpenPGP).*)", output.err, re.M
    )
    said = " | ".join(faults[:3]) or (output.complaint if output.code else "")
    return [f"'apt-get update' failed: {redacted(said)}"] if said else []


def pins(exact: Mapping[str, str], related: Collection[str], have: Mapping[str, Package]) -> str:
    """Pins make apt choose a version, also for dependencies and also downwards."""
    stanzas = []
    for name, version in sorted(exact.items()):
        here = name in have and have[name].version == version
        source = have[name].source if here else source_of(name, version)
        stanzas.append((f"{name} src:{source}", version))
    if related:
        for version in sorted({upstream(version) for version in exact.values()}):
            stanzas.append((" ".join(related), f"{version}-*"))
    return "\n".join(
        f"Explanation: Written by Motley.\nPackage: {packages}\nPin: version {version}\n"
        "Pin-Priority: 1001\n"
        for packages, version in stanzas
    )


def write_pins(name: str | None, text: str, check_mode: bool) -> bool:
    path = PREFERENCES / f"motley-{name}"
    if name is None or (storage.read(path) or "") == text:
        return False
    if not check_mode:
        if text:
            storage.write(path, text)
        else:
            path.unlink()
    return True


def removals(change: Change, pins: str) -> list[str]:
    """Try an install on paper, under these pins, and return what it would remove."""
    with tempfile.NamedTemporaryFile("w", suffix=".pref") as trial:
        # The first pin that fits a package counts, and this file is read first.
        trial.write(f"{pins}\n{storage.read(PREFERENCES.with_suffix('')) or ''}")
        trial.flush()
        option = f"--option=Dir::Etc::Preferences={trial.name}"
        output = attempt([*_INSTALL, "--simulate", option, *change.words], env=_QUIET)
    if output.code:
        raise MotleyError(
            f"apt cannot install {change}: {redacted(output.complaint)}. "
            "Check this host's repositories and the versions asked for."
        )
    return re.findall(r"^Remv ([^\s:]+)", output.out, re.M)


def has_foreign_policy() -> bool:
    return os.path.lexists(POLICY) and storage.read(POLICY) != _POLICY_SCRIPT


@contextmanager
def unstarted(service: str) -> Iterator[None]:
    """Keep an install from starting one more service, which the caller will configure first."""
    _ALSO_UNSTARTED.append(service)
    try:
        yield
    finally:
        _ALSO_UNSTARTED.remove(service)


@contextmanager
def _unconfigured_daemons_kept_down() -> Iterator[dict[str, str]]:
    """Yield the environment for dpkg. A policy of the site's own stays in force."""
    down = [name for name in _NEED_CONFIGURATION if not services.is_active(name)]
    down += _ALSO_UNSTARTED
    ours = not has_foreign_policy()
    if ours:
        storage.write(POLICY, _POLICY_SCRIPT, 0o755)
    try:
        yield {**_QUIET, "MOTLEY_UNSTARTED": " ".join(down)}
    finally:
        if ours:
            POLICY.unlink(missing_ok=True)


def finish_interrupted() -> None:
    # What cannot be configured may be just what the next install replaces.
    with _unconfigured_daemons_kept_down() as env:
        attempt(["dpkg", "--configure", "--pending", "--force-confold"], env=env, timeout=None)


def install(change: Change) -> None:
    with _unconfigured_daemons_kept_down() as env:
        output = attempt([*_INSTALL, *change.words], env=env, timeout=None)
    if output.code:
        raise MotleyError(f"apt failed to install {change}: {redacted(output.complaint)}")


def mark(verb: str, names: Collection[str]) -> None:
    if names:
        run(["apt-mark", verb, *sorted(names)])
