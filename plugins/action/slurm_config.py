"""Check that Slurm's configuration may change, and write its files from the ledger."""

from __future__ import annotations

from typing import Any

from ..action_utils import adopted, careful, fabric
from ..action_utils.cluster import ClusterAction
from ..module_utils.ledger import refuse_if_locked
from ..plugin_utils import (
    holds,
    joining,
    recovery,
    reports,
    revocation,
    slurm_checks,
    slurm_config,
    slurm_files,
    slurm_membership,
    slurm_scripts,
)


class ActionModule(ClusterAction):
    def work(self, args: dict[str, Any]) -> dict[str, Any]:
        cluster = self.cluster(accepting=True)
        refuse_if_locked(cluster.lock)
        slurm_checks.require_controller(cluster)
        options = self.settings(slurm_config.SETTINGS)
        if options["slurm_configless"] in (None, ""):
            # A node that was off, or that starts from an image, must get today's files.
            forgetful = cluster.layout.diskless
            options["slurm_configless"] = bool(forgetful) and not options["slurm_adopted_files"]
        options["fabric"] = fabric.scan(self, options)
        config = adopted.render(self, cluster, options)
        in_run = [host for host in self.batch if host in cluster.surveys]
        overwrite, risk_jobs = (
            self.flag(name) for name in ("slurm_overwrite_config", "slurm_risk_jobs")
        )
        if not args.get("render"):
            warnings = slurm_checks.check(
                cluster,
                config,
                set(in_run),
                overwrite=overwrite,
                risk_jobs=risk_jobs,
                forget=self.setting("slurm_forget"),
            )
            self.warn(warnings + reports.hardware_changes(cluster))
            return {}
        compute = set(cluster.compute)
        names = {host: cluster.node_name(host) for host in in_run if host in compute}
        faulty = [host for host in names if host in cluster.faults]
        found = [cluster.surveys[host]["slurm"] for host in in_run]
        primary = cluster.surveys[cluster.layout.controllers[0]]["slurm"]
        running = "slurmctld" in primary["running"]
        staying = slurm_membership.coming(primary["cluster"], config.whole).gres
        leaving = slurm_membership.running(primary["cluster"]).gres.keys() - staying.keys()
        present = [path for each in found for path in each["scripts"]]
        scripts = slurm_scripts.entries(options, present, config.adopted, config.hooks)
        conf_server = slurm_config.conf_server(cluster, config, options)
        adopted.remember(self, cluster, config)
        return {
            **slurm_files.variants(config, self.variable("slurm_config_dir"), found, in_run),
            "files": config.files,
            "entries": slurm_files.entries(config, self.variable("slurm_config_dir"), found),
            "scripts": scripts,
            "directories": slurm_files.directories(config),
            "guard": recovery.guard_entry(cluster, config.settings["statesavelocation"]),
            "conf_server": conf_server,
            "careful": careful.slurm(self, cluster, config, scripts, conf_server),
            "running": running,
            "leaving": dict.fromkeys(leaving if running and not risk_jobs else (), "it is leaving"),
            "uid": slurm_config.account(cluster, config),
            **joining.for_site(cluster, in_run, staying, self.check_mode),
            "faulty": faulty + [host for host in names if holds.why(cluster, host) == holds.REPAIR],
            "drain": {names[host]: "; ".join(cluster.faults[host]) for host in faulty},
            "resume": [
                name
                for host, name in names.items()
                if host not in cluster.faults and not revocation.runs(cluster, host)
            ],
            "renamed": {host: name for host, name in names.items() if name != host},
            "fence": cluster.fence,
        }
