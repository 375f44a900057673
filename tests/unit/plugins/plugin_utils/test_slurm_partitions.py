import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf
from ansible_collections.motley.cluster.plugins.plugin_utils import slurm_times
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_config import render
from hypothesis import given
from hypothesis import strategies as st

from tests.support.surveys import cluster, survey

POOLS = {"c1": "cpu", "c2": "cpu", "g1.example.org": "h100"}


def config(absent=(), **options):
    surveys = {host: survey(host) for host in POOLS if host not in absent}
    pools = {host: {"motley_pool": pool} for host, pool in POOLS.items()}
    return render(cluster(surveys, pools, absent=absent), options)


def partitions(**options):
    lines = conf.parse(config(**options).files["slurm.conf"])
    return {line["partitionname"]: line for line in conf.named(lines, "partitionname")}


def test_declared_partitions_join_the_pools_own():
    found = partitions(
        slurm_partitions={
            "short": {"pools": "cpu, h100", "Default": "yes", "maxtime": "90m"},
            "debug": {"Nodes": ["c[2]", "g1.example.org"], "MaxNodes": "1"},
            "h100": {"AllowQos": ["high", "normal"]},
        }
    )
    assert {name: (p["nodes"], p.get("default")) for name, p in found.items()} == {
        "cpu": ("c[1-2]", None),
        "debug": ("c2,g1", None),
        "h100": ("g1", None),
        "short": ("c[1-2],g1", "YES"),
    }
    assert found["short"]["maxtime"] == "0-01:30:00"
    assert (found["debug"]["maxnodes"], found["h100"]["allowqos"]) == ("1", "high,normal")


def test_a_pool_that_has_not_been_reached_is_known_and_has_no_line_yet():
    found = partitions(absent=["g1.example.org"], slurm_partitions={"gpu": {"pools": ["h100"]}})
    assert set(found) == {"all", "cpu"}


def test_a_default_among_the_extra_lines_is_the_only_one():
    found = partitions(slurm_extra_lines=["PartitionName=own Nodes=c1 Default=YES"])
    assert [name for name, line in found.items() if "default" in line] == ["own"]
    assert found["all"]["nodes"] == "c[1-2],g1"


REFUSED = {
    "an unknown pool": ({"p": {"pools": ["h10"]}}, r"p\.pools names 'h10'.*Did you mean 'h100'"),
    "an unknown node": ({"p": {"nodes": "c[1-3]"}}, "'c3', which is no compute node"),
    "no nodes": ({"cpus": {"MaxTime": "1h"}}, "names no nodes. Did you mean 'cpu'"),
    "two defaults": ({"cpu": {"default": True}, "h100": {"default": "yes"}}, "cpu .* and h100"),
    "a malformed time": ({"cpu": {"MaxTime": "1:2:3:4"}}, r"cpu\.MaxTime is '1:2:3:4'"),
    "an unquoted time": ({"cpu": {"MaxTime": 43200}}, "Quote the time"),
    "a default past the limit": ({"cpu": {"MaxTime": "1h", "DefaultTime": "61"}}, "longer than"),
    "a line break": ({"cpu": {"AllowGroups": "a\nSlurmUser=root"}}, "line break"),
    "a line break in a name": ({"a\nb": {"pools": "cpu"}}, "cannot name a Slurm partition"),
    "pools twice": ({"p": {"pools": "cpu", "Pools": "h100"}}, "pools twice"),
}


@pytest.mark.parametrize(("declared", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(declared, message):
    with pytest.raises(InputError, match=message):
        config(slurm_partitions=declared)


def test_a_second_default_is_refused_wherever_it_is_set():
    with pytest.raises(InputError, match="each the default partition"):
        config(slurm_partitions={"cpu": {"default": True}}, slurm_default_partition="h100")


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("90", 90), ("1:30", 2), ("1:30:00", 90), ("1-2", 1560), ("1-0:30", 1470), ("2 Days", 2880)],
)
def test_times(text, minutes):
    assert slurm_times.minutes(text, "it") == minutes


@given(st.integers(1, 10**7))
def test_an_ordinary_spelling_means_the_same_to_slurm(seconds):
    written = slurm_times.for_slurm(f"{seconds}s", "it")
    assert slurm_times.minutes(written, "it") == -(-seconds // 60)


WINDOWS = {
    "no limit": ("UNLIMITED", {}, "bf_continue", None),
    "within a day": ("12h", {}, "bf_continue", None),
    "a week": ("7d", {}, "bf_continue,bf_window=10080,bf_resolution=420", None),
    "beside the site's flags": (
        "2d",
        {"schedulerparameters": ["defer", "BF_resolution=90"]},
        "defer,BF_resolution=90,bf_window=2880",
        None,
    ),
    "the site's is short": ("2d", {"SchedulerParameters": "bf_window=60"}, "bf_window=60", "Raise"),
    "past Slurm's most": ("40d", {}, "bf_continue,bf_window=43200,bf_resolution=600", "the most"),
}


@pytest.mark.parametrize(("limit", "settings", "flags", "warning"), WINDOWS.values(), ids=WINDOWS)
def test_the_backfill_window_covers_the_longest_limit(limit, settings, flags, warning):
    made = config(slurm_partitions={"cpu": {"MaxTime": limit}}, slurm_settings=settings)
    assert made.settings["schedulerparameters"] == flags
    assert [warning in text for text in made.warnings] == ([True] if warning else [])
