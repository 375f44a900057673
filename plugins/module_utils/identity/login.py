"""Have the name service and PAM use SSSD, through the distribution's own tools."""

from __future__ import annotations

import re
from typing import Any

from .. import services, storage
from ..command import attempt, run
from ..errors import MotleyError
from ..packages import manager
from . import accounts, numbers


def _has(file: str, pattern: str) -> bool:
    return bool(re.search(pattern, storage.read(numbers.ETC / file) or "", re.M))


def _uses(file: str, module: str) -> bool:
    return _has(f"pam.d/{file}", rf"^[^#\n]*\b{module}\.so")


def _authselect(make_homes: bool) -> accounts.Commands:
    current = attempt(["authselect", "current", "--raw"])
    profile, *features = (current.out.split() if not current.code else []) or [""]
    due = ["with-mkhomedir"] if make_homes and "with-mkhomedir" not in features else []
    if profile.startswith("custom/"):
        return []  # The site's own, which passes or fails as it is.
    if profile == "sssd":
        return [["authselect", "enable-feature", feature] for feature in due]
    # --force is for files that authselect did not write, and keeps a backup of them.
    kept = [feature for feature in features if feature in ("with-faillock", "with-mkhomedir")]
    return [["authselect", "select", "sssd", *kept, *due, "--force"]]


def converge(make_homes: bool, check_mode: bool) -> dict[str, Any]:
    rpm = manager.is_dnf()
    auth = "password-auth" if rpm else "common-auth"
    if rpm:
        commands = _authselect(make_homes)
    else:
        lacking = [] if _uses(auth, "pam_sss") else ["sss"]
        lacking += ["mkhomedir"] * (make_homes and not _uses("common-session", "pam_mkhomedir"))
        quietly = ["env", "DEBIAN_FRONTEND=noninteractive"]
        commands = [[*quietly, "pam-auth-update", "--enable", *lacking]] if lacking else []
    result = accounts.carry_out(commands, check_mode)
    if rpm and make_homes:
        stopped = not services.is_active("oddjobd")
        if stopped and not check_mode:
            run(["systemctl", "start", "oddjobd"])
        result["changed"] |= services.enable("oddjobd", check_mode) or stopped
    if check_mode:
        return result
    for database in numbers.KINDS:
        if not _has("nsswitch.conf", rf"^{database}:[^#\n]*\bsss\b"):
            raise MotleyError(
                f"/etc/nsswitch.conf has been edited. Add sss to its {database} line."
            )
    lacks_homes = make_homes and not rpm and not _uses("common-session", "pam_mkhomedir")
    if lacks_homes or not _uses(auth, "pam_sss"):
        tool = "select a profile with sssd" if rpm else "run 'pam-auth-update --force'"
        raise MotleyError(
            "The files in /etc/pam.d are the site's own, and lack pam_sss or pam_mkhomedir. "
            f"Add them, or {tool}."
        )
    return result
