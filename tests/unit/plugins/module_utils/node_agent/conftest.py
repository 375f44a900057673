import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.node_agent import (
    boot,
    paths,
    sealing,
    servers,
)

IMAGE = {
    "etc/passwd": "root:x:0:0::/root:/bin/bash\nmunge:x:101:102::/:/bin/false\n",
    "etc/group": "root:x:0:\nvideo:x:44:\nmunge:x:102:\n",
    "etc/shadow": "root:*:1::::::\nmunge:!:1::::::\n",
    "etc/motd": "hello\n",
    "etc/ssh/sshd_config": "",
    "etc/cron.d/job": "daily\n",
    "var/lib/dpkg/status": "old\n",
    "var/log/lastlog": "",
}


class Server:
    """A boot server's answers, by path: a body, or a status."""

    def __init__(self):
        self.ports, self.check_ins, self.answers = [], [], {"/node/kept": 404}
        self.say("identity", name="n1.lab", mac="52:54:00:00:00:01", dns=[], search=[], hosts={})
        self.say("identity", login={"user": "root", "keys": ["k"]}, require_tpm=True, interval=30)
        own = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                own.ports.append(self.client_address[1])
                answer = own.answers.get(self.path, 404)
                if isinstance(answer, int):
                    return self.send_error(answer)
                self.send_response(200)
                self.send_header("Content-Length", str(len(answer) + (answer == b"cut")))
                self.end_headers()
                return self.wfile.write(answer)

            def do_PUT(self):
                own.check_ins.append(
                    json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                )
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.002], daemon=True).start()

    def say(self, what, **fields):
        before = json.loads(self.answers.get(f"/node/{what}", "{}"))
        self.answers[f"/node/{what}"] = json.dumps({**before, **fields}).encode()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()


class Node:
    """A tree as the initramfs leaves it. Its TPM is a file that holds the key."""

    digest = f"sha256:{'a' * 64}"

    def __init__(self, root, urls, changes, kind, tpm):
        self.root, self.said = root, []
        for name, text in {**IMAGE, **changes}.items():
            self.write(name, text)
        shutil.copytree(root, root.with_suffix(".image"))
        self.write(paths.MANIFEST, json.dumps({"kind": kind}))
        root.with_suffix(".image").rename(root / "run/motley/boot/image")
        self.write("run/motley/boot/digest", self.digest)
        self.write("proc/cmdline", f"motley.servers={','.join(urls)} motley.address=127.0.0.1/8")
        self.write("proc/uptime", "50.1 3.0")
        self.write("proc/sys/kernel/random/boot_id", root.name)
        if tpm:
            self.write("dev/tpmrm0", tpm * 32)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text()

    def boot(self):
        boot.boot(self.root, self.said.append)
        return self

    def configure(self):
        self.write("etc/munge/munge.key", "the cluster's key")
        os.chown(self.root / "etc/munge/munge.key", 101, 102)
        (self.root / "etc/munge/munge.key").chmod(0o400)
        (self.root / paths.WANTS).mkdir(parents=True)
        for unit in paths.DAEMONS:
            (self.root / paths.WANTS / unit).symlink_to(f"/lib/systemd/system/{unit}")
        return self


@pytest.fixture
def pair():
    both = Server(), Server()
    yield both
    for server in both:
        server.stop()


@pytest.fixture
def power_on(tmp_path_factory, monkeypatch, pair):
    if os.geteuid():
        pytest.skip("needs root, for owners and low ports")

    def derive(root):
        return (root / "dev/tpmrm0").read_bytes() if (root / "dev/tpmrm0").exists() else None

    def make_keys(argv):
        with open(argv[-1], "w") as key:
            key.write(os.urandom(8).hex())

    monkeypatch.setattr(sealing, "derive", derive)
    monkeypatch.setattr(servers, "_TIMEOUT", 2)
    monkeypatch.setattr(boot, "attempt", lambda argv: None)  # No module is loaded here.
    monkeypatch.setattr(boot.identity, "run", make_keys)
    monkeypatch.setattr(boot.random, "uniform", lambda *_: 0)
    monkeypatch.setattr(os, "fsync", lambda _: None)

    def power_on(changes=(), kind="compute", tpm="a"):
        urls = [server.url for server in pair]
        return Node(tmp_path_factory.mktemp("node"), urls, dict(changes), kind, tpm)

    return power_on
