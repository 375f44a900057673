"""The section `image` of a release: what goes into an image, or the digest of a built one.

In a node's stack it holds the digest alone, and is empty while no such image has been built.
"""

from __future__ import annotations

import posixpath
from typing import Any

from ..errors import InputError, MotleyError
from ..netboot import protocol
from ..packages.versions import NAME
from ..part import Data, Part
from ..values import parse_list, parse_mapping, parse_names, parse_text


def _digest(value: object, what: str) -> str:
    digest = f"sha256:{protocol.hex_of(parse_text(value, what).lower())}"
    if not protocol.DIGEST.fullmatch(digest):
        raise InputError(
            f"{what} is {value!r}. Write sha256: and all 64 digits, as the playbook 'image' does."
        )
    return digest


def _packages(value: object, what: str) -> list[str]:
    names = parse_names(value, what)
    for name in names:
        if not NAME.fullmatch(name):
            raise InputError(f"{what} names {name!r}, which is no package's name.")
    return sorted(set(names))


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} is {value!r:.80}. Write it as text, in quotes.")
    return value.replace("\r\n", "\n")


def _commands(value: object, what: str) -> list[str]:
    lines = [value] if isinstance(value, str) else parse_list(value, what)
    return [_text(line, f"{what}: an entry") for line in lines]


def _files(value: object, what: str) -> dict[str, str]:
    files = parse_mapping(value, what)
    for path in map(str, files):
        if not path.startswith("/") or posixpath.normpath(path) != path or path == "/":
            raise InputError(f"{what} names {path!r}. Write a file's full path, such as /etc/motd.")
    return {str(path): _text(text, f"{what}.{path}") for path, text in files.items()}


_READERS = {"digest": _digest, "packages": _packages, "commands": _commands, "files": _files}


class Image(Part):
    key = "image"

    def parse(self, value: object, what: str) -> dict[str, Any]:
        given = parse_mapping(value, what, _READERS)
        read = {k: _READERS[k](v, f"{what}.{k}") for k, v in given.items() if v is not None}
        # A release that says what goes into its image does not inherit a finished one.
        unpinned = {"digest": None} if given else {}
        return {**unpinned, **dict.fromkeys(given), **read}

    def applies(self, hardware: Data, options: Data) -> bool:
        return bool(options.get("diskless"))

    def look(self, hardware: Data, installed: Data) -> dict[str, Any]:
        return {"running": protocol.running()}

    def check(self, wanted: Data, options: Data, survey: Data) -> None:
        if not wanted.get("digest"):
            raise MotleyError(
                "No image has been built for it from the release as that is now defined. Run the "
                "playbook 'image' with the same motley_release first."
            )
        if not survey[self.key]["running"]:
            raise MotleyError(
                "It is in the group diskless, and has not booted one of Motley's images. Drain it "
                "and boot it from the network, or take it out of that group."
            )

    def departures(self, wanted: Data, survey: Data) -> list[str]:
        digest, running = wanted.get("digest"), survey[self.key]["running"]
        if not digest or digest == running:
            return []
        now = f"image {protocol.short(running)}" if running else "no image"
        return [f"it runs {now}, not {protocol.short(digest)}"]


PART = Image()
