"""How a daemon was started, or would be: from its process, or else from its unit's files."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import storage
from ..command import attempt

PROC = Path("/proc")
_DIRECTORIES = ("/etc/systemd/system", "/usr/local/lib/systemd/system")
_DIRECTORIES_OF_PACKAGES = ("/usr/lib/systemd/system", "/lib/systemd/system")
_GONE = " (deleted)"
_FATAL = re.compile(
    r"^(?:.*(?:command failed|Failed to start ContainerManager|failed to load plugin.*cri)"
    r"|containerd: |F\d{4} ).*",
    re.M,
)


class Process(NamedTuple):
    pid: int
    argv: list[str]

    @property
    def _exe(self) -> str:
        try:
            return os.readlink(PROC / str(self.pid) / "exe")
        except OSError:
            return self.argv[0]

    @property
    def program(self) -> str:
        """Its file, which need not be the first of that name on PATH."""
        return self._exe.removesuffix(_GONE)

    @property
    def is_stale(self) -> bool:
        """Say whether its file has been replaced since it started."""
        return self._exe.endswith(_GONE)


def processes(name: str) -> Iterator[Process]:
    """Yield the host's own, and none of a container's, such as a node of kind."""
    for path in PROC.glob("[0-9]*/cmdline"):
        with suppress(OSError):
            argv = path.read_bytes().decode(errors="replace").rstrip("\0").split("\0")
            if argv[0].rpartition("/")[2] == name and _is_the_hosts(path.parent):
                yield Process(int(path.parent.name), argv)


def _is_the_hosts(folder: Path) -> bool:
    try:
        return os.readlink(folder / "ns/pid") == os.readlink(PROC / "self/ns/pid")
    except OSError:
        return True


def exists(unit: str) -> bool:
    return any(Path(d, unit).exists() for d in (*_DIRECTORIES, *_DIRECTORIES_OF_PACKAGES))


def show(unit: str, *names: str) -> dict[str, str]:
    said = attempt(["systemctl", "show", *(f"--property={name}" for name in names), unit]).out
    return dict(re.findall(r"^(\w+)=(.*)$", said, re.M))


def text(unit: str, without: Path | None = None) -> str:
    """Return a unit's file and its drop-ins, in the order in which they count."""
    files = re.split(r"^(?=# /)", attempt(["systemctl", "cat", unit]).out, flags=re.M)
    return "".join(each for each in files if not each.startswith(f"# {without}\n"))


def _values(unit_text: str, key: str) -> list[str]:
    """An empty assignment clears those before it."""
    joined = re.sub(r"\\\n", " ", re.sub(r"^[ \t]*[#;].*\n", "", unit_text, flags=re.M))
    found: list[str] = []
    for value in re.findall(rf"^[ \t]*{key}[ \t]*=(.*)$", joined, re.M):
        found = [*found, value.strip()] if value.strip() else []
    return found


def start_line(unit_text: str) -> str:
    return " ".join("".join(_values(unit_text, "ExecStart")[-1:]).split())


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return line.split()


def command(unit_text: str) -> list[str]:
    """Return ExecStart with its variables filled in."""
    pairs = [word for line in _values(unit_text, "Environment") for word in _words(line)]
    environment = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
    for name in _values(unit_text, "EnvironmentFile"):
        content = (storage.read(Path(name.lstrip("-"))) or "").replace("\\\n", "")
        for key, value in re.findall(r"""^(\w+)=("[^"]*"|'[^']*'|.*)""", content, re.M):
            environment[key] = value[1:-1] if value.startswith(("'", '"')) else value
    argv = []
    for word in _words(start_line(unit_text).lstrip("-@+!:")):
        if re.fullmatch(r"\$\w+", word):
            argv += _words(environment.get(word[1:], ""))
        else:
            argv.append(re.sub(r"\$\{(\w+)\}", lambda name: environment.get(name[1], ""), word))
    return argv


def flags(argv: Sequence[str]) -> dict[str, str]:
    """Go's flags take their value after = or as the next word, and the last one counts."""
    found = {}
    for word, following in zip(argv[1:], [*argv[2:], "-"]):
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            found[name] = value if equals or following.startswith("-") else following
    return found


def last_words(unit: str) -> str:
    """Return what a unit that does not come up last complained of."""
    said = attempt(["journalctl", f"--unit={unit}", "--lines=200", "--output=cat", "--no-pager"])
    fatal = _FATAL.findall(said.out)
    errors = fatal or re.findall(r"^(?:E\d{4} |.*level=(?:error|warning)).*", said.out, re.M)
    return errors[-1][:500] if errors else f"see 'journalctl -u {unit}'"
