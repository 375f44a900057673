import json

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.distribution import Distribution
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.plugin_utils import releases
from ansible_collections.motley.cluster.plugins.plugin_utils.declared import parse_declared
from ansible_collections.motley.cluster.plugins.plugin_utils.diskless import recipes

from tests.support.nvidia import hardware

DEBIAN = Distribution("debian", "12", "bookworm", "x86_64")
RHEL = Distribution("rhel", "9", "", "x86_64")
GROUPS = {"slurm_controller": ["ctl"], "slurm_compute": ["n1", "n2"]}
A100 = {"accelerators": [{"pci_id": "10de:20b2"}]}
FIREWALL = {"firewall_enabled": True, "firewall_management_subnets": ["10.0.0.0/8"]}


def recipe(release=None, declared=None, host="n1", system=DEBIAN, record=None, **variables):
    stack = releases.resolve({"a": release or {}}, "a", None)["stack"]
    found = parse_declared(declared, host) if declared else record or {}
    return recipes.compute(host, variables.get, GROUPS, stack, found, system)


def packages(made, required=True):
    return {need["names"][0] for need in made["needs"] if need["required"] == required}


@pytest.mark.parametrize(
    ("given", "required", "optional"),
    [
        pytest.param(FIREWALL, {"nftables"}, set(), id="firewall"),
        pytest.param({"timesync_servers": "ntp.example"}, {"chrony"}, set(), id="time"),
        pytest.param({"timesync_ptp": "yes"}, {"chrony", "linuxptp"}, set(), id="ptp"),
        pytest.param({"slurm_pam_adopt": "true"}, {"libpam-slurm-adopt"}, set(), id="pam"),
        pytest.param({"slurm_pmix": True}, {"libpmix-dev"}, set(), id="pmix"),
        pytest.param({"thermal_enabled": True}, set(), {"ipmitool"}, id="thermal"),
        pytest.param({"node_image_packages": "vim, git"}, {"vim", "git"}, set(), id="own"),
        pytest.param({"release": {"image": {"packages": "hello"}}}, {"hello"}, set(), id="release"),
        pytest.param(
            {"storage_mounts": [{"server": "ctl", "export": "/home", "path": "/home"}]},
            {"nfs-common"},
            set(),
            id="nfs",
        ),
        pytest.param(
            {"exporters_enabled": True, "exporters_node": True, "exporters_ipmi": False},
            {"prometheus-node-exporter", "nftables"},
            {"lm-sensors"},
            id="exporters",
        ),
    ],
)
def test_a_role_that_is_on_brings_its_packages(given, required, optional):
    plain, made = recipe(), recipe(**given)
    assert packages(made) - packages(plain) == required
    assert packages(made, False) - packages(plain, False) == optional


def test_rdma_follows_the_adapters_and_is_required_once_it_is_asked_for():
    declared = {"nics": [{"rdma": True}]}
    assert "rdma-core" not in packages(recipe(), False)
    assert "rdma-core" in packages(recipe(declared=declared), False)
    assert "rdma-core" in packages(recipe(declared=declared, rdma_enabled=True))


def test_each_family_has_its_own_names():
    assert {"slurmd", "munge", "busybox-static"} <= packages(recipe())
    assert {"slurm-slurmd", "procps-ng", "busybox"} <= packages(recipe(system=RHEL))
    assert "slurmd" not in packages(recipe(slurm_compute_packages=["slurm-smd-slurmd"]))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        pytest.param(FIREWALL, {**FIREWALL, "host": "n2"}, id="host"),
        pytest.param(
            {"node_image_packages": ["aa"]}, {"node_image_packages": "aa aa"}, id="repeated"
        ),
        pytest.param(
            {"node_image_packages": ["vim", "git"]}, {"node_image_packages": "git,vim"}, id="order"
        ),
        pytest.param({}, {"declared": {"memory": "64GiB", "cpu": {"cores": 8}}}, id="memory"),
        pytest.param({}, {"release": {"nvidia": {"driver": "550.163.01"}}}, id="no card"),
        pytest.param({}, {"release": {"firmware": {"bios": "2.4"}}}, id="firmware"),
        pytest.param({}, {"declared": {"accelerators": [{"pci_id": "1a03:2000"}]}}, id="display"),
        pytest.param({"declared": A100}, {"declared": A100, "nvidia_power_limit": 250}, id="watts"),
        pytest.param(
            {"declared": A100},
            {"declared": {"accelerators": [{"pci_id": "10de:20b2", "count": 8}]}},
            id="count",
        ),
    ],
)
def test_what_chooses_no_package_makes_no_other_image(one, other):
    assert recipe(**one) == recipe(**other)


def test_a_node_keeps_its_recipe_once_it_is_recorded():
    record = hardware("h100")
    declared = {"accelerators": [{"pci_id": record["accelerators"][0]["pci_id"]}]}
    assert recipe(record=record) == recipe(declared=declared) != recipe()


@pytest.mark.parametrize(
    "given",
    [
        {"release": {"packages": {"munge": "0.5.15"}}},
        {"release": {"kernel": {"args": ["iommu=pt"]}}},
        {"release": {"slurm": {"version": "24.11"}}},
        {"release": {"toolchain": {"llvm": True}}},
        {"release": {"image": {"commands": ["true"]}}},
        {"release": {"image": {"files": {"/etc/motd": "x"}}}},
        {"release": {"nvidia": {"driver": "550.163.01"}}},
        {"declared": {**A100, "nvswitches": 6}},
        {"nvidia_modules": "open"},
        {"node_image_modules": ["nfp"]},
        {"identity_users": {"munge": {"uid": 990, "gid": 990}}, "identity_groups": {"munge": 990}},
    ],
    ids=json.dumps,
)
def test_each_input_changes_the_digest(given):
    plain, made = recipe(declared=A100), recipe(**{"declared": A100, **given})
    assert recipes.inputs(made, {}) != recipes.inputs(plain, {})


def test_a_recipe_holds_no_person_and_no_secret():
    made = recipe(
        exporters_enabled=True,
        exporters_password="hunter2-hunter2",
        identity_users={"ada": {"uid": 2001, "gid": 2001}},
        identity_groups={"ada": 2001},
    )
    assert made["accounts"] is None
    assert "hunter2" not in json.dumps(made)


def test_the_technician_has_tools_and_no_slurmd():
    made = recipes.technician({"node_image_packages": "vim"}.get, DEBIAN)
    assert {"smartmontools", "stress-ng"} <= packages(made, False)
    assert not {"slurmd", "munge", "vim"} & packages(made)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"node_image_packages": ["vim=9"]}, "node_image_packages has 'vim=9'"),
        ({"node_image_packages": "--force"}, "no package's name"),
        ({"node_image_packages": {"vim": 1}}, "Write a list"),
        ({"node_image_modules": "../x"}, "no module's name"),
        ({"timesync_enabled": "perhaps"}, "timesync_enabled is 'perhaps'"),
        ({"toolchain_llvm": "new"}, "toolchain_llvm is 'new'"),
        ({"declared": {"cpu": {"arch": "arm64"}}}, "It is aarch64, .* builds for x86_64"),
        ({"declared": A100, "nvidia_modules": "shut"}, "nvidia_modules is 'shut'"),
        ({"declared": A100, "nvidia_driver_version": "418.40.04"}, "too old for the a100"),
    ],
)
def test_bad_input_is_refused_by_name(given, message):
    with pytest.raises(MotleyError, match=message):
        recipe(**given)
