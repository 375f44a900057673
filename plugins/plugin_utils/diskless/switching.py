"""Send empty diskless nodes to other images, and wait until they say that they run them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

from ...module_utils.netboot.protocol import TECHNICIAN, short

CheckIn = Mapping[str, Any]
POLL_SECONDS = 5


class Hands(Protocol):
    def assign(self, images: Mapping[str, str]) -> None: ...

    def check_ins(self, hosts: Sequence[str]) -> Mapping[str, CheckIn]:
        """Return each host's newest check-in, with its `age` in seconds."""

    def cycle(self, host: str) -> str | None:
        """Cycle a host's power, or say why that could not be done."""

    def now(self) -> float: ...

    def pause(self, seconds: float) -> None: ...


def switch(
    hands: Hands,
    images: Mapping[str, str],
    *,
    there: Collection[str] = (),
    cycled: Collection[str] = (),
    timeout: int,
    blank: bool = False,
) -> dict[str, str]:
    """Return what went wrong, by host.

    The hosts in `there` run their image already. Those in `cycled` get a power cycle, and the
    others are left to their agents. With `blank`, a node may come up unconfigured.
    """
    hands.assign(images)
    due = [host for host in images if host not in there]
    uncycled = {host: why for host in due if host in cycled and (why := hands.cycle(host))}
    began, errors = hands.now(), {}
    while due:
        hands.pause(POLL_SECONDS)
        # Taken first, so that nothing said before the switch can pass for an answer.
        elapsed = hands.now() - began
        said = {h: each for h, each in hands.check_ins(due).items() if each["age"] <= elapsed}
        for host in list(due):
            report = said.get(host, {})
            if report.get("image") == images[host] and report["state"] in ("ready", "blank"):
                due.remove(host)
                if report["state"] == "blank" and not blank and report["kind"] != TECHNICIAN:
                    errors[host] = f"it came up without its configuration{_detail(report)}"
            elif elapsed >= timeout:
                due.remove(host)
                errors[host] = _overdue(images[host], report, timeout, uncycled.get(host))
    return errors


def _detail(report: CheckIn) -> str:
    return f" ({report['detail']})" if report.get("detail") else ""


def _overdue(digest: str, report: CheckIn, timeout: int, uncycled: str | None) -> str:
    text = f"it did not check in with image {short(digest)} within {timeout} s"
    if report.get("image"):  # A node's word may lack any field.
        text += f"; it last said {report['state']} on {short(report['image'])}{_detail(report)}"
    return f"{text}; its power was not cycled, since {uncycled}" if uncycled else text
