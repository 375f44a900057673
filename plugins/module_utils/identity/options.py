"""The role's variables: listed accounts, administrators, and the directory."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..lines import parse_line, parse_lines, parse_settings
from ..part import Data
from ..values import parse_count, parse_flag, parse_list, parse_mapping

_LDAP = ("ldap_uri", "ldap_base", "ldap_bind_dn", "ldap_password", "ldap_ca_file")
_AD = ("ad_domain", "ad_servers", "ad_id_mapping", "ad_keytab_file", "ad_ou")
_AD_JOIN = ("ad_join_user", "ad_join_password")
OPTIONS = (
    *("enabled", "users", "groups", "admins", "admin_group", "sudo_rules", "ignore"),
    *(*_LDAP, *_AD, *_AD_JOIN, "probe_user", "sssd_settings", "make_homes"),
)
ADMIN_GID = 61000  # Above what useradd hands out, and below systemd's dynamic users.
_NAME = (r"[A-Za-z_][\w.-]{0,31}", "a name of at most 32 letters, digits, '.', '-' and '_'")
_MEMBER = (r"\w[\w.@-]*", "one user's name")
_PATH = (r"/[^:]*", "an absolute path")
_KEY = (r"(.+ )?(ssh|ecdsa|sk)-\S+ [A-Za-z0-9+/=]{40,}( .*)?", "the line of a .pub file")
_HOST = r"\w[\w.-]*"
_URI = rf"(?i:ldaps?)://({_HOST}|\[[0-9A-Fa-f:.]+\])(:[0-9]{{1,5}})?/?"
_NEEDED = ("id_provider", "ldap_uri", "ldap_search_base", "ldap_default_bind_dn", "ad_domain")
_USER_KEYS = ("uid", "gid", "group", "groups", "comment", "home", "shell", "system", "ssh_keys")


def _number(value: object, what: str) -> int:
    number = parse_count(value, what, minimum=1)
    if number in (65534, 65535) or number >= 2**31:
        raise InputError(f"{what} is {number}, which is reserved. Choose another.")
    return number


def _table(value: object, what: str, keys: tuple[str, ...]) -> dict[str, Data]:
    """Read entries by name, or a list of them with `name`. A bare number is the first key's."""
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        listed = [dict(parse_mapping(e, f"{what}: an entry")) for e in parse_list(value, what)]
        pairs = [(entry.pop("name", None), entry) for entry in listed]
    table: dict[str, Data] = {}
    for key, entry in pairs:
        name = parse_line(key, f"{what}: a name", *_NAME)
        if name in table:
            raise InputError(f"{what} has {name} twice. Keep one.")
        entry = entry if entry is None or isinstance(entry, Mapping) else {keys[0]: entry}
        given = parse_mapping(entry, f"{what}.{name}", keys)
        table[name] = {key: item for key, item in given.items() if item not in (None, "")}
    return table


def _user(name: str, entry: Data, groups: dict[str, int]) -> dict[str, Any]:
    """Add the user's own group to `groups`, unless it has another."""
    what = f"identity_users.{name}"

    def text(key: str, *form: str) -> str | None:
        return parse_line(entry[key], f"{what}.{key}", *form) if key in entry else None

    uid, group = _number(entry.get("uid"), f"{what}.uid"), text("group", *_NAME)
    if group not in (None, name, *groups):
        raise InputError(f"{what}.group is {group!r}. Give its number in identity_groups.")
    gid = _number(entry.get("gid", groups.get(group or name, uid)), f"{what}.gid")
    shares = group is None and "gid" in entry and gid in groups.values()
    if not shares and groups.setdefault(group or name, gid) != gid:
        raise InputError(f"{what}.gid is {gid}, and group {group or name} has another. Keep one.")
    if "PRIVATE KEY" in str(entry.get("ssh_keys")):
        raise InputError(f"{what}.ssh_keys holds a private key. Give the .pub file's line.")
    system = entry.get("system", uid < 1000 or name in ("slurm", "munge"))
    return {
        "uid": uid,
        "gid": gid,
        "system": parse_flag(system, f"{what}.system"),
        "comment": text("comment", "[^:]*", "text without a colon"),
        "home": text("home", *_PATH),
        "shell": text("shell", *_PATH),
        "ssh_keys": parse_lines(entry.get("ssh_keys"), f"{what}.ssh_keys", *_KEY),
    }


