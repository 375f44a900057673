"""An image's one kernel, and the firmware of its network cards."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ... import storage
from ...command import run
from ...distribution import Distribution
from ...errors import MotleyError
from ...kernel import images
from ...packages import manager, repositories
from ...packages.converge import Wanted, converge
from .. import contents
from .slimming import FIRMWARE

MODULES = Path("/lib/modules")


def install(version: str | None, system: Distribution) -> str:
    """Return its `uname -r`. The headers come only with a driver that is built against them."""
    if version and system.name == "rhel":
        named = images.rpm_packages(version).items()
        wanted = Wanted(restored={k: v for k, v in named if not k.endswith("-devel")})
    elif version:
        wanted = Wanted([name for name in images.deb_packages(version) if "-headers-" not in name])
    elif system.name == "debian":
        wanted = Wanted([f"linux-image-{run(['dpkg', '--print-architecture']).strip()}"])
    else:
        wanted = Wanted(["kernel" if system.name == "rhel" else "linux-image-generic"])
    converge(wanted, False)
    found = [path.parent.name for path in MODULES.glob("*/kernel")]
    fitting = [name for name in found if name.lower().startswith(version or "")]
    if not fitting:
        raise MotleyError(
            f"The kernel's packages brought {', '.join(found) or 'no modules'}, and not "
            f"{version or 'a kernel'}. Correct the release's kernel.version."
        )
    return max(fitting, key=images.order)


def install_firmware(system: Distribution, named: Collection[str]) -> tuple[list[str], list[str]]:
    """Return notices, and the files that may go again: none if the site named such a package."""
    names = contents.firmware(system)
    if system.name == "debian" and not any(manager.available(names).values()):
        with suppress(MotleyError):  # A flat repository has no components.
            repositories.components(["non-free-firmware"], False)
    offered = [name for name, versions in manager.available(names).items() if versions]
    if not offered:
        notice = (
            f"It has no firmware for network cards, since the repositories lack {names[0]}. If a "
            f"node's card needs some, add a source that has it to the builder."
        )
        return [notice], []
    converge(Wanted(offered), False)
    files = (path for path in Path("/", FIRMWARE).rglob("*") if not path.is_dir())
    spare = [str(path.relative_to(f"/{FIRMWARE}")) for path in files]
    return [], [] if set(named) & set(offered) else spare


def reads_zstd(release: str) -> bool:
    paths = (Path(f"/boot/config-{release}"), MODULES / release / "config")
    return any("CONFIG_SQUASHFS_ZSTD=y" in (storage.read(path) or "") for path in paths)
