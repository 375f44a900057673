"""Read a contract's `image`, `gates` and `warmup`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from ...module_utils.errors import InputError
from ...module_utils.values import (
    MIB,
    parse_count,
    parse_duration,
    parse_list,
    parse_mapping,
    parse_names,
    parse_size,
    parse_text,
)
from .expectations import (
    Expectation,
    Margin,
    parse_expectation,
    parse_expression,
    parse_margin,
    parse_percentage,
)

T = TypeVar("T")

_COMMON = ("command", "expect", "timeout")
_LINKS = ("pcie_width", "nvlinks", "fabric_ports", "fabric_gbps")
_KEYS = {
    "correctness": _COMMON,
    "memory": (*_COMMON, "growth", "peak", "repeats", "unit"),
    "performance": (*_COMMON, "noise", "repeats"),
    "topology": (*_COMMON, *_LINKS, "ready", "storage", "storage_timeout", "within"),
    "recovery": (*_COMMON, "ready", "within"),
}
GATES = tuple(_KEYS)
_GATE_SECONDS, _WARMUP_SECONDS = 600, 1800
_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|[0-9]?>>?(&[0-9])?|<")


class Gate(NamedTuple):
    command: list[str]  # Empty in a topology gate that only looks.
    timeout: int
    expect: list[Expectation]
    repeats: int
    ready: list[str]
    within: int | None
    peak: str | None
    unit: int  # Bytes.
    growth: Margin | None  # MiB, unless relative.
    noise: Margin
    storage: list[str]
    storage_timeout: int
    links: Mapping[str, int]  # Only what is stated.


class Warmup(NamedTuple):
    command: list[str]
    timeout: int


class Spec(NamedTuple):
    image: str | None
    gates: dict[str, Gate]
    warmup: Warmup | None


def check(name: str, contract: Mapping[str, Any] | None) -> None:
    parse(name, contract)


def parse(name: str, contract: Mapping[str, Any] | None) -> Spec:
    what = f"Workload {name}"
    entry = parse_mapping(contract, what)
    return Spec(
        image=_image(entry.get("image"), f"{what}: image"),
        gates=_gates(entry.get("gates"), f"{what}: gates"),
        warmup=parse_warmup(entry.get("warmup"), f"{what}: warmup"),
    )


def parse_command(value: object, what: str) -> list[str]:
    """Read an argv list, or text that is split as a shell would split it."""
    if value is None:
        raise InputError(f"{what} is missing. Write a program and its arguments.")
    if isinstance(value, bool):
        raise InputError(f"{what} is the YAML boolean {value}. Put the command in quotes.")
    if isinstance(value, str):
        argv = _split(value, what)
    else:
        argv = [
            word if isinstance(word, str) else parse_text(word, f"{what}: an argument")
            for word in parse_list(value, what)
        ]
    if not argv or not argv[0] or any("\0" in word for word in argv):
        raise InputError(f"{what} is {value!r}. Write a program and its arguments.")
    return argv


def _split(text: str, what: str) -> list[str]:
    try:
        argv = shlex.split(text)
    except ValueError as error:
        raise InputError(f"{what} is {text!r}: {str(error).lower()}. Write a list.") from None
    # Passed on as arguments, these would let `true && false` succeed.
    for word in re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "_", text).split():
        if _SHELL_OPERATOR.fullmatch(word) or word.endswith(";"):
            raise InputError(
                f"{what} has {word!r}, but no shell runs it. Write [sh, -c, {text!r}]."
            )
    return argv


def _image(value: object, what: str) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str) or not re.fullmatch(r"[^\s\0]+", value.strip()):
        raise InputError(
            f"{what} is {value!r}. Write a reference such as registry.example.org/app@sha256:..."
        )
    return value.strip()


def _stated(value: object, what: str, keys: Iterable[str]) -> dict[str, object]:
    """Read a mapping, for which a command alone may stand."""
    if isinstance(value, (str, list, bool)):
        return {"command": value}
    return {key: item for key, item in parse_mapping(value, what, keys).items() if item is not None}


def parse_warmup(value: object, what: str) -> Warmup | None:
    if value is None:
        return None
    entry = _stated(value, what, ("command", "timeout"))
    timeout = _seconds(entry.get("timeout", f"{_WARMUP_SECONDS}s"), f"{what}.timeout")
    return Warmup(parse_command(entry.get("command"), f"{what}.command"), timeout)


def _gates(value: object, what: str) -> dict[str, Gate]:
    if "discovery" in parse_mapping(value, what):
        raise InputError(f"{what}.discovery is built in and takes no settings. Remove it.")
    given = {k: v for k, v in parse_mapping(value, what, (*GATES, "data")).items() if v is not None}
    if "data" in given and "topology" in given:
        raise InputError(f"{what} has both 'data' and 'topology', which are one gate. Merge them.")
    spelt = {"topology" if key == "data" else key: key for key in given}
    return {
        name: _gate(name, given[spelt[name]], f"{what}.{spelt[name]}")
        for name in GATES
        if name in spelt
    }


def _gate(name: str, value: object, what: str) -> Gate:
    entry = _stated(value, what, _KEYS[name])

    def field(key: str, read: Callable[[object, str], T], default: T) -> T:
        return read(entry[key], f"{what}.{key}") if key in entry else default

    only_looks = name == "topology" and not {*_COMMON, "ready", "within"} & set(entry)
    within = field("within", _seconds, None)
    gate = Gate(
        command=[] if only_looks else parse_command(entry.get("command"), f"{what}.command"),
        timeout=field("timeout", _seconds, within or _GATE_SECONDS),
        expect=_expectations(entry.get("expect"), f"{what}.expect", name == "performance"),
        repeats=0 if only_looks else field("repeats", _repeats, 3 if name == "memory" else 1),
        ready=field("ready", parse_command, []),
        within=within,
        peak=field("peak", parse_expression, None),
        unit=field("unit", _unit, MIB),
        growth=field("growth", _growth, None),
        noise=field("noise", parse_percentage, Margin(0.05, True)),
        storage=field("storage", _paths, []),
        storage_timeout=field("storage_timeout", _seconds, 30),
        links={key: field(key, parse_count, 0) for key in _LINKS if key in entry},
    )
    if name == "performance" and not gate.expect:
        raise InputError(f"{what}.expect is missing. Give a value with a min or a max.")
    if name == "memory" and not gate.peak:
        if "unit" in entry:
            raise InputError(f"{what}.unit is the unit of 'peak', which is missing.")
        if gate.repeats < 2:
            raise InputError(f"{what}.repeats is 1, which cannot show growth. Write 2 or more.")
    if within and within > gate.timeout:
        raise InputError(
            f"{what}.within is {within} s, longer than its timeout of {gate.timeout} s. "
            "Raise the timeout, or leave it out."
        )
    return gate


def _expectations(value: object, what: str, with_noise: bool) -> list[Expectation]:
    entries = [value] if isinstance(value, Mapping) else parse_list(value, what)
    return [
        parse_expectation(entry, f"{what}[{index}]", with_noise=with_noise)
        for index, entry in enumerate(entries)
    ]


def _seconds(value: object, what: str) -> int:
    seconds = parse_duration(value, what)
    if not seconds:
        raise InputError(f"{what} is {value!r}. Write a duration of 1s or more.")
    return seconds


def _repeats(value: object, what: str) -> int:
    return parse_count(value, what, minimum=1)


def _unit(value: object, what: str) -> int:
    text = str(value).strip().lower()
    if not re.fullmatch("b|bytes?|[kmgt]i?b?", text):
        raise InputError(f"{what} is {value!r}. Write a unit such as bytes, MiB or GB.")
    return 1 if text.startswith("b") else parse_size(f"1{text}", what)


def _growth(value: object, what: str) -> Margin:
    if str(value).strip().endswith("%"):
        return parse_margin(value, what)
    return Margin(parse_size(value, what) / MIB, False)


def _paths(value: object, what: str) -> list[str]:
    paths = parse_names(value, what)
    for path in paths:
        if not path.startswith("/"):
            raise InputError(f"{what} has {path!r}. Write an absolute path.")
    return paths