def _unique(numbers: Mapping[str, int], kind: str) -> None:
    owners: dict[int, str] = {}
    for name, number in numbers.items():
        if owners.setdefault(number, name) != name:
            raise InputError(
                f"The inventory gives {kind} {number} to both {owners[number]} and {name}. "
                "Give each its own."
            )


def secret(value: object, what: str) -> str | None:
    """Read a password, and never show it."""
    if value is None or value == "":
        return None
    if not isinstance(value, str):
        raise InputError(f"{what} is not text, so YAML may have changed it. Put it in quotes.")
    text = re.sub(r"\r?\n\Z", "", value)  # As 'echo ... | ansible-vault encrypt_string' leaves it.
    if not text.isprintable() or text != text.strip():
        raise InputError(
            f"{what} has a line break, a control character or a space at one end, which SSSD and "
            "adcli cannot carry. Choose another."
        )
    return text


def _together(options: Data, *names: str) -> None:
    """The last of these is a password."""
    secret(options.get(names[-1]), f"identity_{names[-1]}")
    given = [name for name in names if options.get(name)]
    if given and len(given) < len(names):
        lacking = next(name for name in names if name not in given)
        raise InputError(f"identity_{given[0]} is set without identity_{lacking}. Set both.")


def _text(options: Data, name: str, *form: str) -> str | None:
    return parse_line(options[name], f"identity_{name}", *form) if options.get(name) else None


def _ldap(options: Data) -> dict[str, Any]:
    _together(options, "ldap_bind_dn", "ldap_password")
    given = options.get("ldap_uri")
    if "@" in str(given):
        raise InputError("identity_ldap_uri holds a login. Use identity_ldap_bind_dn instead.")
    if isinstance(given, str):
        given = re.split("[, ]+", given.strip())
    uris = parse_lines(given, "identity_ldap_uri", _URI, "ldaps://HOST or ldap://HOST")
    dn = (r"[\w.-]+ *=.+", "a distinguished name, such as dc=example,dc=org")
    base = _text(options, "ldap_base", *dn)
    if not uris or not base:
        raise InputError("LDAP needs identity_ldap_uri and identity_ldap_base. Set both.")
    if any(int(port) > 65535 for port in re.findall(r":(\d+)/?$", "\n".join(uris), re.M)):
        raise InputError(f"identity_ldap_uri is {', '.join(uris)}. Write a port up to 65535.")
    return {
        "id_provider": "ldap",
        "ldap_uri": ", ".join(uri.lower().rstrip("/") for uri in uris),
        "ldap_search_base": base,
        "ldap_default_bind_dn": _text(options, "ldap_bind_dn"),
        "ldap_id_use_start_tls": "true",
        "ldap_tls_reqcert": "demand",
    }


def _ad(options: Data) -> dict[str, Any]:
    _together(options, *_AD_JOIN)
    domain = _text(options, "ad_domain", _HOST, "the domain's DNS name")
    if not domain:
        raise InputError("Active Directory needs identity_ad_domain. Set it to the DNS name.")
    servers = parse_lines(options.get("ad_servers"), "identity_ad_servers", _HOST, "a host's name")
    mapping = parse_flag(options.get("ad_id_mapping", True), "identity_ad_id_mapping")
    return {
        "id_provider": "ad",
        "access_provider": "ad",
        "ad_domain": domain.lower(),
        "ad_server": ", ".join(servers) or None,
        "ldap_id_mapping": str(mapping).lower(),
    }


