import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf
from ansible_collections.motley.cluster.plugins.plugin_utils import slurm_settings
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_settings import overlay, pairs
from hypothesis import given
from hypothesis import strategies as st

OVERLAYS = {
    "any case": ({"returntoservice": 2}, {"ReturnToService": "2"}),
    "null removes": ({"RETURNTOSERVICE": None}, {}),
    "a list": ({"ReturnToService": ["a", 1, True]}, {"ReturnToService": "a,1,YES"}),
    "periods": (
        {"ReturnToService": None, "PriorityDecayHalfLife": 0, "PriorityMaxAge": "7d"},
        {"PriorityDecayHalfLife": "0", "PriorityMaxAge": "7-00:00:00"},
    ),
    "YAML's off": ({"PreemptMode": False}, {"ReturnToService": "1", "PreemptMode": "OFF"}),
}


@pytest.mark.parametrize(("keys", "merged"), OVERLAYS.values(), ids=OVERLAYS)
def test_overlay(keys, merged):
    assert overlay({"ReturnToService": "1"}, keys, "s", (22, 5)) == merged


REFUSED = {
    "twice": ({"KillWait": 1, "killwait": 2}, "which are one key"),
    "two words": ({"Kill Wait": 1}, "Write one of Slurm's"),
    "a line of Motley's": ({"NodeName": "n"}, "Nodes come from the inventory"),
    "a mapping": ({"A": {"b": 1}}, "is a mapping"),
    "a null in a list": ({"A": ["b", None]}, "has an empty entry"),
    "a line break": ({"A": "b\nC=d"}, "cannot hold a line break"),
    "a password": ({"JobCompPass": 'a"b'}, "JobCompPass is a secret"),
    "sexagesimal": ({"MaxTime": 43200}, "Quote the time"),
    "a sexagesimal period": ({"PriorityMaxAge": 43200}, "Quote the time"),
    "a malformed period": ({"PreemptExemptTime": "soon"}, "PreemptExemptTime is 'soon'"),
    "dropped": ({"SelectType": "select/cons_res"}, "dropped in 23.11; this cluster has 24.11"),
}


@pytest.mark.parametrize(("keys", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        overlay({}, keys, "s", (24, 11))


@given(st.lists(st.text("a =#,'%\u2028é"), min_size=1, max_size=3))
def test_values_are_read_back_as_they_were_given(values):
    keys = {f"key{number}": value.strip() for number, value in enumerate(values)}
    assert conf.parse(" ".join(pairs(overlay({}, keys, "s", (22, 5))))) == [keys]


@pytest.mark.parametrize(("version", "confined"), [((21, 8), False), ((22, 5), True)])
def test_cgroups_need_a_slurm_that_knows_version_two(version, confined):
    assert bool(slurm_settings.cgroup_defaults(slurm_settings.defaults(version))) == confined


DIRECTORIES = {
    "both": ("/spool", "/log/d.log", ["/spool", "/log"]),
    "one for both": ("/slurm/", "/slurm/d.log", ["/slurm"]),
    "Slurm's patterns": ("/spool/%n", "/log/%h.log", ["/log"]),
    "syslog": ("/spool", "", ["/spool"]),
}


@pytest.mark.parametrize(("spool", "log", "paths"), DIRECTORIES.values(), ids=DIRECTORIES)
def test_directories(spool, log, paths):
    keys = {"slurmdspooldir": spool, "slurmdlogfile": log}
    assert slurm_settings.directories(keys, "slurmd") == paths
