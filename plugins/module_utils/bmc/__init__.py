"""A node's BMC, over Redfish or IPMI."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import options
from .base import Bmc
from .ipmi import Ipmi
from .redfish import Redfish


def connect(connection: Mapping[str, Any], prefix: str = "bmc_") -> Bmc:
    """Take a mapping of `options.KEYS`. Nothing is sent until the first question."""
    access = options.parse(connection, prefix)
    return Ipmi(access) if access.scheme == "ipmi" else Redfish(access)
