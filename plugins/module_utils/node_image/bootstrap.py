"""Make the smallest tree that can install the rest by itself, from the builder's repositories."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from .. import storage
from ..command import Output, run
from ..distribution import Distribution
from ..errors import MotleyError
from ..packages import site as sites
from . import contents
from .tree import Tree

ETC = Path("/etc")
CA = "/run/motley-build/ca.crt"
# No package may start a service or make an initramfs, and none gets the builder's own settings.
ENVIRONMENT = {"INITRD": "No", "SYSTEMD_OFFLINE": "1", "TMPDIR": "/tmp", "HOME": "/root"}
_BUNDLES = ("ssl/certs/ca-certificates.crt", "pki/tls/certs/ca-bundle.crt")
_APT = ("trusted.gpg", "trusted.gpg.d/*", "auth.conf", "auth.conf.d/*", "preferences*")
# The rest of apt's configuration is mostly hooks, whose programs the image lacks.
_ACQUIRE = re.compile(r'^Acquire::(?:https?::|ftp::|Check-|Retries|Force|Allow).* ".+";$', re.M)
_LOCAL = re.compile(r"\b(?:file|copy):/*(/[^\s,\]]*)")
_KEYS = re.compile(r'(?:signed-by[=:]|ssl\w+\s*=|CaInfo|SslCert|SslKey)[ \t"]*(/[^\s\]"]+)', re.I)
_DPKG = (
    "force-unsafe-io",
    *(f"path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man", "lintian")),
    "path-include=/usr/share/doc/*/copyright",
    "path-include=/usr/share/man/man[1-9]",  # update-alternatives needs them.
)


def make(tree: Tree, system: Distribution, sources: str | None, site: sites.Site) -> dict[str, str]:
    """`sources` replaces the builder's. Return the environment for what then runs in the tree."""
    for name in ("resolv.conf", "hosts"):
        tree.lend_file(ETC / name)
    environment = dict(ENVIRONMENT)
    if bundle := next((ETC / name for name in _BUNDLES if (ETC / name).is_file()), None):
        tree.lend_file(bundle, Path(CA))
        environment["SSL_CERT_FILE"] = CA
    mirrored = [
        each if "://" in each else f"file:{each}"
        for mirror in sites.mirrors(site).values()
        for each in (mirror or {}).values()
        if each.startswith(("/", "file:"))
    ]
    said = (_with_dnf if system.name == "rhel" else _with_apt)(tree, system, sources, mirrored)
    # Only now, since the image has most keys from its own packages.
    for path in local_paths(said):
        for file in path.glob("*") if path.is_dir() and _is_keys(path) else [path]:
            if not tree.at(file).exists():
                tree.lend_file(file)
    return environment


def local_paths(text: str) -> list[Path]:
    """Return what sources or settings name on the builder, up to any variable in it."""
    text = re.sub(r"^\s*#.*", "", text, flags=re.M)
    keys = [path for listed in _KEYS.findall(text) for path in listed.split(",")]
    paths = (re.sub(r"[^/]*[${].*", "", unquote(path)) for path in [*_LOCAL.findall(text), *keys])
    return sorted({Path(path) for path in paths if path.startswith("/") and path.strip("/")})


def _theirs(patterns: Iterable[str]) -> list[Path]:
    """Motley's own files are about the builder's software, and not the image's."""
    found = (path for pattern in patterns for path in sorted(ETC.glob(pattern)))
    return [path for path in found if path.is_file() and not path.name.startswith("motley-")]


def _lend_directories(tree: Tree, text: str) -> None:
    for path in filter(Path.is_dir, local_paths(text)):
        if not _is_keys(path):
            tree.lend_directory(path)


def _is_keys(directory: Path) -> bool:
    """Such as /etc/pki/rpm-gpg, where packages must be able to write."""
    return directory.is_relative_to(ETC)


def _require(output: Output, program: str) -> None:
    if output.code:
        faults = re.findall(r"^(?:E:|Err:|Error:|dpkg: error).*", output.out + output.err, re.M)
        raise MotleyError(
            f"{program} failed: {sites.redacted(' | '.join(faults[:6]) or output.complaint)}. "
            "Check the builder's package sources, node_image_sources and motley_proxy."
        )


