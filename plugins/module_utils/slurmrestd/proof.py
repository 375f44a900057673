"""Ask this host's slurmrestd what a client would."""

from __future__ import annotations

import http.client
import re
import ssl

from ..command import run
from ..errors import MotleyError
from ..part import Data

_SPECIFICATION = "/openapi/v3"


def get(listen: Data, path: str, token: str | None = None) -> tuple[int, str]:
    """Return the status and the body, or 0 and why there is none."""
    host = {"0.0.0.0": "127.0.0.1", "[::]": "::1"}.get(listen["host"], listen["host"].strip("[]"))
    connection = http.client.HTTPConnection(host, listen["port"], timeout=60)
    if listen["tls"]:
        # The peer is this host, by an address that its certificate need not name.
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(host, listen["port"], timeout=60, context=context)
    headers = {"X-SLURM-USER-NAME": "root", "X-SLURM-USER-TOKEN": token} if token else {}
    try:
        connection.request("GET", path, headers={**headers, "Accept": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode(errors="replace")
    except (OSError, http.client.HTTPException) as error:
        return 0, str(error)
    finally:
        connection.close()


def answers(listen: Data) -> bool:
    return bool(get(listen, _SPECIFICATION)[0])


def prove(listen: Data) -> str:
    """Have a request reach slurmctld with a token and fail without. Return the API's version."""
    token = run(["scontrol", "token", "lifespan=120"]).strip().partition("=")[2]
    status, body = get(listen, _SPECIFICATION, token)
    versions = re.findall(r'"\\?/slurm\\?/(v[0-9.]+)\\?/diag', body)
    if status == 200 and versions:
        path = f"/slurm/{max(versions)}/diag"
        status, body = get(listen, path, token)
        if get(listen, path)[0] == 200:
            raise MotleyError(
                "slurmrestd serves requests that have no token. Remove what overrides its "
                "options from slurmrestd_options or /etc/systemd/system/slurmrestd.service.d."
            )
    if status != 200 or not versions:
        raise MotleyError(
            f"slurmrestd answers a fresh token with status {status}: {' '.join(body.split()):.300}"
            " See 'journalctl -u slurmrestd', and check that no other program has the port."
        )
    return str(max(versions))
