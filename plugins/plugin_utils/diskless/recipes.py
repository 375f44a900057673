"""What goes into the image of each diskless host. Hosts whose recipes are equal share an image.

A recipe holds nothing that is one host's own, such as an address, and no secret:

    kind       compute or technician
    stack      the release's packages, and those of its sections that an image carries
    hardware   one card of each sort that a driver's role serves, and the NVSwitches
    options    those variables of the drivers' roles that choose packages
    needs      the other packages, as host_role.Need
    accounts   the system accounts whose numbers the role identity sets, or None
    modules    kernel modules to keep
    files, commands   from the release's section `image`
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils.cards import CARDS
from ...module_utils.distribution import Distribution
from ...module_utils.errors import InputError
from ...module_utils.host_role import Groups, HostRole, Need
from ...module_utils.host_roles import HOST_ROLES
from ...module_utils.netboot import protocol
from ...module_utils.node_image import contents
from ...module_utils.node_image.inside.drivers import VENDORS
from ...module_utils.nvidia import options as nvidia_options
from ...module_utils.nvidia import plan as nvidia_plan
from ...module_utils.nvidia import support
from ...module_utils.nvidia.part import PART as NVIDIA
from ...module_utils.packages.versions import NAME
from ...module_utils.parts import section, with_section
from ...module_utils.values import parse_names
from ...module_utils.vendors import devices
from .. import releases
from ..declared import cards_named

Data = Mapping[str, Any]
Variables = Callable[[str], Any]  # One host's, by name; None for one that is not set.
_NVIDIA = ("driver_version", "source", "packages", "modules", "persistence", "fabric_manager")
_CARD = ("vendor", "kind", "pci_id", "family", "needs")
_PCI_VENDORS = {"10de": "nvidia", "1002": "amd", "8086": "intel", "10ee": "xilinx"}
_NO_HARDWARE: Data = {"accelerators": [], "nvswitches": []}


def inputs(recipe: Data, tools: Data) -> str:
    """Return the digest of all that decides an image. `tools` describes what builds it."""
    text = json.dumps([recipe, tools, contents.REVISION], sort_keys=True)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def technician(variable: Variables, system: Distribution) -> dict[str, Any]:
    """It follows no release, so that it is there and unchanged when a release has gone wrong."""
    named = _packages(variable, "node_image_technician_packages")
    return {
        "kind": protocol.TECHNICIAN,
        "stack": dict(releases.EMPTY),
        "hardware": _NO_HARDWARE,
        "options": {},
        "needs": _listed([*contents.needs(protocol.TECHNICIAN, system), *named]),
        "accounts": None,
        "modules": _modules(variable),
        "files": {},
        "commands": [],
    }


def compute(
    host: str, variable: Variables, groups: Groups, stack: Data, record: Data, system: Distribution
) -> dict[str, Any]:
    """`record` is the host's recorded or declared hardware, or empty."""
    arch = (record.get("cpu") or {}).get("arch")
    if arch and arch != system.arch:
        raise InputError(
            f"It is {arch}, and the first boot server builds for {system.arch} alone. Build its "
            "image elsewhere, copy that into the store, and name it as the release's image.digest."
        )
    hardware = {**_NO_HARDWARE, **_hardware(record)}
    options = {part.key: _given(variable, part.key, part.options) for part in VENDORS}
    options["nvidia"] = _given(variable, "nvidia", (*_NVIDIA, *nvidia_options.TOOLS))
    parts = [part for part in (NVIDIA, *VENDORS) if part.applies(hardware, options[part.key])]
    own: Data = {"driver": None, "packages": stack["packages"]}
    for key in ("kernel", "slurm", *(part.key for part in parts)):
        own = with_section(own, key, section(stack, key))
    _check(own, options, hardware, system)
    nics = [
        {"rdma": False, "driver": None, "address": "nic", **n} for n in record.get("nics") or []
    ]
    switches = [{"address": "switch.0", **each} for each in record.get("nvswitches") or []]
    seen = {**hardware, "nics": nics, "nvswitches": switches}
    wishes = {role: _wishes(role, host, variable, groups) for role in HOST_ROLES}
    image = section(stack, "image")
    needs = [
        *contents.needs(protocol.COMPUTE, system),
        *_packages(variable, "munge_packages", ["munge"]),
        *_packages(variable, "slurm_compute_packages", contents.SLURM[system.name == "rhel"]),
        *_packages(variable, "node_image_packages"),
        *(Need([name]) for name in image.get("packages", [])),
        *(n for role, wanted in wishes.items() if wanted for n in role.needs(wanted, seen, system)),
    ]
    return {
        "kind": protocol.COMPUTE,
        "stack": own,
        "hardware": hardware,
        "options": {
            part.key: kept
            for part in parts
            if (kept := {k: v for k, v in options[part.key].items() if k != "group"})
        },
        "needs": _listed(needs),
        "accounts": _accounts(next(w for role, w in wishes.items() if role.key == "identity")),
        "modules": _modules(variable),
        "files": image.get("files", {}),
        "commands": image.get("commands", []),
    }


