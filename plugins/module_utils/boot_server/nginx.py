"""nginx's configuration. It knows a caller by its address, and serves only static files."""

from __future__ import annotations

import hashlib

from ..netboot import protocol
from ..part import Data
from . import ipxe
from .places import USER, Places, endpoint

STORE_URL, STAMP_URL = "/store", "/stamp"
_FILE = "|".join(name.replace(".", r"\.") for name in (*protocol.FILES, protocol.SUMS))
_IMAGE_FILE = f"(?<motley_file>[0-9a-f]{{64}}/(?:{_FILE}))"
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def _location(match: str, caller: str, *lines: str) -> list[str]:
    body = [f'if (${caller} = "") {{ return 403; }}', *(f"{line};" for line in lines)]
    return _block(f"location {match}", body)


def _block(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{", *(f"  {line}" for line in lines), "}"]


def _server(plan: Data, places: Places, stamp: str) -> list[str]:
    node, offer = f"{places.nodes}/$motley_node", f"{places.assigned}/$motley_node"
    anyone, root, peer = "motley_known", "motley_root", "motley_server"
    return [
        *(f"listen {endpoint(each, plan['port'])} backlog=4096;" for each in plan["listen"]),
        *_location(
            f'~ "^{protocol.IMAGES_URL}/{_IMAGE_FILE}$"',
            anyone,
            f"alias {places.ram(plan)}/$motley_file",
        ),
        *_location(f'~ "^{STORE_URL}/{_IMAGE_FILE}$"', peer, f"alias {places.store}/$motley_file"),
        *_location(f"= {STAMP_URL}", peer, f"return 200 {stamp}"),
        *_location(f"= {ipxe.NODE_URL}", "motley_node", f"alias {node}.ipxe"),
        *_location(f"= {ipxe.IMAGE_URL}", "motley_node", f"alias {offer}/image.ipxe"),
        *_location(f"= {protocol.IDENTITY_URL}", root, f"alias {node}.json"),
        *_location(f"= {protocol.ASSIGNMENT_URL}", root, f"alias {offer}/assignment.json"),
        *_location(f"= {protocol.KEPT_URL}", root, f"alias {places.kept}/$motley_node"),
        *_block(
            f"location = {protocol.CHECK_IN_URL}",
            [
                f'if (${root} = "") {{ return 403; }}',
                "limit_except PUT { deny all; }",
                "dav_methods PUT;",
                f"alias {places.check_ins}/$motley_node;",
            ],
        ),
        "location / { return 404; }",
    ]


def _text(plan: Data, places: Places, syslog: bool, stamp: str) -> str:
    nodes = [f'{a} "{key}";' for key, node in plan["nodes"].items() for a in node["addresses"]]
    low_port = "([0-9]{1,3}|10[01][0-9]|102[0-3])"
    # Each node asks for these at every check-in.
    routine = f'"~^({protocol.ASSIGNMENT_URL}|{protocol.CHECK_IN_URL}) 20" 0;'
    log = "syslog:server=unix:/dev/log,nohostname,tag=motley_boot combined if=$motley_logged"
    http = [
        "default_type application/octet-stream;",
        "server_tokens off;",
        "sendfile on;",
        "tcp_nopush on;",
        "keepalive_timeout 10s;",
        "client_max_body_size 16k;",
        "log_not_found off;",
        f"access_log {log if syslog else 'off'};",
        *(f"{kind}_temp_path {places.uploads};" for kind in _TEMPORARY),
        *_block("geo $motley_node", ['default "";', *nodes]),
        *_block("geo $motley_server", ['default "";', *(f"{a} 1;" for a in plan["trusted"])]),
        'map "$motley_node$motley_server" $motley_known { default ""; "~." 1; }',
        f'map "$remote_port $motley_node" $motley_root {{ default ""; "~^{low_port} ." 1; }}',
        f'map "$uri $status" $motley_logged {{ default 1; {routine} }}',
        *_block("server", _server(plan, places, stamp)),
    ]
    lines = [
        f"user {USER} {USER};",
        "worker_processes auto;",
        "worker_rlimit_nofile 16500;",
        f"pid {places.pid_file('http')};",
        "error_log stderr warn;",
        "events { worker_connections 8192; }",
        *_block("http", http),
    ]
    return "".join(f"{line}\n" for line in lines)


def configuration(plan: Data, places: Places, syslog: bool = False) -> tuple[str, str]:
    """Return the text, and what an nginx that has loaded it answers at STAMP_URL."""
    stamp = hashlib.sha256(_text(plan, places, syslog, "").encode()).hexdigest()
    return _text(plan, places, syslog, stamp), stamp
