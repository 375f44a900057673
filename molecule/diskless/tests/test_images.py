"""The role node_image, with one more real build. No node boots that image."""

import json
from pathlib import Path

import pytest
import yaml

from tests.lab.diskless.lab import NAME
from tests.support.labs import output
from tests.support.playbooks import run_playbook

STORE = "/var/lib/motley-boot/images"
PASSWORD = "kept-out-of-images"
PLAY = {"hosts": "boot", "gather_facts": False, "roles": ["motley.cluster.node_image"]}
_DEFINED = yaml.safe_load((Path(__file__).parents[1] / "group_vars/releases.yml").read_text())
KNOWN = {**_DEFINED, "node_image_keep": 99}


def aimed_at(**release):
    return {
        "motley_release": "trial",
        "motley_releases": {**KNOWN["motley_releases"], "trial": release},
    }


def image(lab, check=False, **variables):
    return run_playbook(lab, [PLAY], extravars={**KNOWN, **variables}, check=check, verbosity=3)


def images(run):
    assert run.rc == 0, run.errors
    (found,) = (each["res"]["images"] for each in run.results() if "images" in each["res"])
    return {each["kind"]: each for each in found}


def stored(lab):
    return {f"sha256:{name}" for name in output(lab, "boot", f"ls {STORE}").split()}


def directory(found):
    return f"{STORE}/{found['digest'].removeprefix('sha256:')}"


@pytest.fixture(scope="module")
def current(lab):
    return images(image(lab))


@pytest.mark.parametrize("check", [False, True])
def test_a_second_run_builds_nothing(lab, current, check):
    run = image(lab, check)

    assert run.changed == []
    assert images(run) == {kind: {**each, "built": False} for kind, each in current.items()}


def test_check_mode_says_that_a_refresh_would_build(lab, current):
    before = stored(lab)
    run = image(lab, check=True, node_image_refresh="true")

    assert "Would build an image for release autumn on net1" in run.text
    assert (len(run.changed), stored(lab)) == (1, before)


def test_the_technicians_image_has_tools_and_no_slurmd(lab, current):
    listed = output(lab, "boot", f"unsquashfs -l {directory(current['technician'])}/root.squashfs")
    programs = {line.rpartition("/")[2] for line in listed.splitlines() if "bin/" in line}

    assert {"smartctl", "lspci", "stress-ng", "memtester", "ipmitool", "sshd"} <= programs
    assert not {"slurmd", "munged"} & programs


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"node_image_packages": "vim=9"}, "net1: node_image_packages has 'vim=9'"),
        ({"node_image_keep": "all"}, "node_image_keep is 'all'"),
        (aimed_at(image={"digest": "0" * 63 + "a"}), "boot has no whole copy of that"),
    ],
    ids=["package", "count", "digest"],
)
def test_bad_input_is_refused_before_any_build(lab, variables, message):
    run = image(lab, **variables)

    assert message in run.errors
    assert "builds the image" not in run.text


def test_a_release_is_built_without_the_sites_logins_and_is_pruned_once_forgotten(
    lab, node, current
):
    sources = [f"deb [trusted=yes] file:/srv/lab-{name} ./" for name in ("archive", "repository")]
    trial = aimed_at(
        packages={"lab-runtime": "1.0"},
        kernel={"args": ["iommu=pt"]},
        image={"files": {"/etc/motd": "$HOME\n"}, "commands": ["chown munge: /etc/motd"]},
    )
    login = f"http://builder:{PASSWORD}@127.0.0.1:9"
    run = image(
        lab, **trial, motley_proxy=login, node_image_sources=[*sources, f"# deb {login} ./"]
    )
    made = images(run)
    assert (made["compute"]["built"], made["technician"]["built"]) == (True, False)
    assert made["compute"]["bytes"] < 250e6
    assert not run.reveals(PASSWORD)

    boot, root = node("boot"), "/tmp/unpacked-image"
    manifest = json.loads(boot.file(f"{directory(made['compute'])}/manifest.json").content)
    assert (manifest["stack"]["packages"], manifest["args"][-1]) == (
        {"lab-runtime": "1.0"},
        "iommu=pt",
    )
    lab.run("boot", f"unsquashfs -f -d {root} {directory(made['compute'])}/root.squashfs")
    try:
        inside = f"chroot {root}"
        assert boot.check_output(f"{inside} dpkg-query -W lab-runtime").split()[1] == "1.0-1"
        assert boot.file(f"{root}/etc/motd").content_string == "$HOME\n"
        assert (
            boot.check_output(f"{inside} stat -c %U /etc/munge /etc/motd").split() == ["munge"] * 2
        )
        assert boot.run(f"grep -rlF {PASSWORD} {root}").rc == 1
        assert boot.check_output(f"ls {root}/etc/munge") == ""
        assert "ssh_host_" not in boot.check_output(f"ls {root}/etc/ssh")
        assert boot.file(f"{root}/etc/machine-id").size == 0
        assert boot.check_output(f"find {root}/usr/lib/python3.11/json -name '*.pyc'")
    finally:
        lab.run("boot", f"rm -rf {root}")

    digest = made["compute"]["digest"]
    assert image(lab, **{**trial, "motley_release": "autumn"}, node_image_keep=0).rc == 0
    assert digest in stored(lab)
    assert f"Pruned image {digest[7:19]}" in image(lab, node_image_keep=0).text
    assert digest not in stored(lab)
    assert {each["digest"] for each in current.values()} <= stored(lab)


def test_site_refuses_a_role_whose_package_the_booted_image_lacks(lab):
    run = run_playbook(lab, "site", extravars={"slurm_pmix": True}, limit=f"ctl,{NAME}")

    assert f"{NAME}: This node's image lacks libpmix-dev" in run.errors
    assert run.changed == []
