import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm_accounts import (
    commands,
    model,
    plan,
    sacctmgr,
)
from hypothesis import given
from hypothesis import strategies as st

LAB = {
    "qos small": {"MaxWall": "120"},
    "account lab": {"QOS": "small", "DefaultQOS": "small"},
    "user ada": {"DefaultAccount": "lab"},
    "member ada lab": {"MaxJobs": "2"},
}
FOUND = plan.merged(model.PRISTINE, LAB, {})
NOTE = plan.noted(model.PRISTINE, LAB, {})


def without_the_lab(jobs, found=FOUND, needed=()):
    goal = plan.merged(found, {}, NOTE)
    kept = plan.prune(goal, [key for key in NOTE if key != "user ada"], jobs, needed)
    return sorted(goal.keys() - model.PRISTINE.keys()), " ".join(kept)


def test_only_a_limit_that_motley_set_is_cleared():
    found = {**FOUND, "member ada lab": {"MaxJobs": "2", "GrpJobs": "7"}}
    goal = plan.merged(found, {**LAB, "member ada lab": {}}, NOTE)
    assert [" ".join(words) for words in commands.between(found, goal, "c")] == [
        'modify user where name=ada cluster=c account=lab partition="" set MaxJobs=-1'
    ]


def test_what_nothing_uses_goes():
    assert without_the_lab([]) == ([], "")


def test_a_job_keeps_all_that_it_relies_on():
    left, why = without_the_lab([sacctmgr.Job("7", "ada", "", "normal", True)])
    assert left == sorted(LAB)
    assert "job 7 uses it" in why


def test_nothing_goes_while_the_queue_is_unknown():
    assert without_the_lab(None)[0] == sorted(LAB)


def test_the_sites_own_user_keeps_the_account():
    left, why = without_the_lab([], {**FOUND, "member bob lab": {}})
    assert left == ["account lab", "member bob lab", "qos small"]
    assert "the user bob in account lab uses it" in why


def test_rights_end_with_the_declaration():
    admin = {**LAB, "user ada": {"DefaultAccount": "lab", "AdminLevel": "Operator"}}
    found = plan.merged(FOUND, admin, NOTE)
    assert "AdminLevel" not in plan.merged(found, {}, plan.noted(FOUND, admin, {}))["user ada"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"member ada lap": {}}, "needs the account lap.*Did you mean 'lab'"),
        (
            {"member ada lab": {"DefaultQOS": "normal"}},
            "default QOS normal, and may use only small",
        ),
    ],
)
def test_a_reference_to_nothing_is_refused(more, message):
    wanted = {**LAB, **more}
    with pytest.raises(InputError, match=message):
        plan.check(plan.merged(model.PRISTINE, wanted, {}), wanted, {})


@st.composite
def trees(draw):
    objects = dict(model.PRISTINE)
    above = ["root"]
    for name in draw(st.lists(st.sampled_from("abcde"), unique=True)):
        objects[f"account {name}"] = {"Parent": draw(st.sampled_from(above))}
        above.append(name)
    return objects


@given(trees(), trees())
def test_each_command_leaves_a_tree_and_the_last_leaves_the_goal(found, goal):
    def parents(objects):
        return {k.split()[1]: v["Parent"] for k, v in objects.items() if "Parent" in v}

    tree = parents(found)
    for verb, _, *words in commands.between(found, goal, "c"):
        keys = dict(word.split("=") for word in words if "=" in word)
        for name in keys["name"].split(",") if "cluster" in keys else ():
            assert (name in tree) == (verb != "add")
            if verb == "delete":
                del tree[name]
            else:
                tree[name] = keys["Parent"]
            for each in tree:
                for _ in tree:
                    each = tree.get(each, each)
                assert each == "root"
    assert tree == parents(goal)
    assert commands.between(goal, goal, "c") == []


@pytest.mark.parametrize(
    ("kind", "shown", "spelling"),
    [
        ("minutes", "1-02:30:00", "1590"),
        ("seconds", "00:01:30", "90"),
        ("tres", "mem=1.50G,cpu=4", "cpu=4,mem=1536"),
        ("factor", "0.500000", "0.5"),
        ("flags", "PartQOS,DenyOnLimit", "DenyOnLimit"),
    ],
)
def test_what_sacctmgr_shows_has_the_inventorys_spelling(kind, shown, spelling):
    assert sacctmgr.canonical(kind, shown) == spelling
