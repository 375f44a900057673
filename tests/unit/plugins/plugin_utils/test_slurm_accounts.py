import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import slurm_accounting
from ansible_collections.motley.cluster.plugins.plugin_utils.slurm_accounts import (
    QOS,
    TREE,
    USERS,
    parse,
)


@pytest.mark.parametrize(
    "given",
    [
        {"max_wall": "2h", "max_tres_per_user": {"gpu": 1, "mem": "1536M"}, "priority": 10},
        {"MaxWall": "02:00:00", "MaxTRESPerUser": "gres/gpu=1, mem=1.5G", "PRIORITY": "10"},
        {"max-wall": "120", "maxtresperuser": {"GPUs": "1", "memory": "1.5GiB"}, "Priority": 10},
    ],
)
def test_ordinary_spellings_mean_the_same(given):
    assert parse({QOS: {"Small": given}}) == {
        "qos small": {"MaxWall": "120", "MaxTRESPerUser": "gres/gpu=1,mem=1536", "Priority": "10"}
    }


def test_a_users_limits_hold_in_each_account_that_has_none_of_its_own():
    ada = {"accounts": {"b": None, "a": {"max_jobs": 1}}, "max_jobs": 5}
    found = parse({USERS: {"ada": ada}})
    assert found["user ada"] == {"DefaultAccount": "b"}
    assert [found[f"member ada {name}"]["MaxJobs"] for name in "ab"] == ["1", "5"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({QOS: {"a": {"max_wall": 43200}}}, "YAML reads 12:00:00 as 43200"),
        ({QOS: {"a": {"max_wal": "1h"}}}, "unknown key 'max_wal'"),
        ({QOS: {"a": {"preempt": "b"}, "b": {"preempt": "a"}}}, "would preempt itself"),
        ({QOS: {"a": {}, "A": {}}}, "both 'a' and 'A'"),
        ({QOS: {"a": {"grp_tres": 4}}}, "Name the resources"),
        ({TREE: {"a": {"description": "x\ny"}}}, r"a\.Description"),
        ({TREE: {"a,b": {}}}, "'a,b'"),
        ({TREE: {"a": {"parent": "b"}, "b": {"parent": "a"}}}, "circle, a > b > a"),
        ({USERS: {"ada": None}}, "ada has no account"),
        ({USERS: {"ada": {"accounts": "a", "default_account": "b"}}}, "default_account is 'b'"),
    ],
)
def test_bad_declarations_are_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        parse(options)


def test_gpus_are_tracked_together_and_by_type_and_enforcement_waits_for_users():
    gres = ["gpu:a100:4", "", "gpu:h100:8,fpga:2"]
    keys = slurm_accounting.keys(["db"], gres, {}, {})
    assert keys["AccountingStorageTRES"] == "gres/fpga,gres/gpu,gres/gpu:a100,gres/gpu:h100"
    assert "AccountingStorageEnforce" not in keys
    assert "AccountingStorageEnforce" in slurm_accounting.keys([], [], {}, {USERS: {"ada": "a"}})


def test_accounts_need_a_database_and_limits_a_tracked_resource():
    options = {QOS: {"a": {"grp_tres": {"gpu:a10": 1}}}}
    with pytest.raises(InputError, match="Put a host in the group slurm_database"):
        slurm_accounting.setup({}, {}, options)
    keys = slurm_accounting.keys(["db"], ["gpu:a100:4"], {}, {})
    with pytest.raises(InputError, match="Did you mean 'gres/gpu:a100'"):
        slurm_accounting.setup({k.lower(): v for k, v in keys.items()}, {}, options)
