import base64

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.munge import fingerprint
from ansible_collections.motley.cluster.plugins.plugin_utils import munge_plan
from hypothesis import given
from hypothesis import strategies as st


def key(letter):
    return letter.encode() * 32


def host(text):
    """Read 'a ours stale': a key's letter or '-', whose Slurm it has, and a swapped file."""
    letter, *words = text.split()
    files = {"slurm.conf": {"ours": "ours" in words}} if {"ours", "theirs"} & set(words) else {}
    found = None if letter == "-" else fingerprint(key(letter))
    return {
        "munge": {"installed": bool(found), "key": found, "stale": "stale" in words},
        "slurm": {"running": [], "files": files},
    }


def plan(given=None, chosen_host=None, replace=False, **hosts):
    return munge_plan.choose_key(
        {name: host(text) for name, text in hosts.items()},
        [name for name in hosts if name.startswith("c")],
        given=given and key(given),
        chosen_host=chosen_host,
        replace=replace,
    )


PLANS = {
    "fresh": ({"c": "-", "n": "-"}, "c", []),
    "the package's random keys": ({"c": "a", "n": "b", "m": "d"}, "c", []),
    "a key that hosts share without Slurm": ({"c": "a", "n": "b", "m": "b"}, "c", ["n", "m"]),
    "a hand-made cluster": ({"c": "a theirs", "n": "a theirs"}, "c", []),
    "a node has drifted": ({"c": "a ours", "n": "b ours"}, "c", ["n"]),
    "a rebuilt controller": ({"c": "x", "n": "a ours", "m": "a ours"}, "n", []),
    "the controller's file was swapped": ({"c": "x ours stale", "n": "a ours"}, "n", ["c"]),
    "swapped on purpose": ({"c": "x ours stale", "n": "a ours", "replace": True}, "c", ["n"]),
    "swapped everywhere": ({"c": "x ours stale", "n": "x ours stale"}, "c", []),
    "swapped, with a vault": ({"c": "x ours stale", "n": "a ours", "given": "a"}, None, ["c"]),
    "a second controller joins": ({"c1": "-", "c2": "a ours"}, "c2", []),
    "a chosen controller": (
        {"c1": "a theirs", "c2": "b theirs", "chosen_host": "c2"},
        "c2",
        ["c1"],
    ),
    "a vault on fresh nodes": ({"c": "a", "n": "-", "given": "v"}, None, []),
    "a new key, with consent": ({"c": "a ours", "given": "v", "replace": True}, None, ["c"]),
}


@pytest.mark.parametrize(("case", "source", "keep"), PLANS.values(), ids=PLANS)
def test_whose_key_wins_and_which_are_kept(case, source, keep):
    chosen = plan(**case)
    assert (chosen.source, chosen.keep) == (source, keep)


REFUSED = {
    "controllers differ": ({"c1": "a", "c2": "b"}, "controllers have different munge keys"),
    "a vault against the key in use": ({"c": "a ours", "given": "v"}, "c: the munge key in use"),
    "another cluster's node": ({"c": "a ours", "n": "b theirs"}, "n: the munge key in use"),
    "swapped, under a limit": ({"c": "x ours stale"}, "not the key that munged runs with"),
    "chosen host has none": ({"c": "a", "n": "-", "chosen_host": "n"}, "Name one of c"),
    "chosen host is down": ({"c": "-", "chosen_host": "n"}, "could not be reached"),
}


@pytest.mark.parametrize(("case", "message"), REFUSED.values(), ids=REFUSED)
def test_refusals(case, message):
    with pytest.raises(InputError, match=message):
        plan(**case)


def test_a_new_key_needs_the_controller_in_the_run():
    surveys = {"c": host("a ours")}
    munge_plan.require_judge(surveys, "c", plan(c="a ours"))
    with pytest.raises(InputError, match="c does not have the cluster's munge key yet"):
        munge_plan.require_judge(surveys, "c", plan(c="a ours", given="v", replace=True))


@given(st.binary(min_size=32, max_size=1024))
def test_a_key_is_decoded_exactly_however_it_is_wrapped(raw):
    assert munge_plan.decode_key(base64.encodebytes(raw).decode()) == raw


@pytest.mark.parametrize(
    ("text", "message"),
    [("hunter2!", "not base64"), ("hünter2", "not base64"), ("aHVudGVy", "a key of 6 bytes")],
    ids=["plain text", "not ASCII", "short"],
)
def test_a_bad_key_is_refused_unseen(text, message):
    with pytest.raises(InputError, match=message) as error:
        munge_plan.decode_key(text)
    assert text not in str(error.value)


def test_clocks_are_compared_with_the_controllers_and_slow_answers_are_no_skew():
    clocks = {"c": [1000, 1002], "slow": [600, 1400], "near": [1290, 1292]}
    surveys = {name: {"clock": clock} for name, clock in clocks.items()}
    munge_plan.check_clocks(surveys, "c")
    with pytest.raises(InputError, match=r"^n: the clock is 600 s behind c's\. munge"):
        munge_plan.check_clocks({**surveys, "n": {"clock": [400, 402]}}, "c")


def test_a_backup_controller_that_missed_a_rotation_has_no_say():
    surveys = {"c": host("b ours"), "c2": host("a ours"), "n": host("a theirs")}
    surveys["c"]["keys"] = {"retired": [fingerprint(key("a"))]}
    found = munge_plan.choose_key(surveys, ["c", "c2"], given=None, chosen_host=None, replace=False)
    assert (found.source, found.warnings) == ("c", [])


def test_an_unfinished_rotation_is_refused():
    munge_plan.refuse_if_rotating({"keys": {"retired": ["a"]}})
    with pytest.raises(InputError, match="finish it with 'rotate_keys'"):
        munge_plan.refuse_if_rotating({"keys": {"rotation": {"id": 1}}})


@pytest.mark.parametrize("text", ["not base64!", "c2hvcnQ="])
def test_a_bad_jwt_key_is_named_but_not_shown(text):
    with pytest.raises(InputError, match=r"^jwt_key ") as caught:
        munge_plan.decode_key(text, "jwt")
    assert text not in str(caught.value)
