"""dnsmasq and nginx under units of Motley's own, so that a site's are never touched."""

from __future__ import annotations

import http.client
import sys
from pathlib import Path
from typing import Any

from .. import resident, services, storage
from ..command import attempt, run, wait_until
from ..errors import MotleyError
from ..part import Data
from ..rehearsal import step
from . import images, nginx
from .places import Places, url

HTTP = "http"
NAMES = (HTTP, "dhcp4", "dhcp6")
_START_SECONDS = 30


def unit(name: str) -> str:
    return f"motley-boot-{name}"


def unit_file(name: str, places: Places) -> Path:
    return places.units / f"{unit(name)}.service"


def settings_file(name: str, places: Places) -> Path:
    return places.settings / f"{name}.conf"


def unit_text(name: str, places: Places) -> str:
    # By way of env, so that SELinux does not confine them to the paths of a site's own.
    settings = settings_file(name, places)
    if name == HTTP:
        what, after = "images over HTTP", ""
        lines = [
            f"ExecStartPre={sys.executable} -I -S {places.program} boot_server",
            f'ExecStart=/usr/bin/env nginx -c {settings} -g "daemon off;"',
            "ExecReload=/bin/kill -HUP $MAINPID",
            "KillMode=mixed",
            "TimeoutStartSec=900",
        ]
    else:
        what, after = f"DHCPv{name[-1]}", f" {unit(HTTP)}.service"
        lines = [f"ExecStart=/usr/bin/env dnsmasq --keep-in-foreground --conf-file={settings}"]
    return "\n".join(
        [
            "[Unit]",
            f"Description=Motley's boot server: {what}",
            "Wants=network-online.target",
            f"After=network-online.target{after}",
            "\n[Service]",
            *lines,
            # An address that is not there yet is the usual reason for a failure at boot.
            "Restart=always",
            "RestartSec=5",
            "\n[Install]",
            "WantedBy=multi-user.target\n",
        ]
    )


def _stamp(plan: Data) -> str | None:
    try:
        with images.open_url(url(plan["listen"][0], plan["port"]) + nginx.STAMP_URL, 5) as answer:
            return answer.read(100).decode(errors="replace")
    except (OSError, http.client.HTTPException):
        return None


def _failed(name: str, hint: str) -> MotleyError:
    return MotleyError(f"{unit(name)} does not serve. {hint} See 'journalctl -u {unit(name)}'.")


def run_nginx(plan: Data, stamp: str, places: Places, check_mode: bool) -> dict[str, Any]:
    """New settings are reloaded, which cuts no download."""
    result = resident.keep_running(unit(HTTP), [unit_file(HTTP, places)], check_mode)
    if not result["changed"]:
        if _stamp(plan) == stamp:
            return result
        result = step(unit(HTTP), "running", "reloaded")
        if not check_mode:
            services.control("reload", unit(HTTP))
    if not check_mode and not wait_until(lambda: _stamp(plan) == stamp, _START_SECONDS):
        raise _failed(HTTP, f"If the port {plan['port']} is taken, set boot_server_port.")
    return result


def _is_ready(name: str, places: Places) -> bool:
    """dnsmasq writes its pid once it has its sockets."""
    pid = (storage.read(places.pid_file(name)) or "").strip()
    main = attempt(["systemctl", "show", "-p", "MainPID", unit(name)]).out.strip()
    return main == f"MainPID={pid}"


def run_dnsmasq(name: str, places: Places, check_mode: bool) -> dict[str, Any]:
    reads = [unit_file(name, places), settings_file(name, places)]
    result = resident.keep_running(unit(name), reads, check_mode)
    if not check_mode and not wait_until(lambda: _is_ready(name, places), _START_SECONDS):
        raise _failed(name, "Keep any other DHCP or TFTP server off boot_server_interface.")
    return result


def retire(name: str, places: Places, check_mode: bool) -> dict[str, Any]:
    """Stop a daemon. Its files are the caller's to remove."""
    if not unit_file(name, places).exists():
        return {}
    if not check_mode:
        services.control("stop", unit(name))
        run(["systemctl", "disable", unit(name)])
        places.pid_file(name).unlink(missing_ok=True)
        (storage.STATE_DIR / f"loaded-{unit(name)}.json").unlink(missing_ok=True)
    return step(unit(name), "running", "stopped")
