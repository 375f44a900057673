"""How to reach one BMC. No error here repeats a password."""

from __future__ import annotations

import ipaddress
import re
import ssl
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..errors import InputError
from ..values import parse_count, parse_duration, parse_flag, parse_text, suggest

# `ca` is the text of a PEM file. Each of the others is a variable, after "bmc_".
KEYS = (
    *("address", "user", "password", "protocol", "system"),
    *("ca", "fingerprint", "verify", "cipher_suite", "timeout"),
)
_PORTS = {"https": 443, "http": 80, "ipmi": 623}
_ADDRESS = re.compile(
    r"(?:(?P<scheme>https?|ipmi)://)?"
    r"(?:\[(?P<six>[^\]]+)\]|(?P<name>\w[\w.-]*))(?::(?P<port>[0-9]{1,5}))?"
    r"(?:/redfish(?:/v1(?:/Systems(?:/(?P<system>[^/\s]+))?)?)?)?/?",
    re.ASCII | re.IGNORECASE,
)
_IPMI_BYTES = {"user": 16, "password": 20}


class Place(NamedTuple):
    scheme: str
    host: str
    port: int
    system: str | None

    @property
    def bmc(self) -> tuple[str, int | None]:
        """On its usual ports, an address is one BMC whatever the protocol."""
        return self.host, None if self.port == _PORTS[self.scheme] else self.port


