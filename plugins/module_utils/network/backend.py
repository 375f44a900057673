"""What Motley needs of a program that manages a host's network."""

from __future__ import annotations

from collections.abc import Sequence

from ..files import Entry
from .spec import Interface

MARK = "# Written by Motley. Changes are overwritten.\n"
MONITOR_MS = 100
Commands = list[Sequence[str]]


class Backend:
    mode = "0644"
    at_boot: tuple[Sequence[str], ...] = ()  # To run once an undo at boot has restored the files.

    def render(self, interface: Interface) -> dict[str, str]:
        """Return an interface's files, by path."""
        raise NotImplementedError

    def prepare(self, interfaces: Sequence[Interface]) -> list[Entry]:
        """Refuse what cannot work, and return any change that the site's own files need."""
        return []

    def stop(self, interfaces: Sequence[Interface]) -> Commands:
        """Let go of interfaces while their files are still there."""
        return []

    def start(self, interfaces: Sequence[Interface], released: Sequence[str]) -> Commands:
        """Read the files again and apply those of `interfaces`. The `released` have lost theirs."""
        raise NotImplementedError

    def resume(self, names: Sequence[str]) -> Commands:
        """Return what would hand these interfaces back to the site's configuration of now."""
        return []


def ini(*sections: tuple[str, Sequence[tuple[str, object]]]) -> str:
    """Print sections, less the keys whose value is None and the sections that have no other."""
    text = MARK
    for title, pairs in sections:
        lines = "".join(f"{key}={value}\n" for key, value in pairs if value is not None)
        text += f"\n[{title}]\n{lines}" if lines else ""
    return text
