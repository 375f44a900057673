"""Pack the code that stays on a node into one zipapp, the same bytes on every controller.

Each package of module_utils that has a main.py is a command, named by the first argument. With no
argument, the program runs the gates.
"""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ...module_utils.resident import PROGRAM as PATH

__all__ = ["PATH", "build"]

_SOURCE = Path(__file__).parents[2] / "module_utils"
_SHEBANG = b"#!/usr/bin/env python3\n"
_MAIN = """\
import sys
from importlib import import_module

COMMANDS = {commands}
command = sys.argv.pop(1) if sys.argv[1:] else "gates"
if command not in COMMANDS:
    sys.exit(f"There is no command {{command!r}}. Choose from: {{', '.join(COMMANDS)}}.")
import_module(f"motley_node.{{command}}.{entry}").main()
"""
_IMPORT = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _imports(path: Path) -> Iterator[Path]:
    for dots, module, names in _IMPORT.findall(path.read_text(encoding="utf-8")):
        base = path.parents[len(dots) - 1].joinpath(*module.split("."))
        for each in (base, *(base / name for name in re.findall(r"\w+", names))):
            yield from filter(Path.is_file, [each.with_suffix(".py"), each / "__init__.py"])
    yield from filter(Path.is_file, [path.with_name("__init__.py")])


@cache
def build(mains: str = "*/main.py") -> bytes:
    due = sorted(_SOURCE.glob(mains))
    commands = [".".join(path.parent.relative_to(_SOURCE).parts) for path in due]
    main = _MAIN.format(commands=commands, entry=Path(mains).stem)
    files = {"__main__.py": main.encode(), "motley_node/__init__.py": b""}
    seen = set()
    while due:
        if (path := due.pop()) not in seen:
            seen.add(path)
            files[f"motley_node/{path.relative_to(_SOURCE).as_posix()}"] = path.read_bytes()
            due += _imports(path)
    packed = io.BytesIO()
    packed.write(_SHEBANG)
    # Not compressed, since zlib's output differs between its builds.
    with zipfile.ZipFile(packed, "w") as archive:
        for name in sorted(files):
            member = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            member.external_attr = 0o644 << 16
            archive.writestr(member, files[name])
    return packed.getvalue()
