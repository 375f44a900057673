"""Lay the inventory over an adopted slurmdbd.conf."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import InputError
from ...module_utils.slurm.survey import digest
from ...module_utils.slurm.text import Files
from ...module_utils.slurmdbd import conf
from ...module_utils.values import parse_mapping
from .. import jwt_plan
from ..cluster import Cluster
from ..slurm_settings import overlay
from . import checks
from .base import DATABASE, note


def text(
    cluster: Cluster, host: str, asked: Mapping[str, str], options: Mapping[str, Any]
) -> str | None:
    """`asked` holds the keys that have variables of their own. The password stays hidden."""
    texts = options.get(DATABASE) or {}
    if not isinstance(texts, Mapping) or not isinstance(texts.get(host, ""), str):
        raise InputError(f"{DATABASE} is to hold the text of {conf.NAME} under each host's name.")
    if not texts.get(host):
        return None
    files = Files({conf.NAME: texts[host]})
    before = files.settings(conf.NAME)
    given = parse_mapping(options.get("slurmdbd_settings"), "slurmdbd_settings")
    after = overlay(before, {**asked, **given}, "slurmdbd_settings", (0, 0))
    jwt_plan.add_keys(after, "slurmdbd_settings", cluster, options)
    files.set(conf.NAME, {**dict.fromkeys(before), **after})
    return files.texts()[conf.NAME]


def is_known(cluster: Cluster, found: Mapping[str, Any], coming: str | None) -> bool:
    """Say whether the host's file is as it was adopted, or as Motley has edited it."""
    if coming is None:
        return False
    known = [*note(cluster).get("digests", []), digest(coming)]
    return bool(found.get("loaded")) or found.get("digest") in known


def refuse_losses(cluster: Cluster, host: str, coming: str, forget: object) -> None:
    if not note(cluster):
        return
    now = cluster.surveys[host]["slurmdbd"].get("names", [])
    checks.refuse_losses(cluster, host, now, conf.names(coming), forget)
