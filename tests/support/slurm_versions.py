"""Labs whose nodes are offered two versions of Slurm, and ways to look at what they run."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tests.lab import Lab, archive
from tests.support.labs import output, running_lab
from tests.support.playbooks import Run, run_playbook

OLD, NEW = "24.11", "26.05"
RELEASES = {
    "summer": {"slurm": {"version": "22.05"}},
    "autumn": {"slurm": {"version": OLD}},
    "winter": {"previous": "autumn", "slurm": {"version": NEW}},
}
_VARIABLES = {
    "motley_releases": RELEASES,
    # A light node shares the host's memory and disk.
    "slurmdbd_mariadb_settings": {"innodb_buffer_pool_size": "128M", "innodb_log_file_size": "32M"},
    "slurm_accounts_tree": {"research": {}},
    "slurm_accounts_users": {"root": "research"},
}
# The first word keeps systemd out. Without the last, a newer hwloc would remove PMIx's library.
_SLURM = "systemd-standalone-sysusers slurmctld slurmd slurmdbd munge libhwloc-plugins"


@contextmanager
def lab_with(
    name: str,
    nodes: Sequence[str],
    suites: tuple[str, str],
    groups: Mapping[str, Sequence[str]] | None = None,
    settings: Mapping[str, str] | None = None,
) -> Iterator[Lab]:
    """Nodes run the first suite. Left to itself, their apt would take Slurm from the second."""
    later = archive.repository(suites[1], [_SLURM])
    with running_lab(name, nodes, suites[0], ["slurmdbd", "mariadb-server"]) as lab:
        shutil.copytree(later, lab.state / "shared/later", copy_function=_link)
        source = "deb [trusted=yes] file:/srv/shared/later ./"
        for node in nodes:
            lab.run(node, f"echo '{source}' >/etc/apt/sources.list.d/later.list; apt-get update")
        members = {
            group: {"hosts": dict.fromkeys(hosts)} for group, hosts in (groups or {}).items()
        }
        path = lab.inventory / "hosts.yml"
        keys = "".join(f"      {key}: {value}\n" for key, value in (settings or {}).items())
        path.write_text(path.read_text().replace("slurm_settings:\n", f"slurm_settings:\n{keys}"))
        more = {"all": {"vars": _VARIABLES, "children": members}}
        (lab.inventory / "more.json").write_text(json.dumps(more))
        yield lab


def _link(source: str, dest: str) -> None:
    try:
        os.link(source, dest)
    except OSError:
        shutil.copy(source, dest)


def variables(release: str, **given: Any) -> dict[str, Any]:
    """Name Motley's variables without their `motley_`."""
    return {f"motley_{name}": value for name, value in {"release": release, **given}.items()}


def play(lab: Lab, name: str, release: str, options: Any = None, **given: Any) -> Run:
    return run_playbook(lab, name, extravars=variables(release, **given), **options or {})


def installed(lab: Lab, node: str) -> set[str]:
    """Return the releases of all of a node's Slurm packages."""
    listing = output(lab, node, r"dpkg-query -Wf '${db:Status-Abbrev} ${Version}\n' 'slurm*'")
    return {row.split()[1][:5] for row in listing.splitlines() if row[1] == "i"}


def everywhere(lab: Lab) -> dict[str, str]:
    return {node: " ".join(sorted(installed(lab, node))) for node in lab.nodes}


def finished_jobs(lab: Lab) -> list[str]:
    listing = "sacct -nPX -S now-1day -E now -s COMPLETED -o JobID,JobName,Account,NodeList"
    return output(lab, "ctl", listing).splitlines()


def run_job(lab: Lab, node: str, name: str, submitter: str = "ctl") -> str:
    """Run a job to its end, and return its line in the accounting."""
    assert output(lab, submitter, f"srun -I120 -J {name} -w {node} -D / hostname") == node
    ask = f"sacct -nPX -S now-1day -E now -s COMPLETED --name {name} | grep -q ."
    lab.run("ctl", f"timeout 60 sh -c 'until {ask}; do sleep 0.5; done'")
    return next(line for line in finished_jobs(lab) if f"|{name}|" in line)


def events(lab: Lab) -> list[tuple[str, str, str]]:
    """Return the host, kind and detail of all that the ledger has recorded."""
    script = (
        "import json, sqlite3; db = sqlite3.connect('/var/lib/motley/ledger.db');"
        "print(json.dumps(db.execute('SELECT host, kind, detail FROM events').fetchall()))"
    )
    return [tuple(row) for row in json.loads(lab.run("ctl", "python3", input=script).stdout)]