def _with_apt(tree: Tree, system: Distribution, sources: str | None, mirrored: list[str]) -> str:
    own = ("apt/sources.list", "apt/sources.list.d/*.list", "apt/sources.list.d/*.sources")
    texts = {path.name: storage.read(path) or "" for path in _theirs(own)}
    if sources:
        texts = {"site.sources" if re.search("^URIs:", sources, re.M) else "site.list": sources}
    # mmdebstrap cannot tell the format of a file that is empty, or only comments.
    texts = {name: text for name, text in texts.items() if re.search(r"^\s*[^\s#]", text, re.M)}
    if not texts:
        raise MotleyError("The builder has no apt source. Give it one, or set node_image_sources.")
    settings = "\n".join(_ACQUIRE.findall(run(["apt-config", "dump"])))
    said = "\n".join([*texts.values(), settings, *mirrored])
    _lend_directories(tree, said)
    for path in _theirs([*(f"apt/{each}" for each in _APT), "apt/preferences.d/*"]):
        tree.lend_file(path)
    settings += '\nAPT::Sandbox::User "root";\nDpkg::Use-Pty "false";\n'
    tree.lend_text("/etc/apt/apt.conf.d/90motley-build", settings, 0o600)
    tree.lend_text("/etc/dpkg/dpkg.cfg.d/motley-build", "\n".join([*_DPKG, ""]))
    # Beside the tree, and not in arguments: they may hold credentials.
    listed = [tree.root.parent / "sources" / name for name in texts]
    for path in listed:
        storage.write(path, texts[path.name], 0o600)
    packages = ["apt", "ca-certificates", contents.python(system)[0]]
    if system.version in ("12", "22.04"):  # Later ones bring these links in base-files.
        if system.name == "debian":  # Or apt would take usrmerge, and all of Perl with it.
            packages.append("usr-is-merged")
            ban = "Package: usrmerge\nPin: version *\nPin-Priority: -1\n"
            tree.lend_text("/etc/apt/preferences.d/motley-build", ban)
        for name in ("bin", "sbin", "lib", *["lib64"] * (system.arch == "x86_64")):
            storage.make_parents(tree.at(f"usr/{name}/any"))
            tree.at(name).symlink_to(f"usr/{name}")
    command = [
        *("mmdebstrap", "--mode=root", "--format=directory", "--variant=essential", "--verbose"),
        *("--skip=check/empty", "--skip=cleanup", f"--include={','.join(packages)}"),
        # No suite, so that a flat repository will do.
        *("", str(tree.root), *map(str, listed)),
    ]
    _require(tree.run(command, ENVIRONMENT, devices=False), "mmdebstrap")
    if tree.at(CA).exists() and "::CaInfo" not in settings:
        tree.lend_text("/etc/apt/apt.conf.d/91motley-build", f'Acquire::https::CaInfo "{CA}";\n')
    tree.lend_text("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n", 0o755)
    return said


def _with_dnf(tree: Tree, system: Distribution, sources: str | None, mirrored: list[str]) -> str:
    texts = {path.name: storage.read(path) or "" for path in _theirs(["yum.repos.d/*.repo"])}
    texts = {"site.repo": sources} if sources else texts
    said = "\n".join([*texts.values(), *mirrored])
    _lend_directories(tree, said)
    repositories = tree.root.parent / "sources"
    for name, text in texts.items():
        storage.write(repositories / name, text, 0o600)
    for path in _theirs(["dnf/vars/*"]):  # Beside `reposdir`, dnf reads those of the new root.
        tree.lend_file(path)
    for name in ("50-dracut.install", "51-dracut-rescue.install"):
        tree.lend_text(f"/etc/kernel/install.d/{name}", "#!/bin/sh\n", 0o755)
    command = [
        *("dnf", "install", "--assumeyes", "--color=never", f"--installroot={tree.root}"),
        *(f"--releasever={system.version}", f"--setopt=reposdir={repositories}"),
        *("--setopt=install_weak_deps=0", "--setopt=tsflags=nodocs", "--disableexcludes=main"),
        f"--setopt=module_platform_id=platform:el{system.version}",
        *("system-release", "glibc-minimal-langpack", "dnf", contents.python(system)[0]),
    ]
    _require(tree.run(command, ENVIRONMENT), "dnf")
    # The release's package has brought the distribution's public repositories.
    for path in tree.find("etc/yum.repos.d/*"):
        path.unlink()
    for name, text in texts.items():
        tree.lend_text(f"/etc/yum.repos.d/{name}", text, 0o600)
    settings = storage.read(ETC / "dnf/dnf.conf") or "[main]\n"
    # A builder may exclude its own kernel from updates.
    kept = re.sub(r"^(tsflags|exclude|excludepkgs)\s*=.*\n?", "", settings, flags=re.M)
    own = "tsflags=nodocs\n"
    if tree.at(CA).exists() and "sslcacert" not in kept:
        own += f"sslcacert={CA}\n"
    tree.lend_text("/etc/dnf/dnf.conf", kept.replace("[main]\n", f"[main]\n{own}", 1), 0o600)
    return f"{said}\n{settings}"
