"""Hold a host's accounts, and those that it is about to get, against the directory's."""

from __future__ import annotations

from collections.abc import Mapping

from .. import services
from ..errors import MotleyError
from ..part import Data
from . import ldap, numbers

# SSSD's keys for where and how entries are kept, with its defaults.
_SCHEMA = {
    "passwd": ("user", "posixAccount", "uid", "ldap_user_uid_number", "uidNumber"),
    "group": ("group", "posixGroup", "cn", "ldap_group_gid_number", "gidNumber"),
}
_BATCH = 100  # Servers limit the size of a request and of its answer.


def _search(
    connection: ldap.Connection,
    settings: Mapping[str, str],
    database: str,
    sought: Mapping[str, int] | None,
) -> dict[str, int]:
    """Return the entries that have one of these names or numbers; with None, any few."""
    kind, object_class, name_key, number_setting, number_key = _SCHEMA[database]
    base = settings.get(f"ldap_{kind}_search_base", settings["ldap_search_base"]).split("?")[0]
    name_key = settings.get(f"ldap_{kind}_name", name_key).lower()
    number_key = settings.get(number_setting, number_key).lower()
    is_one = ldap.equal("objectClass", settings.get(f"ldap_{kind}_object_class", object_class))
    terms = [ldap.present(number_key)] if sought is None else []
    for name, number in (sought or {}).items():
        terms += [ldap.equal(name_key, name), ldap.equal(number_key, number)]
    found = {}
    for start in range(0, len(terms), _BATCH):
        query = ldap.every(is_one, ldap.any_of(*terms[start : start + _BATCH]))
        for entry in connection.search(base, query, [name_key, number_key], 0 if sought else 20):
            if name_key in entry and number_key in entry:
                found.update(dict.fromkeys(entry[name_key], int(entry[number_key][0])))
    least = int(settings.get("min_id", 1))  # SSSD hides the rest, and always root.
    return {name: number for name, number in found.items() if number >= least and name != "root"}


def examine(wanted: Data, secrets: Data) -> list[str]:
    """Refuse a mismatch, and return users that SSSD should find, any of whom proves it."""
    directory = wanted["directory"]
    settings, probes = directory["settings"], [directory["probe"]] if directory["probe"] else []
    local, listed = numbers.local(), numbers.listed(wanted)
    own = {database: {**listed[database], **local[database]} for database in local}
    if directory["direct"]:
        with ldap.connected(settings, secrets.get("ca"), secrets.get("password")) as connection:
            theirs = {each: _search(connection, settings, each, own[each]) for each in own}
            some_users = list(_search(connection, settings, "passwd", None))
        if not (some_users or probes):
            raise MotleyError(
                f"The directory shows no POSIX user under {settings['ldap_search_base']}. Check "
                "identity_ldap_base, and that identity_ldap_bind_dn may read it."
            )
        probes = probes or some_users
    elif services.is_active("sssd"):
        theirs = {
            each: numbers.of(numbers.lookup(each, [*own[each], *own[each].values()], "sss"))
            for each in own
        }
    else:
        return probes
    ignore, there = wanted["ignore"], "in the directory"
    coming = {each: {n: v for n, v in listed[each].items() if n not in local[each]} for each in own}
    found = [
        *numbers.clashes(local, "here", theirs, there, ignore),
        *numbers.clashes(coming, "in the inventory", theirs, there, ignore),
    ]
    if found:
        raise MotleyError(f"Accounts disagree with the directory: {numbers.refusal(found)}")
    return probes
