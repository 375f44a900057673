"""Have 200 clients fetch an image at once: `python -m tests.bench.boot_server [DIRECTORY]`.

The directory holds a built image's files. nginx runs the product's configuration, on loopback.
Exits 1 unless every client gets every digest right.
"""

import hashlib
import http.client
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ansible_collections.motley.cluster.plugins.module_utils.boot_server import images
from ansible_collections.motley.cluster.plugins.module_utils.netboot import protocol

from tests.support import boot_server

CLIENTS = 200
# About those of the CPU image.
SIZES = {protocol.KERNEL: 8_200_000, protocol.INITRD: 19_000_000, protocol.ROOT: 124_800_000}
LINKS_GBITS = (1, 10, 25, 100)


def built() -> Path | None:
    """Return the image that is named, or else the smallest in this host's store."""
    if sys.argv[1:]:
        return Path(sys.argv[1])
    found = [path.parent for path in protocol.STORE.glob(f"[!.]*/{protocol.SUMS}")]
    return min(found, key=lambda path: (path / protocol.ROOT).stat().st_size, default=None)


def fetch(port: int, address: str, digest: str, start: threading.Barrier) -> tuple[int, bool]:
    """Return the bytes received, and whether they are the image."""
    buffer, size, found = memoryview(bytearray(2**18)), 0, {}
    start.wait()
    for name in protocol.FILES:
        connection = http.client.HTTPConnection("127.0.0.1", port, 300, (address, 0))
        connection.request("GET", f"{protocol.IMAGES_URL}/{protocol.hex_of(digest)}/{name}")
        answer, found[name] = connection.getresponse(), hashlib.sha256()
        while count := answer.readinto(buffer):
            found[name].update(buffer[:count])
            size += count
        connection.close()
    sums = "".join(f"{each.hexdigest()}  {name}\n" for name, each in found.items())
    return size, protocol.digest_of(sums.encode()) == digest


def main() -> int:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        addresses = {f"n{n}": f"127.0.1.{n + 1}" for n in range(CLIENTS)}
        server = boot_server.Server(Path(directory), addresses)
        images.require_ram(Path(directory))
        if source := built():
            digest = protocol.digest_of((source / protocol.SUMS).read_bytes())
            shutil.copytree(source, server.places.store / protocol.hex_of(digest))
            what = f"the built image {protocol.short(digest)}"
        else:
            seeded = random.Random(1)
            digest = server.add_image({n: seeded.randbytes(size) for n, size in SIZES.items()})
            what = "seeded random bytes, since no built image was given or found"
        server.assign(dict.fromkeys(addresses, digest))
        with server.running(), ThreadPoolExecutor(CLIENTS) as pool:
            start = threading.Barrier(CLIENTS + 1)
            runs = [pool.submit(fetch, server.port, a, digest, start) for a in addresses.values()]
            start.wait()
            began = time.monotonic()
            sizes, verdicts = zip(*(run.result() for run in runs))
            seconds = time.monotonic() - began
    rate, size = sum(sizes) / seconds, max(sizes)
    print(f"Boot server: {CLIENTS} clients, {size / 1e6:.0f} MB each, of {what}")
    print(f"  right digests: {sum(verdicts)} of {CLIENTS}")
    print(f"  {seconds:.1f} s, {rate / 1e6:.0f} MB/s, on {os.cpu_count()} cores with the clients")
    print("  Calculated, for one server: 1,000 nodes, 10,000 nodes")
    for gbits in LINKS_GBITS:
        bounded = min(rate, gbits * 1e9 / 8 * 0.93)  # Less the headers, at an MTU of 1500.
        times = ", ".join(f"{nodes * size / bounded / 60:.1f} min" for nodes in (1000, 10_000))
        print(f"  {gbits:>4} Gbit/s: {times}")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
