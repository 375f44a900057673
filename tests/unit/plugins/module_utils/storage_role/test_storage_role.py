from contextlib import suppress
from types import SimpleNamespace

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.command import Output
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError, MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.storage_role import (
    cache,
    exports,
    mounts,
    nvme,
    table,
)
from ansible_collections.motley.cluster.plugins.module_utils.storage_role.role import ROLE
from hypothesis import given
from hypothesis import strategies as st

THEIRS = "# ours\r\nUUID=1  /  ext4 defaults 0 1"
SWEPT = {"path": "/c", "max_age": "30d"}
NQN = "nqn.2024-01.org.example:a"


def wanted(**options):
    return ROLE.parse(options, "n1", {"slurm_compute": ["n1"], "slurm_controller": ["n1"]})


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A host whose mount and umount only edit its table of mounts."""
    it = SimpleNamespace(home=tmp_path / "home", refuses=set(), slurmctld=False, root=tmp_path)
    for module, name in ((mounts, "FSTAB"), (mounts, "UNITS"), (table, "MOUNTS")):
        monkeypatch.setattr(module, name, tmp_path / name)
    monkeypatch.setattr(cache, "TMPFILES", tmp_path / "tmpfiles")
    monkeypatch.setattr(exports, "EXPORTS", tmp_path / "exports")
    monkeypatch.setattr(nvme, "ETC", tmp_path)
    mounts.FSTAB.write_bytes(THEIRS.encode())
    real = table.bounded

    def bounded(argv, seconds):
        if argv[0] not in ("mount", "umount"):
            return real(argv, seconds)
        if it.refuses & set(argv):
            return Output(32, "", "refused")
        table.MOUNTS.write_text(f"{argv[-2]} {argv[-1]} nfs4 rw\n" if argv[0] == "mount" else "")
        return Output(0, "", "")

    def mount(server="nas", **more):
        entries = [{"path": str(it.home), "server": server, "export": "/home", **more}]
        settings = {"statesavelocation": f"{it.home}/state"}
        return mounts.converge(
            wanted(mounts=entries * bool(server), slurm_settings=settings), False
        )

    monkeypatch.setattr(table, "bounded", bounded)
    monkeypatch.setattr(mounts, "run", lambda argv, timeout: "")
    monkeypatch.setattr(mounts.services, "is_active", lambda unit: it.slurmctld)
    it.mount = mount
    return it


def test_a_mount_comes_and_goes_and_other_lines_stay(host):
    assert host.mount(options="suid,nconnect=4")["changed"]
    line = f"nas:/home {host.home} nfs4 hard,nodev,bg,_netdev,suid,nconnect=4,x-motley 0 0"
    assert mounts.FSTAB.read_bytes().decode() == f"{THEIRS}\n{line}\n"
    drop_in = mounts.UNITS / "slurmctld.service.d/motley-storage.conf"
    assert f"RequiresMountsFor={host.home}\n" in drop_in.read_text()
    assert not host.mount(options=["suid", "nconnect=4"])["changed"]
    assert "next mounted" in host.mount()["warnings"][0]
    host.mount(None)
    assert mounts.FSTAB.read_bytes().decode() == f"{THEIRS}\n"
    assert (table.mounted(), drop_in.exists()) == ({}, False)


def test_a_new_server_that_fails_leaves_the_old_one(host):
    host.mount()
    before = mounts.FSTAB.read_text()
    host.refuses = {"[fd00::1]:/home"}
    with pytest.raises(MotleyError, match="Cannot mount"):
        host.mount("fd00::1")
    assert table.mounted()[str(host.home)].source == "nas:/home"
    assert mounts.FSTAB.read_text() == before


def test_state_is_never_swapped_under_slurmctld(host):
    host.slurmctld = True
    with pytest.raises(MotleyError, match="Stop slurmctld"):
        host.mount(hide_content=True)


def test_the_sites_own_line_is_used_or_refused_but_never_edited(host):
    theirs = f"nas:/home/ {host.home}/ nfs defaults 0 0\n"
    mounts.FSTAB.write_text(theirs)
    host.mount()
    with pytest.raises(MotleyError, match="Remove one of them"):
        host.mount("other")
    host.mount(None)
    assert (mounts.FSTAB.read_text(), list(table.mounted())) == (theirs, [str(host.home)])


def test_nothing_is_mounted_over_a_link_or_another_mount(host):
    host.home.symlink_to(host.root)
    with pytest.raises(MotleyError, match="is a link"):
        host.mount()
    table.MOUNTS.write_text(f"/dev/sdb {host.home} xfs rw\n")
    with pytest.raises(MotleyError, match="/dev/sdb is mounted"):
        host.mount(hide_content=True)


def test_a_file_system_that_took_the_place_of_motleys_is_never_unmounted(host):
    host.mount()
    table.MOUNTS.write_text(f"mgs:/fs {host.home} lustre rw\n")
    with pytest.raises(MotleyError, match="mgs:/fs is mounted"):
        host.mount()
    host.mount(None)
    assert table.mounted()[str(host.home)].kind == "lustre"
    assert "x-motley" not in mounts.FSTAB.read_text()


def test_a_mount_that_the_site_has_taken_over_stays(host):
    host.mount()
    theirs = f"nas:/home {host.home} nfs defaults 0 0\n"
    mounts.FSTAB.write_text(mounts.FSTAB.read_text() + theirs)
    host.mount(None)
    assert list(table.mounted()) == [str(host.home)]


@pytest.mark.parametrize(("to", "said"), [("/home", "of its own"), ("/a b", "absolute path")])
def test_a_link_does_not_lead_the_clean_up_astray(host, to, said):
    host.home.symlink_to(to)
    with pytest.raises(MotleyError, match=said):
        cache.converge(wanted(cache={"path": str(host.home), "max_age": "1d"})["cache"], True)


def test_the_cache_itself_may_be_exported():
    assert wanted(**export(path="/c"), cache={"path": "/c", "max_age": "1d"})["exports"]


def test_a_server_binds_its_own_export():
    own = [{"path": "/home", "server": "n1"}, {"path": "/a", "server": "n1", "export": "/b"}]
    assert [line[:3] for line, _ in mounts.planned(wanted(mounts=own))] == [("/b", "/a", "none")]


def test_a_program_that_hangs_is_given_up():
    assert table.bounded(["sh", "-c", "sleep 60 & wait"], 1).complaint == "no answer within 1 s"


def test_a_path_that_the_site_exports_is_refused(host):
    exports.EXPORTS.write_text(f'"{host.home}/" *(rw)\n')
    wishes = wanted(exports=[{"path": str(host.home), "clients": "10.0.0.0/8"}])
    assert "already, perhaps to other clients" in ROLE.look(wishes, {})["problem"]


def test_the_cache_must_be_local_and_only_a_new_one_must_have_room(host):
    wishes = wanted(cache={"path": str(host.home), "min_free": "900PB"})["cache"]
    with pytest.raises(MotleyError, match="less free"):
        cache.converge(wishes, False)
    host.home.mkdir()
    assert "less free" in cache.converge(wishes, False)["warnings"][0]
    table.MOUNTS.write_text(f"nas:/x {host.root} lustre rw\n")
    with pytest.raises(MotleyError, match=r"is on nas:/x \(lustre\)"):
        cache.converge(wishes, False)


def test_each_host_has_its_own_nqn_and_keeps_it(host):
    wishes = wanted(nvme_targets=[{"nqn": NQN, "address": "10.0.0.1"}])
    nqn = nvme.host_nqn(wishes)
    assert nqn != nvme.host_nqn({**wishes, "host": "n2"})
    nvme.identify(wishes, False)
    assert not nvme.identify({**wishes, "host": "renamed"}, False)["changed"]
    with pytest.raises(MotleyError, match="a and b have the same NVMe host NQN"):
        ROLE.compare({name: {"storage": {"host_nqn": nqn}} for name in "ab"}, {})


def test_unset_variables_leave_the_host_alone(host):
    host.mount()
    assert not ROLE.look(wanted(), {})["applies"]
    assert ROLE.look(wanted(mounts=[]), {})["stages"] == ["use"]


def export(**more):
    return {"exports": [{"path": "/home", "clients": "10.0.0.0/24", **more}]}


def mount(**more):
    return {"mounts": [{"path": "/home", "server": "nas", **more}]}


def target(**more):
    return {"nvme_targets": [{"nqn": NQN, "address": "10.0.0.1", **more}]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (export(clients="*"), "Write an address"),
        (export(clients="0.0.0.0/0"), "everyone"),
        (export(clients="10.0.0.1/24"), "first address"),
        (export(clients=[]), "has no clients"),
        (export(options="no_root_sqash"), "Did you mean 'no_root_squash'"),
        (export(options="ro,rw"), "both rw and ro"),
        (export(path="/etc/munge"), "belongs to the system"),
        (export(mode=493), "in quotes"),
        (mount(path="/"), "belongs to the system"),
        (mount(path="/a/../etc"), "absolute path"),
        (mount(server="10.0.0.256"), "one host name or address"),
        (mount(options="vers=3"), "NFSv4"),
        ({"mounts": mount()["mounts"] + mount(path="/home/")["mounts"]}, "lists /home twice"),
        ({**mount(), "cache": "/home/models"}, "local disk"),
        ({"cache": "/home"}, "directory of its own"),
        ({**export(path="/c/home"), "cache": SWEPT}, "old files of the export /c/home"),
        ({"slurm_settings": {"StateSaveLocation": "/c/"}, "cache": SWEPT}, "Slurm's state in /c"),
        ({"cache": {"path": "/c", "max_age": 30}}, "no unit"),
        (target(address="nas"), "Write an IP address"),
        (target(transport="fc"), "tcp or rdma"),
        (target(port=70000), "up to 65535"),
        (target(nqn="models"), "Write an NQN"),
    ],
)
def test_bad_variables(options, message):
    with pytest.raises(InputError, match=message):
        wanted(**options)


@given(st.text(" \n\t#$;'\\(),a1", min_size=1, max_size=3))
def test_no_text_breaks_out_of_its_field(text):
    for options in (
        export(path=f"/a{text}b"),
        export(options=f"ro{text}sync"),
        mount(server=f"a{text}b"),
        mount(options=f"a{text}b"),
        target(nqn=f"{NQN}{text}b"),
    ):
        with suppress(InputError):
            (entry,) = next(
                filter(None, map(wanted(**options).get, ("exports", "mounts", "targets")))
            )
            fields = [value for value in entry.values() if isinstance(value, str)]
            assert not set("".join(fields)) & set(" \n\t#$;'\\()")
