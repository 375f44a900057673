#!/usr/bin/python3 -IS
"""docker-systemctl-replacement, brought closer to systemd where Motley would notice."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

sys.path.append("/usr/lib/motley-lab")

import systemctl3

_VALUES_ONLY = "--value" in sys.argv
# systemd allows 90.
_READY_TIMEOUT_S = 15


def _type(conf: Any) -> str:
    return str(conf.get("Service", "Type", "simple"))


def _make_runtime_directories(service: str) -> None:
    """There is no systemd-tmpfiles, on which MariaDB relies for its socket's directory."""
    with (
        contextlib.suppress(FileNotFoundError),
        open(f"/usr/lib/tmpfiles.d/{service}.conf") as file,
    ):
        for words in map(str.split, file):
            if len(words) > 4 and words[0] == "d" and "-" not in words[2:5]:
                path, mode, user, group = words[1:5]
                subprocess.run(["install", "-d", "-m", mode, "-o", user, "-g", group, path])


class UnitFiles(systemctl3.SystemctlUnitFiles):
    def read_env_file(self, env_file: str) -> Iterator[tuple[str, str]]:
        yield from super().read_env_file(env_file)
        # A value in quotes may span lines.
        with contextlib.suppress(OSError), open(env_file.lstrip("-")) as file:
            yield from re.findall(r'(?m)^(\w+)="([^"]*\n[^"]*)"$', file.read())

    def check_file_conditions(self, conf: Any, *args: Any, **options: Any) -> list[str]:
        # Of the conditions that begin with |, one that holds is enough.
        unmet: list[str] = super().check_file_conditions(conf, *args, **options)
        keys = [key for key in conf.data._conf.get("Unit", {}) if key.startswith("Condition")]
        either = {f"{k}={v}" for k in keys for v in conf.getlist("Unit", k) if v.startswith("|")}
        return unmet if either <= set(unmet) else [each for each in unmet if each not in either]


class Systemctl(systemctl3.Systemctl):
    def get_boottime(self) -> float:
        # A node boots once, so no PID file is left from an earlier boot, whatever the clock says.
        return 0.0

    def daemon_reload_target(self) -> bool:
        # Every call reads the unit files afresh.
        return True

    def preset_units(self, units: list[str]) -> bool:
        # Debian's policy, and systemd's default, is to enable what a package brings.
        return bool(self.enable_units(units))

    def each_unit_items(self, unit: str, conf: Any) -> Iterator[tuple[str, str]]:
        for name, value in super().each_unit_items(unit, conf):
            yield name, (value or "0") if name == "MainPID" else value

    def show_units(self, units: list[str]) -> list[str]:
        lines: list[str] = super().show_units(units)
        return [line.partition("=")[2] for line in lines] if _VALUES_ONLY else lines

    def do_reload_service_from(self, conf: Any) -> bool:
        if not conf.getlist("Service", "ExecReload", []):
            print(f"Job type reload is not applicable for unit {conf.name()}.", file=sys.stderr)
            return False
        if not self.is_active_from(conf):
            print(f"{conf.name()} is not active, cannot reload.", file=sys.stderr)
            return False
        return bool(super().do_reload_service_from(conf))

    def do_start_service_from(self, conf: Any) -> bool:
        if _type(conf) in ("notify", "forking") and self.is_active_from(conf):
            return True
        if self.is_failed_from(conf):  # Or one failure would outlast every later start.
            self.clean_status_from(conf)
        _make_runtime_directories(conf.name().removesuffix(".service"))
        return bool(super().do_start_service_from(conf))

    # A timer can be started and stopped, and never fires.
    def do_start_unit_from(self, conf: Any) -> bool:
        if not conf.name().endswith(".timer"):
            return bool(super().do_start_unit_from(conf))
        return bool(self.write_status_from(conf, ActiveState="active"))

    def do_stop_unit_from(self, conf: Any) -> bool:
        if not conf.name().endswith(".timer"):
            return bool(super().do_stop_unit_from(conf))
        self.clean_status_from(conf)
        return True

    def get_active_from(self, conf: Any) -> str:
        if not conf.name().endswith(".timer"):
            return str(super().get_active_from(conf))
        return "active" if self.getsize(self.get_status_file_from(conf)) else "inactive"

    def execve_from(self, conf: Any, cmd: list[str], env: dict[str, str]) -> None:
        # A command that begins with + or ! runs as root, whatever User= says.
        for key in ("ExecStartPre", "ExecStart", "ExecStartPost"):
            for line in conf.getlist("Service", key, []):
                mode, words = self.unitfiles.expand_cmd(line, env, conf)
                if mode.nouser and words == cmd:
                    systemctl3.shutil_setuid = lambda *_: {}
        super().execve_from(conf, cmd, env)

    def wait_notify_socket(
        self, notify: Any, timeout: float, pid: int, pid_file: str | None = None
    ) -> dict[str, str]:
        """Wait for the service to say that it is ready, and kill it if it never does."""
        deadline = time.monotonic() + min(timeout, _READY_TIMEOUT_S)
        with notify.socket as listener:
            while self.is_active_pid(pid):
                if select.select([listener], [], [], 0.1)[0] and b"READY=1" in listener.recv(4096):
                    break
                if time.monotonic() > deadline:
                    os.kill(pid, signal.SIGKILL)
        return {}

    def read_mainpid_from(self, conf: Any, default: int | None = None) -> int | None:
        pid: int | None = super().read_mainpid_from(conf, default)
        if pid and _type(conf) == "notify" and not self.is_active_pid(pid):
            # Newer Slurm daemons reconfigure by handing over to a child, and tell a systemd that
            # is not here. The child is then the orphan that runs the same program.
            program = conf.get("Service", "ExecStart", "").split()[0]
            search = ["pgrep", "--oldest", "--parent=1", "--full", f"^{program}( |$)"]
            return int(subprocess.run(search, capture_output=True).stdout or pid)
        return pid

    def pid_file_from(self, conf: Any, default: str = "") -> str:
        # As in systemd, the process that was started is the main one unless the service forks.
        return str(super().pid_file_from(conf, default)) if _type(conf) == "forking" else ""

    def pidlist_of(self, pid: int | None) -> list[int]:
        # Stopping waits for these, and must not wait for slurmd's jobs.
        return [pid] if pid else []


def main() -> int:
    # A service is a child of this process, yet must inherit nothing from whoever ran it.
    os.closerange(3, 1024)
    os.umask(0o022)
    os.chdir("/")
    os.environ.clear()
    os.environ["PATH"] = systemctl3.DefaultPath
    with open("/etc/environment") as environment:
        os.environ.update(line.strip().split("=", 1) for line in environment if "=" in line)
    sys.argv = [word for word in sys.argv if word not in ("--value", "--root=/")]
    # Its warnings are advice about Debian's unit files, which systemd runs without a word.
    logging.disable(logging.WARNING)
    systemctl3.Systemctl, systemctl3.SystemctlUnitFiles = Systemctl, UnitFiles
    return int(systemctl3.main())


if __name__ == "__main__":
    sys.exit(main())
