"""The munge or JWT key that the operator supplies, if any."""

from __future__ import annotations

from pathlib import Path

from ansible.errors import AnsibleError

from ..module_utils.errors import InputError
from ..plugin_utils.munge_plan import checked_key, decode_key
from .cluster import ClusterAction


def given_key(action: ClusterAction, kind: str = "munge") -> bytes | None:
    text, name = action.setting(f"{kind}_key"), action.setting(f"{kind}_key_file")
    if text and name:
        raise InputError(f"Both {kind}_key and {kind}_key_file are set. Keep one.")
    if not name:
        return decode_key(str(text), kind) if text else None
    what = f"{kind}_key_file {name}"
    try:
        return checked_key(action.read_file(str(Path(name).expanduser())), what, kind)
    except AnsibleError as error:
        raise InputError(f"{what} cannot be read on the Ansible controller: {error}") from None
