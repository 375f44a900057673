import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import slurm_power
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_config import render

from tests.support.surveys import cluster, survey

NODES = {"c1": survey("c1"), "g1": survey("g1", 8), "g2": survey("g2", 4)}
POOLS = {"g1": {"motley_pool": "gpu"}, "g2": {"motley_pool": "gpu", "slurm_node_name": "half"}}


def planned(settings=None, version="22.05.8", extra=None, **variables):
    options = {f"slurm_power_saving_{name}": value for name, value in variables.items()}
    options.update(slurm_power_saving="Yes", slurm_settings=settings, slurm_extra_lines=extra)
    found = cluster({**NODES, "ctl": survey("ctl", slurm={"version": version})}, POOLS)
    config = render(found, options)
    slurm_power.refuse_rivals(config.whole)
    return config.settings, slurm_power.plan(found, slurm_power.parse(options), {"g2"})


@pytest.mark.parametrize("switch", [None, False, "no"])
def test_while_it_is_off_the_sites_own_keys_stand_alone(switch):
    own = {"SuspendProgram": "/opt/off", "SuspendTime": 300}
    keys = render(cluster(NODES), {"slurm_power_saving": switch, "slurm_settings": own}).settings
    assert {k: v for k, v in keys.items() if k.startswith(("suspend", "resume"))} == {
        "suspendprogram": "/opt/off",
        "suspendtime": "300",
    }
    assert not slurm_power.was_on(keys)


def test_the_variables_and_the_sites_timeouts_reach_slurm():
    keys, plan = planned({"suspendtimeout": 45}, idle="1H", resume_timeout="20m", wake_rate="5")
    assert slurm_power.was_on(keys)
    assert [keys[k] for k in ("suspendtimeout", "resumetimeout", "resumerate")] == [
        "45",
        "1200",
        "5",
    ]
    assert (plan["idle"], plan["hosts"]) == (3600, {"half": "g2"})


def test_a_class_outranks_its_pool_which_outranks_the_rest():
    classes = planned()[1]["classes"]
    warm = planned(warm=0, warm_by={"gpu": 2, classes["g1"]: "3"})[1]["warm"]
    assert {node: warm[name] for node, name in classes.items()} == {"c1": 0, "g1": 3, "half": 2}


REFUSED = {
    "no unit": ({"idle": 15}, "slurm_power_saving_idle is 15, which has no unit"),
    "no time": ({"idle": 0}, "at least 1s"),
    "more than Slurm holds": ({"resume_timeout": "1d"}, "at most 65533s"),
    "no rate": ({"wake_rate": 0}, "slurm_power_saving_wake_rate"),
    "below none": ({"warm": -1}, "slurm_power_saving_warm"),
    "a misspelt pool": ({"warm_by": {"gpus": 1}}, "'gpus', which is no class or pool.*'gpu'"),
    "EPEL 8": ({"version": "20.11.9"}, "needs Slurm 21.08.*has 20.11"),
    "its own program": ({"settings": {"resumeprogram": "/opt/on"}}, "make ResumeProgram /opt/on"),
    "its own timer": ({"settings": {"SuspendTime": 300}}, "make SuspendTime 300"),
    "a removed key": ({"settings": {"SuspendProgram": None}}, "make SuspendProgram unset"),
    "a partition's": ({"extra": ["PartitionName=p Nodes=c1 SuspendTime=9"]}, "p has a Suspend"),
}


@pytest.mark.parametrize(("given", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        planned(**given)
