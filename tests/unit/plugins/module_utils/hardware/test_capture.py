"""The package `capture` is tested here, beside the machines that it saves."""

import io
import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.capture import vpd
from ansible_collections.motley.cluster.plugins.module_utils.capture.archive import capture
from ansible_collections.motley.cluster.plugins.module_utils.hardware.record import (
    discover,
    read_record,
)
from ansible_collections.motley.cluster.plugins.module_utils.hardware.sysroot import open_tree
from ansible_collections.motley.cluster.plugins.module_utils.hardware.table import BUILT_IN
from ansible_collections.motley.cluster.plugins.module_utils.hardware.tree import Tree
from hypothesis import given
from hypothesis import strategies as st

from tests.support.captures import anonymous, contents


@pytest.fixture
def save(tmp_path):
    def save(tree):
        (tmp_path / "saved.tar.gz").write_bytes(capture(tree))
        return str(tmp_path / "saved.tar.gz")

    return save


def test_this_machine_packed_and_unpacked(save, tmp_path):
    saved = save(open_tree(None))
    (tmp_path / "out").mkdir()
    subprocess.run(["tar", "-xf", saved, "-C", tmp_path / "out"], check=True)
    assert discover(saved) == discover(str(tmp_path / "out"))
    assert anonymous(discover(saved)) == anonymous(discover())
    for address in Path("/sys/class/net").glob("*/address"):
        mac = address.read_text().strip()
        assert not mac.strip("0:") or mac not in contents(saved)


def test_every_real_capture(shared, save, subtests):
    archives = sorted((shared / "captures/sysfs").glob("*.tar.xz"))
    assert archives
    for archive in archives:
        with subtests.test(archive.name):
            tree = open_tree(str(archive))
            record = read_record(Tree(tree.source), 30, BUILT_IN)
            assert record["accelerators"] or record["numa"]
            again = discover(save(tree))
            for old, new in zip(record["nics"], again["nics"]):
                assert bool(old.pop("mac")) == bool(new.pop("mac"))
            assert again == record


def test_every_real_tools_output(shared, new_machine, save, subtests):
    tools, checked = shared / "captures/tools", 0
    for path in [*tools.glob("nvidia-smi/*.xml"), *tools.glob("rocm-smi/*.json")]:
        with subtests.test(path.name):
            machine = new_machine()
            machine.write(f"tools/{path.parent.name}{path.suffix}", path.read_bytes())
            saved = save(open_tree(str(machine.root)))
            assert anonymous(discover(saved)) == anonymous(machine.discover())
            labels = r"serial>|serial_number>|uuid>GPU-|Uuid>|pdi>|guid>|process_name>"
            labels += r'|"Unique ID": "0x|"Serial Number": "'
            secrets = re.findall(rf'(?:{labels})([^<"\s]{{8,}})', path.read_text())
            secrets = [text.lower() for text in secrets if text.strip("0x-")]
            assert [text for text in secrets if text in contents(saved)] == []
            checked += len(secrets)
    assert checked > 60


def product_data(**fields):
    body = b"".join(f"{key}{chr(len(text))}{text}".encode() for key, text in fields.items())
    return b"\x82\x04\x00Card\x90" + len(body).to_bytes(2, "little") + body + b"\x78"


GPU_UUID, MIG_UUID = "1b2c3d4e-aaaa-bbbb-cccc-0123456789ab", "5f5f5f5f-aaaa-bbbb-cccc-0123456789ab"
AMD_ID = 0x0E5D239FE548AF00
SECRETS = [
    *(GPU_UUID, MIG_UUID, "1654321098765", "/home/ann/train", f"{AMD_ID:x}", str(AMD_ID)),
    *("PCB052715-0071", "MT2340X12345", "a088c2b8a0c4", "3cecefaabb0c", "21320733400F"),
    *("56781234abcd", "10000000c0ffee42", "DEVICESN", "BOARD12345", "8877665544332211"),
]
REPORT = f"""<nvidia_smi_log><gpu id="00000000:01:00.0">
<mig_mode><current_mig>Enabled</current_mig></mig_mode>
<mig_devices><mig_device><index>0</index></mig_device></mig_devices>
<serial>1654321098765</serial><uuid>GPU-{GPU_UUID}</uuid><note>unit 1654321098765</note>
<processes><process_name>/home/ann/train</process_name></processes></gpu></nvidia_smi_log>"""
LISTING = f"GPU 0: B200 (UUID: GPU-{GPU_UUID})\n  MIG 1g.23gb  Device  0: (UUID: MIG-{MIG_UUID})"


