import gzip
import hashlib
import lzma
import shutil
import subprocess

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.initramfs import build, drivers, script

BUSYBOX = shutil.which("busybox")
NET = "kernel/drivers/net/ethernet"
MODULES = {
    "kernel/fs/squashfs.ko": "",
    "kernel/fs/overlay.ko.xz": "",
    "kernel/lib/a.ko": "",
    "kernel/lib/b-b.ko": "kernel/lib/a.ko",
    "kernel/crypto/crc32c_generic.ko": "",
    f"{NET}/x/nic.ko": "kernel/lib/b-b.ko kernel/lib/a.ko",
    "updates/dkms/mlx5.ko": "",
    f"{NET}/mellanox/mlxsw/switch.ko": "",
    f"{NET}/orphan.ko": "kernel/pruned.ko",
    "kernel/sound/snd.ko": "",
}


@pytest.fixture
def tree(tmp_path):
    def write(name, data):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data if isinstance(data, bytes) else data.encode())

    root, home = tmp_path / "root", "usr/lib/modules/6.1"
    for name in (*MODULES, f"{NET}/mlx5.ko"):
        data = f"{name}\0firmware=x/fw.bin\0firmware=gone.bin\0".encode()
        write(f"{home}/{name}", lzma.compress(data) if name.endswith(".xz") else data)
    write(f"{home}/modules.dep", "".join(f"{k}: {v}\n" for k, v in MODULES.items()))
    write(f"{home}/modules.builtin", "kernel/drivers/block/loop.ko\n")
    write(f"{home}/modules.softdep", "softdep a pre: crc32c\n")
    aliases = ("pci:v01d*sv* nic", "crc32c crc32c_generic", "of:N*T*C$(x) nic")
    write(f"{home}/modules.alias", "".join(f"alias {each}\n" for each in aliases))
    write("usr/lib/firmware/real.bin", "firmware")
    write("usr/bin/busybox", "static")
    (root / "usr/lib/firmware/x").mkdir()
    (root / "usr/lib/firmware/x/fw.bin").symlink_to("/lib/firmware/../firmware/real.bin")
    (root / "lib").symlink_to("usr/lib")
    return root


def test_only_what_a_boot_needs_is_taken(tree):
    found = {member.name: member.data for member in drivers.members(tree, "6.1")}
    names = ("a", "b_b", "crc32c_generic", "mlx5", "nic", "overlay", "squashfs")
    others = ("lib/drivers.sh", "lib/firmware/x/fw.bin")
    assert set(found) == {*(f"modules/{name}.xz" for name in names), *others}
    assert lzma.decompress(found["modules/mlx5.xz"]).startswith(b"updates/")
    assert lzma.decompress(found["modules/overlay.xz"]).startswith(b"kernel/fs")
    assert found["lib/firmware/x/fw.bin"] == b"firmware"


@pytest.mark.parametrize(
    ("asked", "loaded"),
    [
        ("pci:v01d02sv03", "crc32c_generic a b_b nic"),
        ("b-b", "crc32c_generic a b_b"),
        ("pci:v02", ""),
    ],
)
def test_a_driver_comes_after_what_it_needs(tree, asked, loaded):
    text = f'load() {{ echo "$@"; }}\n{drivers.members(tree, "6.1")[-1].data.decode()}drive {asked}'
    assert subprocess.check_output(["sh", "-c", text], text=True).strip() == loaded


@pytest.mark.skipif(not BUSYBOX, reason="needs busybox-static")
def test_the_archive_opens_and_vouches_for_itself(tree, tmp_path):
    for name in "ab":
        build.build(tree, "6.1", tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    data = gzip.decompress((tmp_path / "a").read_bytes())

    def cpio(*words):
        return subprocess.check_output([BUSYBOX, "cpio", *words], input=data, cwd=tmp_path)

    listed = cpio("-t").decode().split()
    assert (listed[-1], "dev/console" in listed) == ("init", True)
    cpio("-id", "sums", "init", "modules/*", "lib/*", "bin/busybox", "sbin/*")
    sums = dict(line.split("  /")[::-1] for line in (tmp_path / "sums").read_text().splitlines())
    assert {"init", "bin/busybox", "modules/nic.xz"} <= set(sums)
    assert sums == {n: hashlib.sha256((tmp_path / n).read_bytes()).hexdigest() for n in sums}


REFUSED = {
    "dynamic": ("usr/bin/busybox", b"\x7fELF/lib64/ld-linux-x86-64.so.2", "no static BusyBox"),
    "no loop": ("lib/modules/6.1/modules.builtin", b"", "has no loop"),
    "no depmod": ("lib/modules/6.1/modules.dep", b"", r"no modules\.dep for 6\.1"),
}


@pytest.mark.parametrize(("name", "data", "said"), REFUSED.values(), ids=REFUSED)
def test_refusals(tree, tmp_path, name, data, said):
    (tree / name).write_bytes(data)
    with pytest.raises(MotleyError, match=said):
        build.build(tree, "6.1", tmp_path / "initrd")


def test_the_inputs_follow_the_script(monkeypatch):
    before = build.inputs()
    monkeypatch.setattr(script, "INIT", script.INIT + "\n")
    assert build.inputs() != before
