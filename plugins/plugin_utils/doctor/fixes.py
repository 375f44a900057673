"""The steps that fix a fault. Which hosts they are for is filled in once findings are grouped."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils.errors import InputError
from ..hostlist import compress, natural_key

# Where a step is taken, unless on a named host. No host's name has a space.
EACH, ANSIBLE, HANDS = "on each host", "where Ansible runs", "by hand"
# No path or name can hold a NUL.
_PLAY, _LIMIT, _WITH_HEAD, _HOSTS = "\0play", "\0limit", "\0head", "\0hosts"
NODE_RANGE, NODE_LIST = "\0range", "\0nodes"


class Step(NamedTuple):
    where: str
    command: str


def run(*argv: object, where: str = EACH) -> Step:
    return Step(where, shlex.join(map(str, argv)))


def by_hand(text: str) -> Step:
    return Step(HANDS, text)


def playbook(name: str, *words: str, **variables: str) -> Step:
    pairs = (f"{key}={_for_ansible(value)}" for key, value in variables.items())
    extra = (f"-e {shlex.quote(pair)}" for pair in pairs)
    return Step(ANSIBLE, " ".join([_PLAY, f"motley.cluster.{name}", *words, *extra]))


def _for_ansible(value: str) -> str:
    """Ansible splits the text of -e at spaces."""
    return f'"{value}"' if " " in value else value


def site(**variables: str) -> Step:
    return playbook("site", _LIMIT, **variables)


def again(**variables: str) -> Step:
    return playbook("doctor", _LIMIT, **variables)


def accept() -> Step:
    return playbook("accept", _HOSTS)


def power_on() -> Step:
    return playbook("power", _HOSTS, power_state="on")


def give_back(**variables: str) -> Step:
    return playbook("repair", _WITH_HEAD, _HOSTS, motley_repaired="true", **variables)


def while_held(compute: bool, fault: str, *steps: Step, **variables: str) -> list[Step]:
    """Put steps that would disturb jobs between a node's drain and its return through the gates."""
    if not compute:
        return [*steps, *([site(**variables)] if variables else [])]
    return [playbook("repair", _HOSTS, motley_reason=fault), *steps, give_back(**variables)]


def ranges(hosts: Sequence[str]) -> str:
    try:
        return compress(hosts)
    except InputError:  # Ansible allows names that Slurm does not.
        return ",".join(sorted(hosts, key=natural_key))


def spelled(
    step: Step, hosts: Sequence[str], nodes: Sequence[str], head: str, inventories: Sequence[str]
) -> str:
    """`nodes` are the scheduler's names for `hosts`."""
    command = step.command
    sources = [word for source in inventories for word in ("-i", source)]
    for mark, words in (
        (_PLAY, ["ansible-playbook", *sources]),
        (_LIMIT, ["--limit", ",".join(hosts)]),
        (_WITH_HEAD, ["--limit", ",".join(dict.fromkeys([head, *hosts]))]),
        (_HOSTS, ["-e", f"motley_hosts={ranges(hosts)}"]),
        (NODE_RANGE, [f"NodeName={ranges(nodes)}"]),
        (NODE_LIST, nodes),
    ):
        command = command.replace(mark, shlex.join(words))
    return command
