"""Values that end up on one line of a configuration file, and lists on one line of a message."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .errors import InputError
from .values import parse_list, parse_mapping, parse_text


def parse_line(value: object, what: str, pattern: str = ".+", like: str = "text") -> str:
    """Read text that matches a pattern; `like` describes it in the error."""
    text = parse_text(value, what)
    if not text.isprintable():
        raise InputError(f"{what} is {value!r}. Write it on one line, with no control character.")
    if not re.fullmatch(pattern, text, re.ASCII):
        raise InputError(f"{what} is {value!r}. Write {like}.")
    return text


def parse_lines(value: object, what: str, pattern: str = ".+", like: str = "text") -> list[str]:
    """Read a list of such texts, without repeats; one may stand alone."""
    items = [value] if value and isinstance(value, str) else parse_list(value or None, what)
    texts = (parse_line(item, f"{what}: an entry", pattern, like) for item in items)
    return list(dict.fromkeys(texts))


def parse_settings(value: object, what: str) -> dict[str, str | bool | None]:
    """Read keys that are passed through to a program. Null removes one of Motley's."""
    return {
        parse_line(key, f"{what}: a key", r"[\w.]+", "the setting's name"): (
            item if item is None or isinstance(item, bool) else parse_line(item, f"{what}.{key}")
        )
        for key, item in parse_mapping(value, what).items()
    }


def some(items: Iterable[str], most: int = 6, between: str = ", ") -> str:
    """Name the first few."""
    names = list(items)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return between.join(names[:most]) + more
