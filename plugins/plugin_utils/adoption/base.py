"""The adopted files as the inventory holds them, and what the ledger notes of them."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ...module_utils.errors import InputError
from ...module_utils.slurm import conf
from ...module_utils.values import parse_list, parse_mapping, parse_names
from ..cluster import ADOPTED, Cluster
from ..hostlist import expand

FILES, VARIANTS, DATABASE = (
    "slurm_adopted_files",
    "slurm_adopted_variants",
    "slurmdbd_adopted_files",
)
SETTINGS = (FILES, VARIANTS, DATABASE, "slurm_class_features")
Texts = dict[str, str]


class Base(NamedTuple):
    files: Texts  # The first controller's, and those of every host that has no others.
    own: dict[str, Texts]  # Hosts with the same files share one mapping.

    def of(self, host: str) -> Texts:
        return self.own.get(host, self.files)


def parse(options: Mapping[str, Any]) -> Base | None:
    if not options.get(FILES):
        return None
    files = _over({}, options[FILES], FILES)
    if not conf.parse(files.get("slurm.conf", "")) or files["slurm.conf"].startswith(conf.MARK):
        raise InputError(f"{FILES} has no slurm.conf of the site's. Run 'adopt' to write it.")
    own: dict[str, Texts] = {}
    for number, given in enumerate(parse_list(options.get(VARIANTS) or None, VARIANTS)):
        what = f"{VARIANTS}[{number}]"
        variant = parse_mapping(given, what, ("hosts", "files"))
        texts = _over(files, variant.get("files"), f"{what}.files")
        for text in parse_names(variant.get("hosts"), f"{what}.hosts"):
            for host in expand(text):
                if own.setdefault(host, texts) is not texts:
                    raise InputError(f"{VARIANTS} names {host} twice. Keep one.")
    return Base(files, own)


def _over(under: Texts, given: object, what: str) -> Texts:
    # The values stay out of the messages, since they may hold a password.
    if not isinstance(given, Mapping):
        raise InputError(f"{what} is no mapping. Give each file's text under its name.")
    merged = {**under, **given}
    for name, text in merged.items():
        if not isinstance(text, (str, type(None))) or not posixpath.basename(str(name)):
            raise InputError(f"{what}.{name} is not a file's text. Write it as a block, after '|'.")
    return {str(name): text for name, text in merged.items() if text is not None}


def note(cluster: Cluster) -> dict[str, Any]:
    """Return the ledger's note, which is empty for a cluster that was not adopted.

    `nodes` holds Slurm's name for each host that the files define, `added` the nodes that Motley
    has put in since, and `names` what may go only by consent. `digests` stands for every text that
    was adopted or written, on one of the `hosts`.
    """
    return dict(cluster.notes.get(ADOPTED) or {})


def known_digests(noted: Mapping[str, Any]) -> dict[str, frozenset[str]]:
    """Return them by host. One that was never read may differ from the others in ways unknown."""
    return dict.fromkeys(noted.get("hosts", []), frozenset(noted.get("digests", [])))


def extended(old: Mapping[str, Any], **more: Iterable[str]) -> dict[str, Any]:
    return {**old, **{key: sorted({*old.get(key, []), *new}) for key, new in more.items()}}
