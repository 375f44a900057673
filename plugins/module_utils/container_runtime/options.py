"""Read the role's variables."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import InputError
from ..values import parse_flag, suggest

# Not the mirrors, which may hold passwords: these are logged as a survey's arguments.
NAMES = ("manage", "source", "sandbox_image", "nvidia", "amd")
_SOURCES = ("distribution", "docker")
_IMAGE = re.compile(r"[A-Za-z0-9][\w.:/-]*(?<![:/])(@sha256:[0-9a-f]{64})?", re.A)


class Options(NamedTuple):
    manage: bool
    source: str | None
    sandbox_image: str | None
    nvidia: bool
    amd: bool


def parse(given: Mapping[str, Any]) -> Options:
    given = {name: value for name, value in given.items() if value not in (None, "")}

    def flag(name: str) -> bool:
        return parse_flag(given.get(name, True), f"container_runtime_{name}")

    source = str(given.get("source", "auto")).strip().lower()
    if source not in ("auto", *_SOURCES):
        raise InputError(
            f"container_runtime_source is {given['source']!r}.{suggest(source, _SOURCES)} Write "
            f"auto, {' or '.join(_SOURCES)}."
        )
    image = str(given.get("sandbox_image", "")).strip()
    if image and ("://" in image or not _IMAGE.fullmatch(image)):
        raise InputError(
            f"container_runtime_sandbox_image is {given['sandbox_image']!r}. Write an image, such "
            "as registry.k8s.io/pause:3.10."
        )
    chosen = source if source in _SOURCES else None
    nvidia = flag("nvidia") and "toolkit" not in given.get("foreign", ())
    return Options(flag("manage"), chosen, image or None, nvidia, flag("amd"))
