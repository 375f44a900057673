"""A client of the slurmrestd on a lab's login node."""

import json
import re

from tests.support.labs import output

_CLIENT = """
import http.client, json, sys
path, headers, body = json.loads(sys.stdin.read())
connection = http.client.HTTPConnection("127.0.0.1", 6820, timeout=60)
connection.request("POST" if body else "GET", path, body, headers)
response = connection.getresponse()
print(response.status, response.read().decode())
"""


def token(lab, user):
    return output(lab, "ctl", f"scontrol token username={user}").removeprefix("SLURM_JWT=")


def request(lab, path, user=None, token=None, body=None):
    """Return the status and the text of the answer."""
    headers = {
        "Content-Type": "application/json",
        **({"X-SLURM-USER-NAME": user} if user else {}),
        **({"X-SLURM-USER-TOKEN": token} if token else {}),
    }
    given = json.dumps([path, headers, body and json.dumps(body)])
    status, _, text = lab.run("login", f"python3 -c '{_CLIENT}'", input=given).stdout.partition(" ")
    return int(status), text


def newest_api(lab):
    _, text = request(lab, "/openapi/v3", "root", token(lab, "root"))
    return max(re.findall(r"slurm\\?/(v[0-9.]+)\\?/diag", text))
