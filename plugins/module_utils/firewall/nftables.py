"""A table of Motley's own. No other table is read or changed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import files, services, undo
from ..command import attempt, run, which
from ..part import Data
from ..subnets import version
from .options import ANYWHERE

FILE = "/etc/motley/firewall.nft"
UNIT = "motley-firewall.service"
_UNIT_FILE = f"/etc/systemd/system/{UNIT}"
_TABLE = "table inet motley"
# Naming the table first lets the deletion succeed where there is none. A file is one transaction.
_CLEAR = f"{_TABLE}\ndelete {_TABLE}\n"
_UNIT_TEXT = """\
# Written by Motley.
[Unit]
Description=Motley's nftables table
DefaultDependencies=no
Wants=network-pre.target
Before=network-pre.target
After=local-fs.target nftables.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={nft} -f {file}
ExecReload={nft} -f {file}

[Install]
WantedBy=multi-user.target
"""
_DROP_IN = "/etc/systemd/system/nftables.service.d/motley.conf"
_DROP_IN_TEXT = """\
# Written by Motley. This unit flushes every table, so it loads Motley's again.
[Service]
ExecStartPost=-{nft} -f {file}
ExecReload=-{nft} -f {file}
"""
_ALWAYS = (
    'iif "lo" accept',
    "ct state established,related accept",
    # By number, since a host may lack /etc/protocols.
    'meta l4proto { 1, 58 } accept comment "ICMP"',
    "meta nfproto ipv4 udp sport 67 udp dport 68 accept",
    "ip6 saddr fe80::/10 udp dport 546 accept",
)


def _lines(rule: Data) -> Iterator[str]:
    ports = f"{rule['protocol']} dport {{ {', '.join(rule['ports'])} }} " if rule["ports"] else ""
    end = f'{ports}{rule["action"]} comment "{rule["name"]}"'
    if rule["from"] == ANYWHERE:
        yield end
        return
    for family, word in ((4, "ip"), (6, "ip6")):
        if found := [text for text in rule["from"] if version(text) == family]:
            yield f"{word} saddr {{ {', '.join(found)} }} {end}"


def render(rules: Sequence[Data]) -> str:
    lines = [
        "type filter hook input priority 10; policy accept;",
        *_ALWAYS,
        *(line for rule in rules for line in _lines(rule)),
    ]
    body = "".join(f"\t\t{line}\n" for line in lines)
    mark = "# Written by Motley. Changes are overwritten.\n"
    return f"{mark}{_CLEAR}{_TABLE} {{\n\tchain input {{\n{body}\t}}\n}}\n"


def listing() -> str:
    """Return the table as it is loaded, or nothing."""
    return attempt(["nft", "--stateless", "--numeric-protocol", "list", *_TABLE.split()]).out


def _entries(rules: Sequence[Data]) -> list[files.Entry]:
    names = {"nft": which("nft") or "/usr/sbin/nft", "file": FILE}
    texts = {
        FILE: render(rules),
        _UNIT_FILE: _UNIT_TEXT.format(**names),
        _DROP_IN: _DROP_IN_TEXT.format(**names),
    }
    if not rules:
        return [files.Entry(path, state="absent") for path in texts]
    return [files.Entry(path, content=text.encode(), mode="0644") for path, text in texts.items()]


def _loading(text: str) -> list[str]:
    return ["sh", "-c", 'printf %s "$0" | nft -f -', text]


def plan(rules: Sequence[Data], confirmed: str, change: undo.Change) -> None:
    """Add to a change. `confirmed` is the listing that was last confirmed."""
    now = listing()
    diff = files.sync(_entries(rules), True)["diff"]
    header = {"before_header": _TABLE, "after_header": _TABLE}
    if now != (confirmed if rules else ""):
        diff.append({**header, "before": now, "after": confirmed if rules else ""})
    if rules and not diff and (not now or services.enable(UNIT, True)):
        diff.append({**header, "before": "", "after": "(loaded now and at boot)\n"})
    if diff and (rules or now):
        change.start.append(_loading(render(rules) if rules else _CLEAR))
        change.undo_start.append(_loading(_CLEAR + now))
    change.diff += diff


def keep(rules: Sequence[Data]) -> str:
    """Have the next boot load these rules, and return their listing."""
    if not rules and Path(_UNIT_FILE).exists():
        run(["systemctl", "disable", "--now", UNIT])
    if {_UNIT_FILE, _DROP_IN} & set(files.sync(_entries(rules), False)["changed_files"]):
        run(["systemctl", "daemon-reload"])
    if rules:
        services.enable(UNIT, False)
        services.control("start", UNIT)
    return listing()
