"""Configure and run SSSD, and prove that the directory answers through it."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import files, services, storage
from ..command import attempt, run, wait_until
from ..errors import MotleyError
from ..packages import manager
from ..part import Data
from . import accounts, numbers
from .sudo import MARK

CONF = Path("/etc/sssd/sssd.conf")
CA = Path("/etc/sssd/motley-ca.pem")
KEYTAB = Path("/etc/krb5.keytab")
_SECRET = r"^.*(authtok|secret|password)\s*=.*$"
# Debian enables these, and they fail where sssd.conf lists their services.
_SOCKETS = ("sssd-nss.socket", "sssd-pam.socket", "sssd-pam-priv.socket")
_PROOF_S = 45


def packages(directory: Data, rpm: bool | None = None) -> list[str]:
    own = ["sssd-ad", "adcli"] if _is_ad(directory) else ["sssd-ldap"]
    if manager.is_dnf() if rpm is None else rpm:
        return [*own, "sssd-tools", "authselect", "oddjob-mkhomedir"]
    return [*own, "sssd-tools", "libnss-sss", "libpam-sss"]


def _is_ad(directory: Data) -> bool:
    return "ad_domain" in directory["settings"]


def render(directory: Data, secrets: Data) -> str:
    settings = dict(directory["settings"])
    if not _is_ad(directory):
        trusted = "pki/tls/certs/ca-bundle" if manager.is_dnf() else "ssl/certs/ca-certificates"
        settings.setdefault("ldap_tls_cacert", CA if secrets.get("ca") else f"/etc/{trusted}.crt")
        if secrets.get("password"):
            settings["ldap_default_authtok"] = secrets["password"]
    name = directory["domain"]
    head = [MARK, "[sssd]", "services = nss, pam", f"domains = {name}", "", f"[domain/{name}]"]
    return "\n".join([*head, *(f"{key} = {value}" for key, value in settings.items()), ""])


def can_join(directory: Data, secrets: Data) -> None:
    if _is_ad(directory) and not (
        KEYTAB.exists() or secrets.get("keytab") or directory["join_user"]
    ):
        raise MotleyError(
            f"This host has no {KEYTAB}, so it is not in {directory['domain']}. Set "
            "identity_ad_join_user and identity_ad_join_password, or identity_ad_keytab_file."
        )


def _join(directory: Data, secrets: Data, check_mode: bool) -> bool:
    """Say whether the host had to join. SSSD renews the keytab, so one that is there stays."""
    changed = False
    if secrets.get("keytab"):
        content = base64.b64decode(secrets["keytab"])
        entry = files.Entry(str(KEYTAB), content=content, mode="0600", secret=True, force=False)
        changed = files.sync([entry], check_mode)["changed"]
    where = [f"--domain={directory['domain']}"]
    servers = directory["settings"].get("ad_server", "").replace(",", " ").split()
    tries = [[*where, f"--domain-controller={server}"] for server in servers] or [where]
    if check_mode:
        return changed or not KEYTAB.exists()
    said = ""
    for words in tries if KEYTAB.exists() else ():
        output = attempt(["adcli", "testjoin", *words])
        if not output.code:
            return changed
        said = output.complaint
    for words in tries if directory["join_user"] else ():
        words = [*words, f"--login-user={directory['join_user']}", "--stdin-password"]
        words += [f"--domain-ou={directory['ou']}"] if directory["ou"] else []
        output = attempt(["adcli", "join", *words], stdin=secrets["join_password"])
        if not output.code:
            return True
        said = output.complaint
    raise MotleyError(
        f"{directory['domain']} does not accept this host: {said}. Check identity_ad_join_user and "
        "identity_ad_join_password, or the keytab, and that DNS finds the domain's controllers."
    )


def _entries(text: str, ca: str | None) -> list[files.Entry]:
    old = storage.read(CONF)
    # From 2.10 SSSD's unit sets the owner and mode that it wants, at every start.
    closed = old is not None and not CONF.stat().st_mode & 0o027
    conf = files.Entry(
        str(CONF),
        content=text.encode(errors="surrogateescape"),
        mode=None if closed else "0600",
        validate="sssctl config-check --config %s",
        redact=_SECRET,
        backup=old is not None and not old.startswith(MARK),
    )
    if ca is None:
        return [conf, files.Entry(str(CA), "absent")]
    return [conf, files.Entry(str(CA), content=ca.encode())]


def _answer(probes: Sequence[str], fresh: bool) -> dict[str, int]:
    """With `fresh`, one from the cache does not count: SSSD gives those while it is offline."""
    for name in probes:
        if fresh:
            attempt(["sss_cache", "--user", name])
        if found := numbers.of(numbers.lookup("passwd", [name], "sss")):
            if not fresh:
                return found
            shown = attempt(["sssctl", "user-show", name]).out
            return found if re.search(r"^Cache entry expiration time: \d", shown, re.M) else {}
    return {}


def _prove(directory: Data, probes: Sequence[str], before: Data, check_mode: bool) -> None:
    if not wait_until(lambda: _answer(probes, not check_mode), _PROOF_S):
        raise MotleyError(
            f"SSSD does not get the user {probes[0]} from the directory. See "
            f"/var/log/sssd/sssd_{directory['domain']}.log, and check identity_probe_user and "
            "identity_sssd_settings."
        )
    for name, uid in numbers.of(numbers.lookup("passwd", before, "sss")).items():
        if before.get(name, uid) != uid:
            raise MotleyError(
                f"The new settings would change {name}'s uid from {before[name]} to {uid}. If "
                "that is meant, stop sssd and empty /var/lib/sss/db first."
            )


def converge(
    directory: Data, secrets: Data, probes: Sequence[str], check_mode: bool
) -> dict[str, Any]:
    joined = _is_ad(directory) and _join(directory, secrets, check_mode)
    old, old_ca, active = storage.read(CONF), storage.read(CA), services.is_active("sssd")
    text, ca = render(directory, secrets), secrets.get("ca")
    result = files.sync(_entries(text, ca), check_mode)
    digest = hashlib.sha256(f"{text}{ca}".encode()).hexdigest()
    loaded = storage.load_state("identity").get("loaded")
    due = bool(joined or result["changed"] or not active or loaded != digest)
    if check_mode and due:
        return {**result, "changed": True}
    before = _answer(probes, False) if due and active else {}
    try:
        if due:
            accounts.note(loaded=None)
            for socket in _SOCKETS:
                if attempt(["systemctl", "is-enabled", socket]).out.strip() == "enabled":
                    attempt(["systemctl", "stop", socket])
                    run(["systemctl", "disable", socket])
            services.control("restart", "sssd")
            attempt(["sss_cache", "--everything"])
            if not services.is_active("sssd"):
                raise MotleyError("sssd does not start. See 'journalctl -u sssd'.")
        _prove(directory, probes, before, check_mode)
    except MotleyError as error:
        if not (active and old and result["changed"]):
            raise
        back = [
            files.Entry(str(path), content=content.encode(errors="surrogateescape"))
            for path, content in ((CONF, old), (CA, old_ca))
            if content is not None
        ]
        files.sync(back, False)
        services.control("restart", "sssd")
        attempt(["sss_cache", "--everything"])
        accounts.note(loaded=loaded)
        raise MotleyError(f"{error} The previous {CONF} is back.") from None
    if not check_mode:
        accounts.note(loaded=digest)
    return {**result, "changed": services.enable("sssd", check_mode) or due}
