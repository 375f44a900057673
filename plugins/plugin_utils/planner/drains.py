"""The rules that every drain must satisfy, and the reason when one does not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ...module_utils.errors import InputError
from ...module_utils.values import parse_names, suggest
from ..classes import classify
from ..contracts import parse_workloads
from ..fleet import parse_fleet, parse_hosts
from ..hostlist import abbreviate
from .capacity import Capacity
from .limits import Domain, domains_of, parse_domain_limits, unavailable_limit
from .shapes import Vector


class Drains:
    """A fleet with some hosts out, and what may still be taken from it."""

    def __init__(
        self,
        fleet: object,
        workloads: object,
        *,
        unavailable: object,
        max_unavailable: object,
        domain_limits: object,
        accept_shortfall: object,
    ) -> None:
        self.nodes = parse_fleet(fleet)
        self.classes = classify(self.nodes.values())
        contracts = parse_workloads(workloads, self.nodes.values())
        waived = _parse_waived(accept_shortfall, [contract.name for contract in contracts])
        required = [c for c in contracts if (c.replicas or not c.counted) and c.name not in waived]
        self.capacity = Capacity(self.classes, required)
        self._limit = unavailable_limit(max_unavailable, len(self.nodes))
        self._domain_limits = parse_domain_limits(domain_limits, self.nodes)
        self.domains = {
            host: tuple(domain for domain in domains_of(node) if domain in self._domain_limits)
            for host, node in self.nodes.items()
        }
        self.down: set[str] = set()
        self.up = self.capacity.up(())
        self.room = self._limit
        self.domain_room = dict(self._domain_limits)
        self._shortfalls: dict[int, str | None] = {}
        for host in parse_hosts(unavailable, "unavailable", self.nodes):
            self.take(host)

    def take(self, host: str) -> None:
        """Count a host as out from now on."""
        self.down.add(host)
        self.up = self.without({self.capacity.shape_of[host]: 1})
        self.room -= 1
        for domain in self.domains[host]:
            self.domain_room[domain] -= 1

    def without(self, counts: Mapping[int, int]) -> Vector:
        """Count the nodes of each shape that stay up if this many more go."""
        return tuple(nodes - counts.get(shape, 0) for shape, nodes in enumerate(self.up))

    def shapes(self, hosts: Iterable[str]) -> Counter[int]:
        """Count hosts by shape."""
        return Counter(self.capacity.shape_of[host] for host in hosts)

    def objection(self, host: str) -> str | None:
        """Say why this host cannot go out as well, or return None if it can."""
        if self.room <= 0:
            return (
                f"max_unavailable is {self._limit}, with {len(self.down)} already out. "
                "Bring a host back, or raise max_unavailable."
            )
        for domain in self.domains[host]:
            if self.domain_room[domain] <= 0:
                return self._full(domain)
        shape = self.capacity.shape_of[host]
        # Hosts are only ever taken, so a shape that was refused stays refused.
        if not self._shortfalls.get(shape):
            self._shortfalls[shape] = self._shortfall(shape)
        return self._shortfalls[shape]

    def _full(self, domain: Domain) -> str:
        kind, name = domain
        limit = self._domain_limits[domain]
        return (
            f"The limit for {kind} {name} is {limit}, with {limit - self.domain_room[domain]} "
            f"already out. Bring a host back, or raise domain_limits.{kind}."
        )

    def _shortfall(self, shape: int) -> str | None:
        capacity, up = self.capacity, self.without({shape: 1})
        before = capacity.packer.fits(self.up)
        after = capacity.packer.fits(up) if before else before
        if after:
            return None
        when = "Without this host," if before else "Even with this host,"
        ways_on = "lower replicas, name the workload in accept_shortfall"
        ways_on += ", or leave this host out" if before else ", or bring hosts back"
        found = []
        for workload, contract in enumerate(capacity.contracts):
            budget = capacity.alone(workload, up if before else self.up)
            if budget["short"]:
                cures = budget["cure_options"]
                cure = f"{cures[0]['nodes']} more of {cures[0]['class']}" if cures else "no class"
                found.append(
                    f"{contract.name} has room for {budget['slots']} of {budget['required']} "
                    f"replicas, {budget['short']} short ({cure} would cure it)"
                )
        if not found:
            names = abbreviate(self._rivals(shape if before else None), most=8)
            found = [
                f"{names} each fit alone, but not together"
                if after is False
                else f"no packing of {names} was found, though none is ruled out"
            ]
        return f"{when} {'; '.join(found)}. Add nodes, {ways_on}."

    def _rivals(self, shape: int | None) -> list[str]:
        """Name the workloads that compete for a shape, directly or through other shapes."""
        users = [{w for w, need in enumerate(s.needs) if need} for s in self.capacity.shapes]
        rivals = set().union(*users) if shape is None else set(users[shape])
        while more := set().union(*(group for group in users if group & rivals)) - rivals:
            rivals |= more
        return [self.capacity.contracts[workload].name for workload in rivals]


def _parse_waived(value: object, names: Sequence[str]) -> list[str]:
    waived = parse_names(value, "accept_shortfall")
    for name in waived:
        if name not in names:
            raise InputError(
                f"accept_shortfall names {name!r}, which is not a workload.{suggest(name, names)} "
                f"The workloads are: {', '.join(names) or 'none'}."
            )
    return waived
