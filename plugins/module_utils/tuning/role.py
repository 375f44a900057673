"""The role `tuning`: its variables, and its part of a survey."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError, MotleyError
from ..host_role import Groups, HostRole
from ..part import Data
from ..rehearsal import rehearse, warnings_of
from ..values import MIB, parse_count, parse_flag, parse_mapping, parse_size, parse_text
from .apply import DEFAULT_BUFFER, converge


class Tuning(HostRole):
    key = "tuning"
    options = (
        "enabled",
        "socket_buffers",
        "memlock",
        "cpu_governor",
        "huge_pages",
        "transparent_huge_pages",
        "sysctls",
    )

    def parse(self, options: Data, host: str, groups: Groups) -> dict[str, Any] | None:
        if not parse_flag(options.get("enabled", True), "tuning_enabled"):
            return None
        return {
            "buffers": _buffers(options.get("socket_buffers", True)),
            "memlock": parse_flag(options.get("memlock", True), "tuning_memlock"),
            "compute": host in groups.get("slurm_compute", ()),
            "governor": _word(options, "cpu_governor", "[a-z_]+", "one such as performance"),
            "transparent": _word(
                options,
                "transparent_huge_pages",
                "always|madvise|never",
                "always, madvise or never",
            ),
            "pages": _pages(options.get("huge_pages")),
            "sysctls": _sysctls(options.get("sysctls")),
        }

    def look(self, wanted: Data | None, hardware: Data) -> dict[str, Any]:
        return rehearse(lambda: converge(wanted, True) if wanted else {})

    def check(self, survey: Data) -> None:
        if survey[self.key]["problem"]:
            raise MotleyError(survey[self.key]["problem"])

    def compare(self, surveys: Mapping[str, Data], groups: Groups) -> list[str]:
        return warnings_of(surveys, self.key)


def _buffers(value: object) -> int:
    what = "tuning_socket_buffers"
    try:
        return DEFAULT_BUFFER if parse_flag(value, what) else 0
    except InputError:
        size = parse_size(value, what)
    if not MIB <= size < 2**31:  # The kernel keeps it in an int.
        raise InputError(f"{what} is {value!r}. Write a size from 1MiB to under 2GiB, or false.")
    return size


def _word(options: Data, name: str, pattern: str, remedy: str) -> str | None:
    value = options.get(name, "")
    word = parse_text(value, f"tuning_{name}").lower()
    if word and not re.fullmatch(pattern, word):
        raise InputError(f"tuning_{name} is {value!r}. Write {remedy}.")
    return word or None


def _pages(given: object) -> dict[str, int]:
    """Return counts by the size in kB, which is how sysfs names them."""
    pages = {}
    for key, count in parse_mapping(given, "tuning_huge_pages").items():
        # A page's size is a power of two, however it is spelt.
        binary = re.sub(r"(?i)([kmg])b?$", r"\1iB", str(key).strip())
        size = str(parse_size(binary, "A size in tuning_huge_pages") // 1024)
        if size in pages:
            raise InputError(f"tuning_huge_pages has the size {key} twice. Keep one.")
        pages[size] = parse_count(count, f"tuning_huge_pages.{key}")
    return pages


def _sysctls(given: object) -> dict[str, str]:
    """Return values by their path under /proc/sys."""
    found = {}
    for key, value in parse_mapping(given, "tuning_sysctls").items():
        name, what = str(key).strip(), f"tuning_sysctls.{key}"
        dotted = re.match(r"\w+\.", name)
        path = name.translate(str.maketrans("./", "/.")) if dotted else name
        if not re.fullmatch(r"[a-z]\w*(/\w[\w.@:-]*)+", path, re.ASCII):
            raise InputError(f"tuning_sysctls has the key {key!r}. Write one like vm.swappiness.")
        if path in found:
            raise InputError(f"tuning_sysctls has {name} twice. Keep one.")
        items = value if isinstance(value, list) else [value]
        text = " ".join(parse_text(int(i) if isinstance(i, bool) else i, what) for i in items)
        if not text or re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text):
            raise InputError(f"{what} is {value!r}. Write a value on one line.")
        found[path] = " ".join(text.split())
    return found


ROLE = Tuning()
