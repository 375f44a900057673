"""What a release means for one node, and whether the node runs it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.device_plugin.settings import within
from ..module_utils.errors import InputError, MotleyError
from ..module_utils.packages.versions import matches
from ..module_utils.part import Part
from ..module_utils.parts import PARTS, fit, section, sections, with_section
from . import releases
from .cluster import Cluster
from .diskless import catalog
from .reports import by_message

BASELINE = catalog.BASELINE
Data = Mapping[str, Any]


def for_node(release: Data, survey: Data) -> dict[str, Any]:
    return {"name": release["name"], "stack": fit(release["stack"], survey)}


def for_record(
    release: Data,
    hardware: Data,
    recorded: Data | None,
    worker: bool = False,
    diskless: bool = False,
) -> dict[str, Any]:
    """Like `for_node`, for a node that was not visited: it has what its ledger entry says."""
    blank = dict.fromkeys(("vendor", "kind", "driver", "pci_id"))
    cards = [{**blank, **card} for card in hardware.get("accelerators") or []]
    has = {**(recorded or {})}
    has["driver"] = has.get("driver") or hardware["drivers"].get("nvidia")
    stack = release["stack"]
    for part in PARTS:
        had, wanted = section(has, part.key), section(stack, part.key)
        # A worker whose recorded stack has no kubelet leaves that to its owner.
        options = {"worker": worker and not (recorded and part.key == "kubelet")}
        options["diskless"] = diskless
        applies = had or part.applies({**hardware, "accelerators": cards}, options)
        kept = {} if part.key in ("image", "kernel", "firmware", "slurm") else had
        merged = {**kept, **wanted} if applies else {}
        merged = within(merged, hardware) if part.key == "device_plugin" else merged
        stack = with_section(stack, part.key, merged)
    return {"name": release["name"], "stack": stack}


def departures(stack: Data, survey: Data) -> list[str]:
    """Say where a node does not run a stack."""
    found = [
        f"{name} is {survey['packages'].get(name) or 'not installed'}, not {version}"
        for name, version in stack["packages"].items()
        if not matches(version, survey["packages"].get(name))
    ]
    for part in PARTS:
        wanted = section(stack, part.key)
        if part.key in survey and (wanted or survey[part.key].get("applies")):
            found += part.departures(wanted, survey)
    return found


def target_of(cluster: Cluster, host: str) -> dict[str, Any] | None:
    """Return what motley_release means for a visited host."""
    survey = cluster.surveys[host]
    if survey.get("release_error"):
        raise InputError(f"{host}: {survey['release_error']}")
    release = survey["release"]
    if not release:
        return None
    class_name = cluster.class_of.get(host) if release["by_class"] else None
    target = releases.for_class(release, class_name)
    if host in cluster.diskless:
        target = catalog.as_image(cluster, host, target, release["digest"])
    return for_node(target, survey)


def check_scopes(cluster: Cluster) -> None:
    pools = {cluster.pool(host) or "" for host in cluster.listed} - {""}
    for host, survey in cluster.surveys.items():
        target_of(cluster, host)
        if release := survey["release"]:
            # A class may be that of a node which has yet to be seen.
            known = len(cluster.compute) == len(cluster.listed) and release["classes"]
            classes = set(cluster.class_of.values() if known else release["classes"])
            try:
                releases.check_scopes(release, pools, classes)
            except InputError as error:
                raise InputError(f"{host}: {error}") from None


def check_parts(cluster: Cluster, wanted: Mapping[str, Data]) -> None:
    """Refuse, for all hosts at once, each release that a host's hardware or variables rule out."""
    refused = []
    for host, release in wanted.items():
        survey = cluster.surveys[host]
        for part in _judges(cluster, host, release["stack"]):
            try:
                if survey.get(part.key, {}).get("applies"):
                    options = survey["options"].get(part.key, {})
                    part.check(section(release["stack"], part.key), options, survey)
            except MotleyError as error:
                refused.append((host, str(error)))
    if refused:
        raise InputError(" ".join(by_message(refused)))


def _judges(cluster: Cluster, host: str, stack: Data) -> Sequence[Part]:
    """A diskless node gets its kernel with its image, and shows nothing of another image."""
    if host not in cluster.diskless:
        return PARTS
    runs_it = catalog.of_stack(stack) == cluster.surveys[host]["image"]["running"]
    return [p for p in PARTS if p.key == "image" or (runs_it and p.key != "kernel")]


def held_release(cluster: Cluster, host: str) -> dict[str, Any]:
    """Return the release that `site` keeps a node at. It never moves one that is in service."""
    survey = cluster.surveys[host]
    recorded = cluster.stored(host, "release")
    # What a node had on its disk says nothing of it once it boots an image.
    if recorded and (host not in cluster.diskless or catalog.of_stack(recorded["stack"])):
        stack = fit(recorded["stack"], survey)
        # A card that is missing for now does not unpin its driver.
        for key, had in sections(recorded["stack"]).items():
            stack = with_section(stack, key, {**section(stack, key), **had})
        return {**recorded, "stack": stack}
    return first_release(cluster, host)


def first_release(cluster: Cluster, host: str) -> dict[str, Any]:
    survey = cluster.surveys[host]
    release = target_of(cluster, host)
    if host in cluster.diskless:
        baseline = {"name": BASELINE, "stack": releases.EMPTY}
        release = release or for_node(catalog.as_image(cluster, host, baseline, None), survey)
    elif release is None or (is_in_service(survey) and departures(release["stack"], survey)):
        baseline = {"name": BASELINE, "stack": releases.EMPTY}
        # A kubelet in service has the settings that it has, whatever the inventory asks for.
        asked = survey.get("options", {})
        as_it_is = {key: each for key, each in asked.items() if key != "kubelet"}
        release = for_node(
            baseline, {**survey, "options": as_it_is} if is_in_service(survey) else survey
        )
    return {**release, "qualified": False}


def is_in_service(survey: Data) -> bool:
    worker = survey.get("options", {}).get("kubelet", {}).get("worker")
    return bool(survey["kubelet"]["joined"] if worker else "slurmd" in survey["slurm"]["running"])


def work(stack: Data, *, replace: bool, restored: Data | None = None) -> dict[str, Any]:
    """Return what the role `release` takes. With `replace`, the node runs no job."""
    return {
        "packages": stack["packages"],
        "restored": dict(restored or {}),
        "replace": replace,
        **sections(stack),
    }