class Access(NamedTuple):
    scheme: str
    host: str
    port: int
    user: str
    password: str
    system: str | None
    ca: str | None
    fingerprint: str | None
    verify: bool
    cipher_suite: int | None
    timeout: int  # Seconds for the BMC to show a new state.

    @property
    def address(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"

    def __repr__(self) -> str:
        return f"Access({self.address})"

    def as_dict(self) -> dict[str, Any]:
        """Return what `parse` reads back, fit for JSON."""
        found = {key: getattr(self, key) for key in KEYS if key != "protocol"}
        found.update(protocol=_protocol(self.scheme), timeout=f"{self.timeout}s")
        return {key: value for key, value in found.items() if value is not None}


def parse_choice(value: object, what: str, choices: Collection[str]) -> str:
    word = str(value).strip().lower()
    if word not in choices:
        raise InputError(
            f"{what} is {value!r}.{suggest(word, choices)} Write one of: {', '.join(choices)}."
        )
    return word


def locate(given: Mapping[str, Any], prefix: str = "bmc_") -> Place:
    values = {key: value for key, value in given.items() if value not in (None, "")}
    scheme, host, port, system = _address(values["address"], f"{prefix}address")
    if "protocol" in values:
        protocol = parse_choice(values["protocol"], f"{prefix}protocol", ("redfish", "ipmi"))
        if scheme and _protocol(scheme) != protocol:
            raise InputError(
                f"{prefix}address begins with {scheme}://, and {prefix}protocol is {protocol}. "
                "Change one of them."
            )
        scheme = scheme or ("ipmi" if protocol == "ipmi" else "")
    scheme = scheme or "https"
    if "system" in values:
        named = parse_text(values["system"], f"{prefix}system").rstrip("/").rpartition("/")[2]
        if system not in (None, named):
            raise InputError(
                f"{prefix}system is {named!r}, and {prefix}address names {system!r}. Keep one."
            )
        system = named
    return Place(scheme, host, port or _PORTS[scheme], system)


def parse(given: Mapping[str, Any], prefix: str = "bmc_") -> Access:
    values = {key: given[key] for key in KEYS if given.get(key) not in (None, "")}
    for key in ("address", "user", "password"):
        if key not in values:
            raise InputError(f"{prefix}{key} is not set. A BMC needs address, user and password.")
    scheme, host, port, system = locate(values, prefix)
    suite = values.get("cipher_suite")
    access = Access(
        scheme,
        host,
        port,
        parse_text(values["user"], f"{prefix}user"),
        _password(values["password"], f"{prefix}password"),
        system,
        _ca(values.get("ca"), f"{prefix}ca_file"),
        _fingerprint(values.get("fingerprint"), f"{prefix}fingerprint"),
        parse_flag(values.get("verify", True), f"{prefix}verify"),
        None if suite is None else parse_count(suite, f"{prefix}cipher_suite", minimum=1),
        parse_duration(values.get("timeout", "2m"), f"{prefix}timeout"),
    )
    _check(access, prefix)
    return access


def _protocol(scheme: str) -> str:
    return "ipmi" if scheme == "ipmi" else "redfish"


def _check(access: Access, prefix: str) -> None:
    if not access.timeout:
        raise InputError(f"{prefix}timeout is 0. Write how long a BMC may take, such as 2m.")
    if not access.user.isprintable() or ":" in access.user:
        raise InputError(f"{prefix}user has a colon or a control character. Take it out.")
    if (access.cipher_suite or 0) > 255:
        raise InputError(f"{prefix}cipher_suite is {access.cipher_suite}. Most BMCs take 17 or 3.")
    if access.scheme == "http" and access.fingerprint:
        raise InputError(
            f"{prefix}fingerprint is set, and {prefix}address begins with http://, which has no "
            "certificate. Write https://."
        )
    if access.scheme != "ipmi":
        return
    if access.system:
        raise InputError(
            f"{prefix}system is {access.system!r}, and an IPMI address has one system. "
            "Unset it, or use Redfish."
        )
    for key, most in _IPMI_BYTES.items():
        if len(getattr(access, key).encode()) > most:
            raise InputError(
                f"{prefix}{key} is longer than IPMI's {most} bytes. Shorten it, or use Redfish."
            )


def _address(value: object, what: str) -> tuple[str, str, int | None, str | None]:
    if "@" in str(value):
        raise InputError(f"{what} holds credentials. Give the user and the password separately.")
    text = parse_text(value, what)
    bare_six = text.count(":") > 1 and not {"[", "/"} & set(text)
    match = _ADDRESS.fullmatch(f"[{text}]" if bare_six else text)
    try:
        if not match or not 0 < int(match["port"] or 1) < 65536:
            raise ValueError
        host = match["six"] or match["name"].lower().rstrip(".")
        if match["six"] or re.fullmatch(r"[0-9.]+", host):
            host = str(ipaddress.ip_address(host))
        host.encode("idna")  # As the resolver will.
    except ValueError:
        raise InputError(
            f"{what} is {value!r}. Write a name or an address, with a port if need be: "
            "bmc1.example.org, 10.0.0.5, [fd00::5]:8443."
        ) from None
    port, system = match["port"], match["system"]
    scheme = (match["scheme"] or "").lower()
    return scheme, host, int(port) if port else None, unquote(system) if system else None


def _password(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} is not text, and YAML may have changed it. Put it in quotes.")
    password = value.rstrip("\r\n")  # As a file or `echo` leaves it.
    if not password or not password.isprintable():
        raise InputError(f"{what} is empty or has a control character. Write it on one line.")
    return password


def _fingerprint(value: object, what: str) -> str | None:
    if value is None:
        return None
    text = re.sub(r"^sha-?256( fingerprint)?[:=/ ]*|[:\s]", "", str(value).strip().lower())
    if not re.fullmatch("[0-9a-f]{64}", text):
        raise InputError(
            f"{what} is {value!r}. Write the certificate's SHA-256 fingerprint, as "
            "'openssl x509 -noout -fingerprint -sha256' prints it."
        )
    return text


def _ca(value: object, what: str) -> str | None:
    if value is None:
        return None
    # A bundle's comments need not be ASCII, and a key that shares the file must go no further.
    blocks = re.findall(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", str(value))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="\n".join(blocks))
    except (ssl.SSLError, TypeError, ValueError):
        raise InputError(f"{what} holds no certificate. Name a file in PEM format.") from None
    return "\n".join(blocks)