@pytest.fixture
def live(machine, monkeypatch):
    """A running node with an identifier in every place that has one."""
    config = b"\xde\x10" * 128 + b"DEVICESN"
    machine.pci("0000:01:00.0", "10de:2901", "0302", driver="nvidia", files={"config": config})
    machine.write(
        "proc/driver/nvidia/gpus/0000:01:00.0/information", f"GPU UUID: \t GPU-{GPU_UUID}"
    )
    amd = {"unique_id": f"{AMD_ID:016x}", "serial_number": "PCB052715-0071"}
    machine.pci("0000:02:00.0", "1002:740f", "0380", driver="amdgpu", files=amd)
    kfd = f"gfx_target_version 90010\nlocation_id 512\nunique_id {AMD_ID}\nhive_id 8877665544332211"
    machine.write("sys/class/kfd/kfd/topology/nodes/1/properties", kfd)
    data = product_data(
        PN="MCX75310", SN="MT2340X12345", V3="ee118000a088c2b8a0c4", VA="SMDL=SW_MNG:MT2340X12345"
    )
    machine.pci("0000:03:00.0", "15b3:1021", "0207", files={"vpd": data})
    nic = {"net/enx3cecefaabb0c/address": "3c:ec:ef:aa:bb:0c", "net/enx3cecefaabb0c/speed": 1000}
    machine.pci("0000:04:00.0", "8086:1521", "0200", bridge=f"VMBUS/{MIG_UUID}", files=nic)
    machine.pci("0000:05:00.0", "10ee:5004", "1200", files={"xmc.m.1/serial_num": "21320733400F"})
    machine.write("sys/bus/cxl/devices/mem0/serial", "0x56781234abcd")
    machine.write("proc/cpuinfo", "processor\t: 0\n\nSerial\t\t: 10000000c0ffee42")
    machine.write("sys/class/dmi/id/board_serial", "BOARD12345")
    machine.write("sys/class/dmi/id/bios_version/unreadable", "")
    guid = "8be4df61-93ca-11d2-aa0d-00e098032b8c"
    machine.write(f"sys/firmware/efi/efivars/SecureBoot-{guid}", b"\6\0\0\0\1")
    machine.write(f"sys/firmware/efi/efivars/3CECEFAABB0C-{guid}", b"")
    machine.write("usr/share/misc/pci.ids", "10de  NVIDIA\n\t2901  GB100 [Named here]")
    said = {"PCI Bus": "0000:02:00.0", "Unique ID": hex(AMD_ID)}
    tools = {
        "nvidia-smi": f"[ $1 = -L ] && echo '{LISTING}' || echo '{REPORT}'",
        "amd-smi": "echo card PCB052715-0071 is busy; exit 1",
        "rocm-smi": f"echo '{json.dumps({'card0': said})}'",
    }
    for name, script in tools.items():
        machine.write(f"bin/{name}", f"#!/bin/sh\n{script}")
        (machine.root / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(machine.root / "bin"))
    return lambda: Tree(str(machine.root), live=True)


def test_no_identifier_survives_and_the_record_does(live, save):
    saved = save(live())
    assert [text for text in SECRETS if text.lower() in contents(saved)] == []
    before, after = read_record(live(), 30, BUILT_IN), discover(saved)
    assert len(before["warnings"]) == 2
    assert before["secure_boot"]
    assert before["nvswitches"]
    assert before["accelerators"][0]["mig"]["instances"][0]["profile"] == "1g.23gb"
    assert anonymous(after) == anonymous(before)


def test_one_id_has_one_stand_in_in_every_spelling(live, save):
    saved = save(live())
    number = int(discover(saved)["accelerators"][1]["uuid"].removeprefix("GPU-"), 16)
    assert f"unique_id {number}\n" in contents(saved)
    assert f'"unique id": "{number:#018x}"' in contents(saved)


def test_a_capture_of_a_capture_is_the_same(live, save):
    first = discover(saved := save(live()))
    assert discover(save(open_tree(saved))) == first


def test_members_are_relative_and_nobodys(live):
    with tarfile.open(fileobj=io.BytesIO(capture(live()))) as archive:
        assert {member.name.split("/")[0] for member in archive} == {
            *("sys", "proc", "usr", "tools", "capture.json")
        }
        assert {(member.uname, member.mtime) for member in archive} == {("", 0)}


@given(st.integers(0, 60), st.integers(0, 60))
def test_product_data_that_is_cut_keeps_no_serial(start, end):
    data = vpd.scrubbed(
        product_data(PN="MCX75310", SN="MT2340X12345", VU="MT2340X12345")[start:end]
    )
    assert b"MT23" not in data
    assert sum(data[:-1]) % 256 == 0


def test_product_data_keeps_the_part_number():
    assert b"PN\x08MCX75310" in vpd.scrubbed(product_data(SN="MT2340X12345", PN="MCX75310"))
