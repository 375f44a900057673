"""Choose where `adopt` writes its variables, and write them as YAML."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils import storage
from ...module_utils.errors import InputError

NAME = "motley_adopted.yml"
_BEGIN, _END = "# BEGIN motley.cluster.adopt", "# END motley.cluster.adopt"
_BLOCK = re.compile(rf"^( *){re.escape(_BEGIN)}.*?^\1{re.escape(_END)}\n", re.M | re.S)
_ADVICE = "Edit freely: 'site' follows. Only -e motley_adopt_again=true replaces this block."


class Place(NamedTuple):
    path: Path
    is_source: bool = False  # A file of the inventory itself, and not one of variables.


def places(sources: Sequence[str], groups: Sequence[str], given: str | None) -> list[Place]:
    """Return files that Ansible will load, and that hide none of the operator's."""
    if given:
        found = [Place(Path(given).expanduser().resolve())]
        return _free(found, "Name a new file in motley_adopt_file.")
    remedy = "Name a file with -e motley_adopt_file=PATH, and have Ansible load it."
    paths = [Path(source) for source in sources if Path(source).exists()]
    if not paths:
        raise InputError(f"The inventory is no file or directory to write to. {remedy}")
    if paths[0].is_dir():
        return _free([Place(paths[0] / NAME, True)], remedy)
    folder = paths[0].parent / "group_vars"
    choices = [[_for_group(folder, name) for name in names] for names in (["all"], groups)]
    usable = [each for each in choices if all(_is_free(place.path) for place in each)]
    earlier = [each for each in usable if each[0].path.exists()]
    return _free(
        (earlier or usable or choices)[0],
        f"Move it into a new directory {folder / 'all'}, where both can stand. Or: {remedy}",
    )


def _for_group(folder: Path, group: str) -> Place:
    # Ansible reads only the first of these that exists.
    for path in (folder / f"{group}{ending}" for ending in ("", ".yml", ".yaml", ".json")):
        if path.exists():
            return Place(path / NAME if path.is_dir() else path)
    return Place(folder / f"{group}.yml")


def _is_free(path: Path) -> bool:
    return not path.exists() or (path.is_file() and bool(_BLOCK.search(storage.read(path) or "")))


def _free(found: list[Place], remedy: str) -> list[Place]:
    for place in found:
        if not _is_free(place.path):
            raise InputError(f"{place.path} is yours, so 'adopt' does not write to it. {remedy}")
    return found


def text(place: Place, variables: Mapping[str, Any], switches: Mapping[str, Any]) -> str:
    """Return the file with this block, and the switches after it. All else in it stays."""
    old = storage.read(place.path) or ""
    block = f"{_BEGIN}\n# {_ADVICE}\n{_yaml(variables)}{_END}\n"
    if switches:
        block += f"# Each of these leaves a part of the hosts as you had it.\n{_yaml(switches)}"
    if found := _BLOCK.search(old):
        return old[: found.start()] + _indented(block, found[1]) + old[found.end() :]
    return "---\n" + (f"all:\n  vars:\n{_indented(block, '    ')}" if place.is_source else block)


def _indented(lines: str, indent: str) -> str:
    return textwrap.indent(lines, indent, lambda line: line != "\n")


def _yaml(value: Mapping[str, Any]) -> str:
    lines = []
    for name, item in value.items():
        key = name if re.fullmatch(r"[a-z]\w*(_\w+|\.conf)|hosts|files", name) else _quoted(name)
        if isinstance(item, Mapping):
            lines.append(f"{key}:\n{_indented(_yaml(item), '  ')}")
        elif isinstance(item, list):
            entries = ("  - " + _indented(_yaml(each), "    ")[4:] for each in item)
            lines.append(f"{key}:\n{''.join(entries)}")
        else:
            lines.append(f"{key}: {_scalar(item) if isinstance(item, str) else json.dumps(item)}\n")
    return "".join(lines)


def _scalar(item: str) -> str:
    """A block where that can carry the text, and never a template."""
    tag = "!unsafe " if "{" in item or item.startswith("#jinja2") else ""
    plain = item.replace("\n", "").replace("\t", "").isprintable()
    if plain and item.strip() and item.endswith("\n") and _END not in item:
        keeps = "+" if item.endswith("\n\n") else ""
        return f"{tag}|2{keeps}\n{_indented(item, '  ')[:-1]}"
    lines = re.findall(r"[^\n]*\n|[^\n]+", item) or [""]
    # An escaped line break adds nothing, and takes the next line's leading spaces with it.
    parts = [re.sub("^ ", r"\\ ", _quoted(line)[1:-1]).replace("#", r"\x23") for line in lines]
    return tag + '"' + "\\\n  ".join(parts) + '"'


def _quoted(item: str) -> str:
    escaped = json.dumps(item, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in escaped)
