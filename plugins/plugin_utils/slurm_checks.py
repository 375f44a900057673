"""Refuse a Slurm configuration that would lose somebody's file, state, node or job."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Mapping
from typing import Any

from ..module_utils.errors import InputError
from ..module_utils.slurm import conf
from ..module_utils.slurm.names import of as names_of
from ..module_utils.slurm.survey import digest
from ..module_utils.values import parse_mapping, parse_names
from . import slurm_membership
from .adoption import base, checks, hardware
from .cluster import Cluster
from .hostlist import compress, expand
from .slurm_config import Config
from .slurm_settings import flags, show

# Jobs do not survive a change of these. The values are Slurm's defaults.
_NEED_AN_EMPTY_CLUSTER = {
    "AuthType": "auth/munge",
    "CredType": "cred/munge",
    "ProctrackType": "proctrack/cgroup",
    "SelectType": "select/cons_tres",
    "SlurmctldPort": "6817",
    "SlurmdPort": "6818",
    "SlurmdSpoolDir": "/var/spool/slurmd",
    "SlurmUser": "root",
    "SwitchType": "switch/none",
}


def require_controller(cluster: Cluster) -> None:
    primary = cluster.layout.controllers[0]
    if primary not in cluster.surveys:
        raise InputError(f"{primary}: the first controller could not be reached. Bring it back.")


def check(
    cluster: Cluster,
    config: Config,
    in_run: Collection[str],
    *,
    overwrite: bool,
    risk_jobs: bool,
    forget: object = None,
) -> list[str]:
    """Raise on what must not happen, and return warnings."""
    primary = cluster.layout.controllers[0]
    now = cluster.surveys[primary]["slurm"]
    _check_hosts(cluster, config, in_run, overwrite)
    _check_state(primary, now["cluster"], config)
    if not config.adopted:
        _check_nodes_kept(cluster, now["cluster"])
    if had := now["cluster"].get("names"):
        checks.refuse_losses(cluster, primary, had, names_of(config.files), forget)
    running = checks.with_origins(cluster, now["cluster"])
    slurm_membership.refuse_strangers(primary, running, config.whole, forget)
    if not risk_jobs:
        _check_jobs(primary, now["cluster"], config)
        _check_gathering(primary, now["cluster"], config)
    warnings = [*config.warnings, *_shared_domains(cluster)]
    unknown = [host for host in cluster.layout.hosts if host not in cluster.records]
    if config.adopted:
        warnings += hardware.miscounted(cluster, config.files)
    elif unknown:
        warnings.append(f"{compress(unknown)}: never reached, so not in slurm.conf yet.")
    served = "enable_configless" in flags(config.settings, "SlurmctldParameters")
    names = config.files if served or config.adopted else ["slurm.conf"]
    if any(now["files"].get(k, {}).get("digest") != digest(config.files[k]) for k in names):
        if primary not in in_run:
            raise InputError(
                f"slurm.conf has to change, and the controller {primary} is not in this run. "
                f"Add it: --limit '{primary},...'."
            )
        left = [host for host in cluster.records if host not in in_run]
        if left and not served:
            warnings.append(f"{compress(left)}: not in this run; the old slurm.conf stays there.")
    return warnings


def _check_hosts(
    cluster: Cluster, config: Config, in_run: Collection[str], overwrite: bool
) -> None:
    primary = cluster.layout.controllers[0]
    newest = conf.version_of(cluster.surveys[primary]["slurm"]["version"])
    foreign: dict[str, list[str]] = {}
    noted = base.note(cluster)
    known = base.known_digests(noted) if config.adopted else {}
    for host in in_run:
        survey, coming = cluster.surveys[host], config.files_of(host)
        for name, file in survey["slurm"]["files"].items():
            if file["ours"] or name not in coming or file.get("digest") in known.get(host, ()):
                continue
            if not config.adopted or file["digest"] != digest(coming[name]):
                foreign.setdefault(name, []).append(host)
        version = conf.version_of(survey["slurm"]["version"])
        if version and newest and version > newest:
            raise InputError(
                f"{host}: Slurm is {show(version)} there and {show(newest)} on {primary}, and no "
                "node may be newer than the controller. Use one distribution or repository."
            )
        has_both = survey["slurm"]["programs"] and survey["munge"]["installed"]
        if not survey["slurm"]["manager"] and not has_both:
            raise InputError(
                f"{host}: munge or Slurm is missing, and Motley installs them only with apt or "
                "dnf. Install both there first."
            )
    if foreign and not overwrite:
        if noted:
            raise InputError(checks.refusal(foreign, config.adopted))
        found = "; ".join(f"{name} on {compress(hosts)}" for name, hosts in foreign.items())
        raise InputError(
            f"Motley did not write {found}. See what would replace it with --check --diff "
            "-e slurm_overwrite_config=true, carry over what you need in slurm_settings, then "
            "run with -e slurm_overwrite_config=true. The old files are kept beside the new. "
            "To keep them as they are, run 'adopt'."
        )


def _check_state(primary: str, now: Mapping[str, Any], config: Config) -> None:
    for key in ("ClusterName", "StateSaveLocation") if now["has_state"] else ():
        old, new = now["settings"][key.lower()], config.settings[key.lower()]
        plain = str.lower if key == "ClusterName" else posixpath.normpath
        if plain(old) != plain(new):
            raise InputError(
                f"{primary}: slurm_settings.{key} is {new!r}, and the cluster's saved state goes "
                f"with {old!r}. Remove the setting; or stop slurmctld, and move the state away "
                f"from {now['settings']['statesavelocation']} yourself."
            )


def _shared_domains(cluster: Cluster) -> list[str]:
    controllers = cluster.layout.controllers
    domains = []
    for host in controllers if len(controllers) > 1 else ():
        what = f"{host}: motley_domains"
        given = parse_mapping(cluster.variables[host].get("motley_domains"), what)
        domains.append({f"{k} {n}" for k, v in given.items() for n in parse_names(v, what) if n})
    shared = sorted(set.intersection(*domains)) if domains else []
    if not shared:
        return []
    return [f"{compress(controllers)}: one fault of {' or '.join(shared)} takes every controller."]


def _check_nodes_kept(cluster: Cluster, now: Mapping[str, Any]) -> None:
    configured = slurm_membership.running(now).gres
    missing = [
        host
        for host in cluster.layout.compute
        if host not in cluster.records and cluster.node_name(host) in configured
    ]
    if missing:
        raise InputError(
            f"{compress(missing)}: in the running slurm.conf, but never reached by Motley, so "
            "the new file would drop them. Include them in the run, or remove them from the "
            "inventory."
        )


def _check_gathering(primary: str, now: Mapping[str, Any], config: Config) -> None:
    """A step keeps the plugin that it began with, and slurmd then hangs on asking for its usage."""
    old, new = (each.get("jobacctgathertype", "") for each in (now["settings"], config.settings))
    gathers = [text not in ("", "jobacct_gather/none") for text in (old, new)]
    if any(gathers) and old != new and now["jobs"] and now["jobs"]["nodes"]:
        raise InputError(
            f"{primary}: JobAcctGatherType would change from {old or 'none'} to {new or 'none'}, "
            "which Slurm allows only while no job runs. Until then, put "
            f"'JobAcctGatherType: {old or 'null'}' in slurm_settings; or accept that the running "
            "jobs' steps may hang, with -e slurm_risk_jobs=true."
        )


def _check_jobs(primary: str, now: Mapping[str, Any], config: Config) -> None:
    jobs = now["jobs"]
    if (jobs and not jobs["count"]) or not now["nodes"]:
        return
    after, kept = slurm_membership.coming(now, config.whole)
    risks = []
    for key, default in _NEED_AN_EMPTY_CLUSTER.items():
        old, new = (keys.get(key.lower(), default) for keys in (now["settings"], config.settings))
        if old != new and (old, new) != ("select/cons_res", "select/cons_tres"):
            risks.append(f"{key} changes from {old} to {new}")
    used = set(jobs["partitions"] if jobs else now["partitions"]) & set(now["partitions"])
    risks += [f"partition {name} goes away" for name in sorted(used - kept)]
    before = slurm_membership.running(now).gres
    busy = {name for text in jobs["nodes"] for name in expand(text)} if jobs else set(before)
    busy &= set(before)
    gone = busy - set(after)
    retyped = [name for name in busy - gone if before[name] and before[name] != after[name]]
    risks += [f"{compress(gone)} goes away"] if gone else []
    risks += [f"the GRES of {compress(retyped)} changes"] if retyped else []
    if risks:
        state = (
            f"Slurm has {jobs['count']} job(s)" if jobs else "Slurm cannot be asked for its jobs"
        )
        raise InputError(
            f"{primary}: {state}, and this change would end some: {'; '.join(risks)}. "
            "Wait until they are done (drain a node that is to go), or accept the loss with "
            "-e slurm_risk_jobs=true."
        )
