import os
import shutil

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError, MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.node_agent import accounts, state

RENUMBERED = {
    "etc/passwd": "root:x:0:0::/root:/bin/bash\nmunge:x:110:111::/:/bin/false\nnew:x:900:900::/:\n",
    "etc/group": "root:x:0:\nvideo:x:45:new\nmunge:x:111:\nnew:x:900:\n",
}


def carried(old, new, more=()):
    state.restore(new.root, state.unpack(state.pack(state.collect(old.root, more))))
    return new.root


def test_changes_go_to_the_next_image_and_leave_the_rest_of_it(power_on):
    old = power_on().configure()
    shutil.rmtree(old.root / "etc/cron.d")
    old.write("var/lib/dpkg/status", "changed")
    old.write("var/log/slurm/slurmd.log", "noise")
    old.write("opt/site/x", "asked for")
    old.write("opt/other", "not asked for")
    old.write("var/lib/slurm/d/conf-cache/slurm.conf", "SlurmdSpoolDir=/var/lib/slurm/d\n")
    old.write("var/lib/slurm/d/job00001/slurm_script", "a job's")
    (old.root / "etc/slurm").mkdir()
    (old.root / "etc/slurm/slurm.conf").symlink_to("/var/lib/slurm/d/conf-cache/slurm.conf")
    new = power_on({**RENUMBERED, "etc/motd": "newer\n"})
    root = carried(old, new, ["opt/site"])
    key = (root / "etc/munge/munge.key").stat()
    assert (key.st_uid, key.st_gid, key.st_mode & 0o777) == (110, 111, 0o400)
    assert (new.read("etc/motd"), new.read("var/lib/dpkg/status")) == ("newer\n", "old\n")
    assert os.readlink(root / "etc/slurm/slurm.conf").startswith("/var/lib/slurm/d/")
    there = ("opt/site/x", "var/log/slurm", "var/lib/slurm/d/conf-cache/slurm.conf")
    gone = ("etc/cron.d", "opt/other", "var/log/slurm/slurmd.log", "var/lib/slurm/d/job00001")
    assert [name for name in (*there, *gone) if (root / name).exists()] == [*there]
    assert state.collect(root, ["opt/site"]) == state.collect(old.root, ["opt/site"])


PASSING = (
    *("etc/hosts", "etc/machine-id", "etc/passwd-", "etc/apt/sources.list", "etc/ld.so.cache"),
    *("var/lib/motley/health.json", "var/lib/motley/node.lock", "var/lib/motley/thermal-fans.json"),
)


@pytest.mark.parametrize("name", PASSING)
def test_what_a_boot_or_a_daemon_writes_is_no_change(power_on, name):
    node = power_on({"var/lib/motley/x": ""})
    node.write(name, "x")
    node.write("etc/motd", "hello\n")
    assert state.collect(node.root)["files"] == {}


def test_hosts_is_kept_on_request(power_on):
    node = power_on()
    node.write("etc/hosts", "x")
    assert list(state.collect(node.root, ["etc/hosts"])["files"]) == ["etc/hosts"]


def test_a_link_and_a_directory_may_change_places(power_on):
    old = power_on()
    shutil.rmtree(old.root / "etc/cron.d")
    (old.root / "etc/cron.d").symlink_to("motd")
    (old.root / "etc/motd").unlink()
    old.write("etc/motd/part", "x")
    assert (carried(old, power_on()) / "etc/cron.d/part").read_text() == "x"


def test_the_limit_names_the_largest_file(power_on, monkeypatch):
    monkeypatch.setattr(state, "MOST_BYTES", 1000)
    node = power_on()
    node.write("etc/large", "x" * 900)
    node.write("usr/local/small", "x" * 200)
    with pytest.raises(MotleyError, match="largest file is /etc/large"):
        state.collect(node.root)


@pytest.mark.parametrize("path", ["opt", "/", "/opt/*", "/var/lib/dpkg/status", "/x/../etc/shadow"])
def test_paths_that_are_refused(path):
    with pytest.raises(InputError, match="node_agent_keep has"):
        state.parse_paths(["/opt/site/", path])


ACCOUNTS = {
    "a user keeps her number": ("ann:x:2000:44::/:", "ann:x:2000:45::/:"),
    "a daemon makes way": ("exporter:x:900:102::/:", "exporter:x:999:111::/:"),
    "one that the image has gained": ("new:x:800:44::/srv:", "new:x:900:900::/srv:"),
}


@pytest.mark.parametrize(("before", "after"), ACCOUNTS.values(), ids=ACCOUNTS)
def test_accounts_are_merged_by_name(power_on, before, after):
    old = power_on()
    old.write("etc/passwd", old.read("etc/passwd").replace("/bin/false", "/bin/sh") + before)
    old.write("etc/group", old.read("etc/group").replace(":44:", ":44:ann"))
    root = carried(old, power_on(RENUMBERED))
    users = [":".join(row) for row in accounts.rows(root, "passwd").values()]
    assert {after, "munge:x:110:111::/:/bin/sh"} <= set(users)
    assert accounts.rows(root, "group")["video"] == ["video", "x", "45", "new,ann"]


def test_a_user_is_never_renumbered(power_on):
    old = power_on()
    old.write("etc/passwd", old.read("etc/passwd") + "ann:x:2000:44::/:")
    with pytest.raises(MotleyError, match=r"ann has 2000 .* image's bob"):
        carried(old, power_on({"etc/passwd": "bob:x:2000:0::/:\n"}))