def _directory(options: Data) -> dict[str, Any] | None:
    ldap = [name for name in _LDAP if options.get(name)]
    ad = [name for name in (*_AD, *_AD_JOIN) if options.get(name) and name != "ad_id_mapping"]
    if ldap and ad:
        raise InputError(f"identity_{ldap[0]} and identity_{ad[0]} are both set. Keep one kind.")
    if not ldap and not ad:
        return None
    settings = _ldap(options) if ldap else _ad(options)
    settings.update(cache_credentials="true", fallback_homedir="/home/%u")
    settings.update(default_shell="/bin/bash")
    given = parse_mapping(options.get("sssd_settings"), "identity_sssd_settings")
    if any(str(key).lower().endswith("authtok") for key in given):
        raise InputError("identity_sssd_settings is logged. Use identity_ldap_password instead.")
    for key, value in parse_settings(given, "identity_sssd_settings").items():
        if value is None and key.lower() in _NEEDED and settings.get(key.lower()):
            raise InputError(f"identity_sssd_settings removes {key}, which is needed. Keep it.")
        settings[key.lower()] = str(value).lower() if isinstance(value, bool) else value
    settings = {key: value for key, value in settings.items() if value is not None}
    mapped = str(settings.get("ldap_id_mapping")).lower() == "true"
    usual = str(settings.get("ldap_schema", "rfc2307")).lower().startswith("rfc2307")
    direct = bool(ldap) and usual and not mapped and "ldap_sasl_mech" not in settings
    probe = _text(options, "probe_user", *_MEMBER)
    if not (direct or probe):
        raise InputError("Name a user of the directory in identity_probe_user, to prove it with.")
    return {
        "domain": settings.get("ad_domain", "ldap"),
        "settings": settings,
        "direct": direct,  # Motley can ask it without SSSD.
        "probe": probe,
        "join_user": _text(options, "ad_join_user"),
        "ou": _text(options, "ad_ou"),
    }


def parse(options: Data, alone: bool) -> dict[str, Any] | None:
    enabled = options.get("enabled")
    if str(enabled).strip().lower() == "auto":  # As timesync and rdma spell their default.
        enabled = None
    if enabled is not None and not parse_flag(enabled, "identity_enabled"):
        return None
    listed = _table(options.get("groups") or None, "identity_groups", ("gid", "members"))
    groups = {n: _number(e.get("gid"), f"identity_groups.{n}.gid") for n, e in listed.items()}
    members = {
        name: parse_lines(entry.get("members"), f"identity_groups.{name}.members", *_MEMBER)
        for name, entry in listed.items()
    }
    users = {}
    for name, entry in _table(options.get("users") or None, "identity_users", _USER_KEYS).items():
        users[name] = _user(name, entry, groups)
        for group in parse_lines(entry.get("groups"), f"identity_users.{name}.groups", *_NAME):
            members.setdefault(group, []).append(name)
    directory = _directory(options)
    admins = parse_lines(options.get("admins"), "identity_admins", *_MEMBER)
    if not (enabled is not None or alone or users or groups or admins or directory):
        return None
    admin_group = _text(options, "admin_group", r"[A-Za-z_][\w. -]*", "a group's name")
    admin_group = admin_group or "hpc-admin"
    members.setdefault(admin_group, []).extend(admins)
    if members[admin_group] or not directory:  # Otherwise the group is the directory's.
        groups.setdefault(parse_line(admin_group, "identity_admin_group", *_NAME), ADMIN_GID)
    _unique({name: user["uid"] for name, user in users.items()}, "uid")
    _unique(groups, "gid")
    rules = options.get("sudo_rules", "ALL=(ALL:ALL) ALL")
    like = "a rule without its first word, such as 'ALL=(root) /usr/bin/scontrol'"
    return {
        "users": users,
        "groups": groups,
        "members": {group: sorted(set(names)) for group, names in members.items() if names},
        "admin_group": admin_group,
        "sudo_rules": parse_lines(rules, "identity_sudo_rules", r"[^%#].*[^\\]", like),
        "ignore": parse_lines(options.get("ignore"), "identity_ignore"),
        "make_homes": parse_flag(options.get("make_homes", True), "identity_make_homes"),
        "directory": directory,
    }
