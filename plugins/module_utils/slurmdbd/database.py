"""Reach the database as slurmdbd does. The password goes through a private file, never argv."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from .. import storage
from ..command import Output, attempt, which
from ..errors import MotleyError
from . import conf

Keys = Mapping[str, str]  # A parsed slurmdbd.conf.


def program(*names: str) -> str | None:
    return next(filter(None, map(which, names)), None)


def client() -> str | None:
    return program("mariadb", "mysql")


def describe(keys: Keys) -> str:
    where = conf.place(keys)
    return f"{where['StorageLoc']} on {where['StorageHost']}"


def complaint(output: Output) -> str:
    """The client repeats a statement that failed, and that may hold the password."""
    found = re.search(r"^(?:ERROR|\S+: Got error).*", output.err, re.MULTILINE)
    return re.sub(r" near '.*", "", found[0]) if found else f"exit status {output.code}"


@contextmanager
def _login(keys: Keys) -> Iterator[tuple[str, str | None]]:
    """Yield the client's first argument, and the user to run it as."""
    where = conf.place(keys)
    options = {"host": where["StorageHost"], "user": where["StorageUser"]}
    if where["StorageHost"] != "localhost":  # A port would turn the client away from the socket.
        options["port"] = where["StoragePort"]
    for name, path in re.findall(r"(?i)SSL_(\w+)=([^,]+)", keys.get("storageparameters", "")):
        options[f"ssl-{name.lower()}"] = path
    if "ssl-ca" not in options and "ssl-capath" not in options:
        # From MariaDB 11.4 the client would insist on TLS, which slurmdbd was not told to use.
        options["loose-ssl-verify-server-cert"] = "0"
    options["password"] = keys.get("storagepass", "")
    quoted = {key: re.sub(r'(["\\])', r"\\\1", value) for key, value in options.items()}
    # With no password, the socket knows slurmdbd by its user.
    user = None if options["password"] else keys.get("slurmuser")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="surrogateescape") as file:
        file.write("[client]\n" + "".join(f'{key}="{value}"\n' for key, value in quoted.items()))
        file.flush()
        if user:
            shutil.chown(file.name, user)
        # Only this file, so that root's own ~/.my.cnf cannot replace the password.
        yield f"--defaults-file={file.name}", user


def _query(keys: Keys, statement: str) -> Output:
    with _login(keys) as (options, user):
        argv = [client() or "mariadb", options, "--connect-timeout=20", "--skip-column-names"]
        return attempt([*argv, conf.place(keys)["StorageLoc"]], stdin=statement, user=user)


def refusal(keys: Keys) -> str | None:
    """Say why slurmdbd could not use its database, if it could not."""
    output = _query(keys, "SELECT 1;")
    # An unknown database is reported only to one who may use it, and `create` makes it.
    return complaint(output) if output.code and "ERROR 1049 " not in output.err else None


def create(keys: Keys) -> bool:
    """Make the database if it is absent. True for a change.

    slurmdbd would make it too, but with MariaDB 11.8.9's client it then exits with error 5027.
    """
    if "ERROR 1049 " not in _query(keys, "SELECT 1;").err:
        return False
    name = conf.place(keys)["StorageLoc"].replace("`", "``")
    with _login(keys) as (options, user):
        argv = [client() or "mariadb", options, "--connect-timeout=20"]
        output = attempt(argv, stdin=f"CREATE DATABASE IF NOT EXISTS `{name}`;", user=user)
    if output.code:
        raise MotleyError(
            f"The database {describe(keys)} cannot be created: {complaint(output)}. Create it, or "
            "check the user's grants."
        )
    return True


def has_tables(keys: Keys) -> bool:
    return bool(_query(keys, "SHOW TABLES;").out.strip())


def size(directory: Path) -> int:
    """Return the bytes that slurmdbd's tables and indexes take, as the server estimates them."""
    keys = conf.read(directory)
    output = _query(
        keys,
        "SELECT COALESCE(SUM(data_length + index_length), 0) FROM information_schema.tables "
        "WHERE table_schema = DATABASE();",
    )
    if output.code:
        raise MotleyError(f"The database {describe(keys)} cannot be read: {complaint(output)}.")
    return int(output.out)


def dump(directory: Path, dest: Path) -> None:
    """Write slurmdbd's database to `dest` as SQL. The file is root's alone, and whole or absent."""
    keys = conf.read(directory)
    dumper = program("mariadb-dump", "mysqldump")
    if not keys or not dumper:
        lacking = "mariadb-dump or mysqldump" if keys else directory / conf.NAME
        raise MotleyError(f"Slurm's database cannot be dumped: this host has no {lacking}.")
    flags = ["--single-transaction", "--no-tablespaces", "--routines", "--max-allowed-packet=1G"]
    staged = storage.stage(dest, b"", 0o600)
    try:
        with _login(keys) as (options, user), staged.open("wb") as stream:
            done = subprocess.run(
                [dumper, options, *flags, conf.place(keys)["StorageLoc"]],
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=subprocess.PIPE,
                user=user,
                cwd="/",
                check=False,
            )
            os.fsync(stream.fileno())
        if done.returncode:
            said = Output(done.returncode, "", done.stderr.decode(errors="replace")).complaint
            raise MotleyError(f"The dump of {describe(keys)} failed: {said}")
        with staged.open("rb") as written:
            written.seek(max(0, staged.stat().st_size - 200))
            if b"-- Dump completed" not in written.read():
                raise MotleyError(f"The dump of {describe(keys)} was cut short.")
        storage.install(staged, dest)
    finally:
        staged.unlink(missing_ok=True)
