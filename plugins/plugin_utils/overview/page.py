"""Print the data as one HTML page, which needs no network and no script."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from . import chart, summary, wording

MOST_ROWS = 300  # Of a list; the JSON has them all.
_TONES = {
    word: tone
    for tone, words in (
        ("good", ("candidate", "qualified", "passed", "resumed", "released")),
        ("bad", ("failed", "stranded", "lost", "set aside", "withheld", "revoked")),
        ("warn", ("stale", "waiting", "restoring", "restored", "left out", "took over")),
    )
    for word in words
}
_GATE_ORDER = ("discovery", "job", "correctness", "memory", "performance", "topology", "recovery")


def render(data: Mapping[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        fold=wording.fold,
        counted=wording.count,
        utc=wording.utc,
        hardware=wording.hardware,
        tone=_tone,
        flat=_flat,
        in_order=_in_order,
    )
    waves = data["upgrade"]["waves"]
    courses = sorted(data["capacity"].items(), key=lambda item: not item[1]["required"])
    nodes = data["nodes"]
    if len(nodes) > MOST_ROWS:
        nodes = sorted(nodes, key=lambda group: not (group["step"] or group["out"]))
    return environment.get_template("page.html.j2").render(
        **data,
        verdict=wording.verdict(data),
        fit=wording.fit(data["budget"]),
        stats=summary.stats(data),
        charts={name: chart.chart(course, waves) for name, course in courses},
        base=chart.BASE,
        most=MOST_ROWS,
        shown_nodes=nodes,
        shown_events=_worth_showing(data["timeline"]),
    )


def _tone(word: str) -> str:
    return _TONES.get(word, "plain")


def _worth_showing(events: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Choose what went wrong, then the newest of the rest, and keep their order."""
    ranked = sorted(range(len(events)), key=lambda n: (_tone(events[n]["kind"]) == "bad", n))
    return [events[n] for n in sorted(ranked[-MOST_ROWS:])]


def _in_order(gates: Mapping[str, Any]) -> list[tuple[str, Any]]:
    names = [name for name in _GATE_ORDER if name in gates]
    return [(name, gates[name]) for name in dict.fromkeys([*names, *gates])]


def _flat(value: object) -> list[tuple[str, str]]:
    return list(_leaves(value, "")) if value else []


def _leaves(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and any(isinstance(item, (Mapping, list)) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else str(key))
    elif value is not None:
        text = f"{value:.6g}" if isinstance(value, float) else value
        yield path, text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
