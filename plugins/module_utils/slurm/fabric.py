"""Read which switch is cabled to what from the output of ibnetdiscover."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import Any

from ..errors import InputError

_BLOCK = re.compile(r'(Switch|Ca|Rt)\s+\d+\s+"[A-Z]-([0-9a-f]{16})"\s*#\s*"(.*)"')
_PORT = re.compile(r'\[\d+\][^"]*"([A-Z])-([0-9a-f]{16})"[^#]*#\s*"(.*)"')
# A line of --ports, for a switch's port that has a link.
_PAIR = re.compile(
    r"SW\s+\d+\s+\d+\s+0x([0-9a-f]{16})\s.*? - (SW|CA)\s+\d+\s+\d+\s+0x([0-9a-f]{16})"
    r"\s+\( '(.*)' - '(.*)' \)"
)


def parse(text: str, what: str) -> dict[str, Any]:
    """Return `switches` (description and neighbours, by GUID) and `hosts` (each one's switches).

    An adapter's host is the first word of its description. That may be no host at all, such as
    the vendor's name on an aggregation node.
    """
    names: dict[str, str] = {}
    links: dict[str, set[str]] = defaultdict(set)
    hosts: dict[str, set[str]] = defaultdict(set)

    def cable(switch: str, kind: str, peer: str, description: str) -> None:
        if kind == "S":
            names.setdefault(peer, description)
            links[switch].add(peer)
            links[peer].add(switch)
        elif description.split():
            hosts[description.split()[0].split(".")[0].lower()].add(switch)

    current = None
    for line in map(str.strip, text.lstrip("\ufeff").splitlines()):
        if block := _BLOCK.match(line):
            current = block[2] if block[1] == "Switch" else None
            if current:
                names[current] = block[3]
        elif current and (port := _PORT.match(line)):
            cable(current, port[1], port[2], port[3])
        elif pair := _PAIR.match(line):
            names[pair[1]] = pair[4]
            cable(pair[1], pair[2][0], pair[3], pair[5])
    if not names:
        raise InputError(
            f"{what} lists no switch. Give it the output of 'ibnetdiscover' or "
            "'ibnetdiscover --ports', from a port that is cabled to one."
        )
    return {
        "switches": {
            guid: {"description": name, "links": sorted(links[guid])}
            for guid, name in names.items()
        },
        "hosts": {host: sorted(switches) for host, switches in hosts.items()},
    }
