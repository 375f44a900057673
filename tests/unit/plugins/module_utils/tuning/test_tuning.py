import subprocess

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError, MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.tuning import apply
from ansible_collections.motley.cluster.plugins.module_utils.tuning.role import ROLE

POLICY = "sys/devices/system/cpu/cpufreq/policy0"
PAGES = "sys/kernel/mm/hugepages/hugepages-2048kB"
KERNEL = {
    "proc/meminfo": "MemTotal: 1048576 kB",
    "proc/sys/vm/swappiness": "60",
    "proc/sys/net/core/rmem_max": "212992",
    "proc/sys/net/core/wmem_max": "67108864",
    "proc/sys/net/ipv4/tcp_rmem": "4096\t131072\t6291456",
    f"{POLICY}/scaling_governor": "powersave",
    f"{POLICY}/scaling_available_governors": "performance powersave",
    f"{PAGES}/nr_hugepages": "0",
    f"{PAGES}/surplus_hugepages": "0",
}


def wanted(**options):
    return ROLE.parse(options, "n1", {"slurm_compute": ["n1"]})


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name, text in KERNEL.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(apply, "ROOT", tmp_path)
    monkeypatch.setattr(apply, "run", lambda argv: "")
    monkeypatch.setattr(apply, "which", lambda program: None)
    monkeypatch.setattr(apply.services, "enable", lambda unit, check_mode: False)
    return tmp_path


def knobs(root):
    return {name: " ".join((root / name).read_text().split()) for name in KERNEL}


def test_a_boot_sets_what_a_run_does_and_neither_lowers_a_buffer(root):
    wishes = wanted(cpu_governor="Performance", huge_pages={"2MB": "8"})
    assert apply.converge(wishes, False)["changed"]
    tuned = knobs(root)
    assert tuned["proc/sys/net/core/wmem_max"] == "67108864"
    assert tuned["proc/sys/net/ipv4/tcp_rmem"] == "4096 131072 16777216"
    assert tuned[f"{POLICY}/scaling_governor"] == "performance"
    assert tuned[f"{PAGES}/nr_hugepages"] == "8"
    assert not ROLE.look(wishes, {})["applies"]
    for name, text in KERNEL.items():
        (root / name).write_text(f"{text}\n")
    subprocess.run(["sh", root / "etc/motley/tuning.sh"], check=True)
    assert knobs(root) == tuned


def test_a_sysctl_of_the_sites_beats_the_floor(root):
    wishes = wanted(sysctls={"net.core.rmem_max": 4096})
    apply.converge(wishes, False)
    assert knobs(root)["proc/sys/net/core/rmem_max"] == "4096"
    assert "rmem_max" not in apply.boot_script(wishes)


def test_turning_settings_off_removes_their_files(root):
    apply.converge(wanted(sysctls={"vm.swappiness": 1}), False)
    apply.converge(wanted(socket_buffers=False, memlock="no"), False)
    assert not [path for path in (root / "etc").rglob("*") if path.is_file()]


def test_a_shortfall_of_pages_is_reported_and_is_no_change(root, monkeypatch):
    wishes = wanted(huge_pages={"2MiB": 8})
    apply.converge(wishes, False)
    read = apply._read
    monkeypatch.setattr(apply, "_read", lambda p: "5" if p.name == "nr_hugepages" else read(p))
    result = apply.converge(wishes, False)
    assert not result["changed"]
    assert result["warnings"][0].startswith("Only 5 of 8 huge pages")


def test_in_a_container_only_the_defaults_pass(root):
    (root / "proc/sys/vm/swappiness").unlink()
    assert ROLE.look(wanted(), {}) == {"applies": False, "problem": None, "warnings": []}
    assert "read-only" in ROLE.look(wanted(socket_buffers="32MiB"), {})["problem"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cpu_governor": "turbo"}, "offer: performance powersave"),
        ({"huge_pages": {"1G": 1}}, "offers: 2048KiB"),
        ({"huge_pages": {"2M": 500}}, "1000 MiB of this host's 1024"),
        ({"sysctls": {"vm.swapiness": 1}}, "vm.swapiness, which this kernel has no"),
        ({"transparent_huge_pages": "never"}, "cannot do"),
    ],
)
def test_what_the_host_cannot_do_is_refused_before_any_change(root, options, message):
    with pytest.raises(MotleyError, match=message):
        ROLE.check({"tuning": ROLE.look(wanted(**options), {})})
    assert not (root / "etc").exists()


def test_spellings_of_sysctls():
    given = {"net.ipv4.conf.eth0/7.forwarding": True, "net/ipv4/tcp_rmem": [1, "2", 3]}
    assert wanted(sysctls=given)["sysctls"] == {
        "net/ipv4/conf/eth0.7/forwarding": "1",
        "net/ipv4/tcp_rmem": "1 2 3",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"socket_buffers": 16}, "no unit"),
        ({"socket_buffers": "2GiB"}, "under 2GiB"),
        ({"cpu_governor": "a\nb"}, "such as performance"),
        ({"transparent_huge_pages": "off"}, "always, madvise or never"),
        ({"huge_pages": {"2M": 1, "2048kB": 2}}, "twice"),
        ({"huge_pages": {"2M": -1}}, "whole number"),
        ({"sysctls": {"vm/../../x": 1}}, "like vm.swappiness"),
        ({"sysctls": {"vm.swappiness": "1\nkernel.sysrq=1"}}, "one line"),
    ],
)
def test_bad_variables(options, message):
    with pytest.raises(InputError, match=message):
        wanted(**options)
