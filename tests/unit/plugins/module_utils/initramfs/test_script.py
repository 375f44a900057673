"""The real script under the real BusyBox, against servers on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.initramfs import script

BUSYBOX = shutil.which("busybox")
pytestmark = pytest.mark.skipif(not BUSYBOX, reason="needs busybox-static")
ROOT = bytes(range(256)) * 1024
# Nothing here may write to this machine's kernel log, or reboot it.
HARMLESS = """
say() { echo "$*"; }
give_up() { echo "GAVE UP: $*"; exit 3; }
sleep() { busybox sleep $([ "$1" = 20 ] && echo "$STALL" || echo 0); }
"""


def sha(data):
    return hashlib.sha256(data).hexdigest()


def image(root=ROOT, **changes):
    manifest = {
        "kernel": os.uname().release,
        "sizes": {"initrd": 1, "root.squashfs": len(root)},
        "stack": {"sections": {"kernel": {"version": "other"}}},
        **changes,
    }
    files = {"manifest.json": json.dumps(manifest, indent=1).encode(), "root.squashfs": root}
    sums = "".join(f"{sha(data)}  {name}\n" for name, data in files.items())
    return {**files, "SHA256SUMS": sums.encode()}


@pytest.fixture
def serve():
    started, over = [], threading.Event()

    def serve(files, fault=None, times=1000):
        class Handler(BaseHTTPRequestHandler):
            left = times

            def do_GET(self):
                name = self.path.rpartition("/")[2]
                data, how = files.get(name), None
                if name == "root.squashfs" and Handler.left:
                    Handler.left, how = Handler.left - 1, fault
                if data is None or how == "busy":
                    return self.send_error(503 if data else 404)
                self.send_response(200)
                if how != "cut unannounced":
                    self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data[:1000] if how else data)
                return how == "stall" and over.wait(10)

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        started.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield serve
    over.set()
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "got").mkdir()
    for name in ("busybox", *script.APPLETS.replace(" reboot", "").split()):
        (tmp_path / "bin" / name).symlink_to(BUSYBOX)

    def shell(commands, stall=5):
        return subprocess.run(
            [BUSYBOX, "sh", "-c", script.FUNCTIONS + HARMLESS + commands],
            env={"PATH": str(tmp_path / "bin"), "STALL": str(stall)},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=60,
        )

    return shell


def download(files, *servers):
    line = f"motley.image=sha256:{sha(files['SHA256SUMS'])} motley.servers={','.join(servers)}"
    return f"BAD_ROUNDS=2; read_arguments '{line} motley.mac=a motley.address=b'; download got"


GOOD, OTHER = image(), image(ROOT[::-1])
FAULTS = {
    "a flipped bit": ({**GOOD, "root.squashfs": b"\1" + ROOT[1:]}, None, "wrong digest"),
    "cut on the server": ({**GOOD, "root.squashfs": ROOT[:-1]}, None, "wrong digest"),
    "empty": ({**GOOD, "root.squashfs": b""}, None, "wrong digest"),
    "another image, whole": (OTHER, None, "SHA256SUMS: its 160 bytes have the wrong digest"),
    "another manifest": ({**GOOD, "manifest.json": b"{}"}, None, "manifest.json: its 2 bytes"),
    "absent": ({}, None, "404"),
    "cut with no length": (GOOD, "cut unannounced", "wrong digest"),
}
PASSING = {
    "cut on the way": (GOOD, "cut", "root.squashfs"),
    "stalled": (GOOD, "stall", "stalled"),
    "busy": (GOOD, "busy", "503"),
}


@pytest.mark.parametrize(("files", "fault", "said"), FAULTS.values(), ids=FAULTS)
def test_a_bad_download_is_never_left_to_boot(shell, serve, tmp_path, files, fault, said):
    done = shell(download(GOOD, serve(files, fault)))
    assert done.returncode == 3
    assert said in done.stdout
    assert "No server has a good copy" in done.stdout
    assert not (tmp_path / "got/root.squashfs").exists()


@pytest.mark.parametrize(
    ("files", "fault", "said"), [*FAULTS.values(), *PASSING.values()], ids=[*FAULTS, *PASSING]
)
def test_the_next_server_is_tried(shell, serve, tmp_path, files, fault, said):
    done = shell(download(GOOD, serve(files, fault), serve(GOOD)), 1 if fault == "stall" else 5)
    assert done.returncode == 0, done
    assert said in done.stdout
    assert (tmp_path / "got/root.squashfs").read_bytes() == ROOT


def test_a_busy_server_is_tried_without_end(shell, serve):
    done = shell(download(GOOD, serve(GOOD, "busy", times=5)))
    assert (done.returncode, done.stdout.count("503")) == (0, 5)


UNFIT = {
    "memory": (image(sizes={"root.squashfs": 1 << 50}), "Too little memory: the image needs"),
    "kernel": (image(kernel="2.6.32"), "the image's is 2.6.32"),
}


@pytest.mark.parametrize(("files", "said"), UNFIT.values(), ids=UNFIT)
def test_an_unfit_image_is_not_fetched(shell, serve, tmp_path, files, said):
    done = shell(download(files, serve(files)))
    assert (done.returncode, said in done.stdout) == (3, True)
    assert not (tmp_path / "got/root.squashfs").exists()


LINE = (
    f"motley.image=sha256:{'a' * 64} motley.servers=http://[fd77::1]:80,http://b "
    "motley.mac=3C:EC:EF:AA:BB:0C motley.address=fd77::9/64,10.0.0.9/8"
)
LINES = {
    "whole": (f"* {LINE}", "http://[fd77::1]:80 http://b|3c:ec:ef:aa:bb:0c|fd77::9/64 10.0.0.9/8"),
    "a short digest": (f"{LINE} motley.image=sha256:aa", "GAVE UP: motley.image is 'sha256:aa'"),
    "no address": (f"{LINE} motley.address=", "GAVE UP: The command line lacks"),
    "jitter": (f"{LINE} motley.jitter=5s", "GAVE UP: motley.jitter is '5s'"),
}


@pytest.mark.parametrize(("line", "said"), LINES.values(), ids=LINES)
def test_the_command_line(shell, line, said):
    done = shell(f"read_arguments '{line}'; echo $servers'|'$macs'|'$addresses")
    assert done.stdout.startswith(said)


def test_jitter_covers_its_range(shell):
    done = shell("i=0; while [ $((i += 1)) -le 60 ]; do chance 2; done")
    assert set(done.stdout.split()) == {"0", "1", "2"}


@pytest.mark.parametrize("text", [script.INIT, script.MODPROBE], ids=["init", "modprobe"])
def test_syntax(text):
    assert subprocess.run([BUSYBOX, "sh", "-n"], input=text, text=True).returncode == 0