def _given(variable: Variables, key: str, names: tuple[str, ...]) -> dict[str, Any]:
    values = {name: variable(f"{key}_{name}") for name in names}
    return {name: value for name, value in values.items() if value is not None}


def _wishes(role: HostRole, host: str, variable: Variables, groups: Groups) -> Data | None:
    if type(role).needs is HostRole.needs:
        return None
    borrowed = {name: value for name in role.borrows if (value := variable(name)) is not None}
    return role.parse({**_given(variable, role.key, role.options), **borrowed}, host, groups)


def _words(variable: Variables, name: str, pattern: re.Pattern[str], noun: str) -> list[str]:
    words = re.findall(r"[^,\s]+", " ".join(parse_names(variable(name), name)))
    for word in words:
        if not pattern.fullmatch(word):
            raise InputError(f"{name} has {word!r}, which is no {noun}'s name. Correct it.")
    return sorted(set(words))


def _packages(variable: Variables, name: str, default: list[str] | None = None) -> list[Need]:
    return [Need([each]) for each in _words(variable, name, NAME, "package") or default or []]


def _modules(variable: Variables) -> list[str]:
    return _words(variable, "node_image_modules", re.compile(r"\w[\w-]*", re.ASCII), "module")


def _listed(needs: list[Need]) -> list[dict[str, Any]]:
    """Sort them, so that neither their order nor a repeated name asks for a new image."""
    texts = {json.dumps(need._asdict(), sort_keys=True) for need in needs}
    return [json.loads(text) for text in sorted(texts)]


def _accounts(identity: Data | None) -> dict[str, Any] | None:
    """A package would number munge or slurm otherwise, and `site` would then refuse the node."""
    if not identity:
        return None
    listed = identity["users"].items()
    users = {k: user for k, user in listed if user["system"] or k in ("munge", "slurm")}
    gids = {user["gid"] for user in users.values()}
    groups = {k: gid for k, gid in identity["groups"].items() if gid in gids or gid < 1000}
    shown = ("uid", "gid", "system", "home", "shell", "comment")
    users = {name: {key: user[key] for key in shown} for name, user in users.items()}
    return {"users": users, "groups": groups} if users or groups else None


def _card(found: Data) -> dict[str, Any]:
    """Keep what chooses a driver, and is the same in a declaration and in a record."""
    card = {key: found.get(key) or None for key in _CARD}
    if not card["pci_id"] and found.get("model"):
        card["pci_id"] = min(cards_named(found["model"]), default=None)
    card["vendor"] = card["vendor"] or _PCI_VENDORS.get((card["pci_id"] or "")[:4])
    card["kind"] = card["kind"] or "gpu"
    card["family"] = None if card["pci_id"] in CARDS else card["family"]
    if card["vendor"] == "amd" and card["pci_id"] not in CARDS:
        card.update(known=bool(found.get("known", True)), target=found.get("target"))
    usual = {None, *(name for part in VENDORS for name in part.drivers), "dfl-pci"}
    foreign = card["kind"] == "fpga" and found.get("driver") not in usual
    driver = found["driver"] if foreign else None
    return {**card, "driver": driver, "device": None, "address": "its nodes"}


def _hardware(record: Data) -> dict[str, Any]:
    cards = (_card(c) for c in record.get("accelerators") or [] if not devices.is_passed(c))
    served = {
        json.dumps(card, sort_keys=True): card
        for card in cards
        if support.cards({"accelerators": [card]}) or any(part.serves(card) for part in VENDORS)
    }
    # NVIDIA's own id tells the switches that need Fabric Manager alone from those of NVLink 5.
    ids = {(each.get("pci_id") or "10de:")[:5] for each in record.get("nvswitches") or []}
    return {
        "accelerators": [served[key] for key in sorted(served)],
        "nvswitches": [{"pci_id": each} for each in sorted(ids)],
    }


def _check(stack: Data, options: Data, hardware: Data, system: Distribution) -> None:
    """Refuse now what the drivers' roles would refuse in the middle of the build."""
    if NVIDIA.applies(hardware, {}):
        parsed = nvidia_options.parse(section(stack, "nvidia"), options["nvidia"], hardware)
        node = nvidia_plan.Node(system, hardware, dict.fromkeys(("loaded", "installed")))
        nvidia_plan.check(parsed, node)
        if parsed.version:
            nvidia_plan.make(parsed.version, parsed, node)
    for part in VENDORS:
        if part.applies(hardware, options[part.key]):
            part.read(options[part.key])
