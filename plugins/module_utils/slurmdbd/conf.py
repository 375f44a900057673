"""Read and write slurmdbd.conf, whose password may hold what slurm.conf's values never do."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from .. import storage
from ..errors import InputError
from ..slurm.conf import MARK

NAME = "slurmdbd.conf"
PORT = "6819"
# Where the data is. A file that has these keeps them, unless the inventory says otherwise.
STORAGE = {
    "StorageHost": "localhost",
    "StoragePort": "3306",
    "StorageLoc": "slurm_acct_db",
    "StorageUser": "slurm",
}
# To the end of the line, and over its continuations.
SECRETS = r"(?i)(?:(?<=pass=)|(?<=pass)[ \t]+=)(?:.*\\[ \t\r]*\n)*.*"
_PAIR = re.compile(r'([\w.]+)\s*=\s*(?:"([^"]*)"(?!\S)|(\S+))', re.ASCII)


def parse(text: str, directory: Path | None = None, depth: int = 0) -> dict[str, str]:
    """Return the keys in lower case; with a directory, those of included files too."""
    keys: dict[str, str] = {}
    joined = ""
    for raw in [*text.split("\n"), ""]:
        line = re.sub(r"(\\.)|#.*", lambda found: found[1] or "", raw).rstrip(" \t\r")
        if (len(line) - len(line.rstrip("\\"))) % 2:
            joined += line[:-1]
            continue
        line, joined = re.sub(r"\\(.)", r"\1", joined + line), ""
        include = re.fullmatch(r"\s*include\s+(\S+)", line, re.IGNORECASE)
        if not include:
            keys.update({key.lower(): quoted or bare for key, quoted, bare in _PAIR.findall(line)})
        elif directory and depth < 10:
            keys.update(parse(storage.read(directory / include[1]) or "", directory, depth + 1))
    return keys


def names(text: str) -> list[str]:
    """Return what `slurm.names.of` would, for this file."""
    includes = re.findall(r"(?im)^[ \t]*include[ \t]+([^\s#]+)", text)
    keys = [f"key slurmdbd.{key}" for key in parse(text)]
    return keys + [f"include {Path(path).name}" for path in includes]


def read(directory: Path) -> dict[str, str]:
    return parse(storage.read(directory / NAME) or "", directory)


def place(keys: Mapping[str, str]) -> dict[str, str]:
    """Return where a parsed file keeps its data, and as whom."""
    return {key: keys.get(key.lower(), usual) for key, usual in STORAGE.items()}


def check_password(password: object, what: str) -> str:
    """Refuse what Slurm's parser would read back as something else. The value is never shown."""
    if not isinstance(password, str):
        raise InputError(f"{what} is not text, and YAML may have changed it. Put it in quotes.")
    if re.search(r"[\x00-\x1f\x7f]", password):
        raise InputError(f"{what} holds a line break or another control character. Remove it.")
    if ('"' in password and " " in password) or re.fullmatch(r'"[^"]*"', password):
        raise InputError(
            f"{what} has both a double quote and a space, or is enclosed in double quotes, and "
            f"{NAME} cannot carry that. Choose another password."
        )
    return password


def render(settings: Mapping[str, str]) -> str:
    lines = [f"{MARK} from the inventory. Edits here are overwritten."]
    for key, value in settings.items():
        escaped = re.sub(r"([\\#])", r"\\\1", value)
        lines.append(f'{key}="{escaped}"' if not value or " " in value else f"{key}={escaped}")
    return "\n".join(lines) + "\n"
