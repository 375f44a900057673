import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import jwt_plan, slurm_config
from ansible_collections.motley.cluster.plugins.plugin_utils.layout import parse_layout

from tests.support.surveys import cluster, survey

OWN = "jwt_key=/etc/slurm/jwt_hs256.key"
GROUPS = {"slurm_controller": ["c", "c2"], "slurm_compute": ["n"], "slurm_database": ["d"]}


def rendered(rest=None, **options):
    found = cluster({"n": survey("n")}, {"n": {"slurmrestd_enabled": rest}})
    keys = slurm_config.render(found, options).settings
    return keys.get("authalttypes"), keys.get("authaltparameters")


@pytest.mark.parametrize(
    ("options", "parameters"),
    [
        ({}, None),
        ({"rest": "false"}, None),
        ({"rest": "yes"}, OWN),
        ({"jwt_key": "a2V5"}, OWN),
        ({"jwt_key": "a2V5", "jwt_enabled": "false"}, None),
        ({"jwt_enabled": True, "slurm_config_dir": "/s"}, "jwt_key=/s/jwt_hs256.key"),
        ({"rest": True, "slurm_settings": {"authaltparameters": ["jwks=/j"]}}, f"{OWN},jwks=/j"),
    ],
)
def test_slurm_conf(options, parameters):
    assert rendered(**options) == (parameters and "auth/jwt", parameters)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"jwt_enabled": False}, "slurmrestd needs tokens"),
        ({"slurm_settings": {"AuthAltParameters": "jwt_key=/k"}}, "has jwt_key=/k"),
    ],
)
def test_contradictions(options, message):
    with pytest.raises(InputError, match=message):
        rendered(rest=True, **options)


def choose(given=None, in_run="c c2 d n", **keys):
    def found(host):
        key = keys.get(host)
        in_use = key if host.startswith("c") else None
        return {"jwt": {"key": key, "in_use": in_use, "owner": "slurm", "settled": bool(key)}}

    surveys = {host: found(host) for host in ("c", "c2", "d", "n")}
    return jwt_plan.choose_key(surveys, parse_layout(GROUPS, None), in_run.split(), given, "slurm")


@pytest.mark.parametrize(
    ("keys", "source", "hosts"),
    [
        pytest.param({}, "c", ["c", "c2", "d"], id="fresh"),
        pytest.param({"c": "a", "c2": "a", "d": "a"}, "c", [], id="at rest"),
        pytest.param({"c": "b", "c2": "a", "d": "b"}, "c", ["c2"], id="missed a rotation"),
        pytest.param({"c2": "a", "d": "a"}, "c2", ["c"], id="a rebuilt controller"),
    ],
)
def test_whose_key(keys, source, hosts):
    assert choose(**keys) == (source, hosts, [])


def test_a_key_in_use_is_not_replaced():
    with pytest.raises(InputError, match="voids every token"):
        choose(given="b", c="a")


def test_the_first_controller_comes_first():
    with pytest.raises(InputError, match="c does not have the cluster's JWT key yet"):
        choose(in_run="d")


def test_a_node_with_the_key_is_warned_of():
    assert choose(c="a", n="a").warnings[0].startswith("n: has the JWT key")
