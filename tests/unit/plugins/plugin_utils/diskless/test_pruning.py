import pytest
from ansible_collections.motley.cluster.plugins.plugin_utils.diskless import pruning
from hypothesis import given
from hypothesis import strategies as st

D = [f"sha256:{str(number) * 64}" for number in range(6)]  # From the oldest on.
RECORDED = {f"image:{digest}": {"format": 1} for digest in D}


def store(digests=D, age=0):
    return {each: {"manifest": {"built": D.index(each)}, "age": age} for each in digests}


@pytest.mark.parametrize(
    ("builds", "in_use", "keep", "gone"),
    [
        pytest.param({}, [], 2, [0, 1, 2, 3], id="the newest stay"),
        pytest.param({}, [], 9, [], id="room for all"),
        pytest.param({}, [0, 5], 1, [1, 2, 3], id="in use, and not counted"),
        pytest.param({"a": 0, "": 1, "baseline": 2}, [], 0, [3, 4, 5], id="can be asked for"),
        pytest.param({"forgotten": 0}, [], 0, [0, 1, 2, 3, 4, 5], id="no longer defined"),
    ],
)
def test_what_goes(builds, in_use, keep, gone):
    notes = {**RECORDED, **{f"images:{name}": {D[n]: ["n1"]} for name, n in builds.items()}}
    safe = pruning.protected(notes, ["a"], [D[n] for n in in_use])
    assert pruning.doomed(notes, store(), safe, keep) == [D[n] for n in gone]


@pytest.mark.parametrize(("age", "gone"), [(600, []), (2 * 86400, D)])
def test_an_unrecorded_image_may_be_another_runs(age, gone):
    assert pruning.doomed({}, store(age=age), [], 0) == gone


def test_a_lost_image_is_said_and_is_forgotten_unless_it_is_needed():
    stored = store(D[2:])
    assert pruning.doomed(RECORDED, stored, [D[0]], 9) == [D[1]]
    needed, spare = pruning.losses(RECORDED, stored, [D[0]])
    assert f"has lost image {D[0]}" in needed
    assert ("another boot server" in needed, "No node needs it" in spare) == (True, True)


def test_a_pin_is_found_in_any_scope_and_spelling():
    known = {"a": {"pools": {"x": {"image": {"digest": "AB" * 32}}}, "image": {"digest": D[1]}}}
    assert pruning.pinned([known]) == {"sha256:" + "ab" * 32, D[1]}


def test_the_notes_go_with_the_image():
    notes = {
        **RECORDED,
        "images:a": {D[0]: ["n1"]},
        "images:b": {D[0]: ["n1"], D[1]: ["n2"]},
        **dict.fromkeys(("defined:a", "defined:b"), ("1",)),
    }
    assert pruning.forgotten(notes, [D[0]]) == {
        **dict.fromkeys((f"image:{D[0]}", "images:a", "defined:a")),
        "images:b": {D[1]: ["n2"]},
    }


@given(st.sets(st.sampled_from(D)), st.sets(st.sampled_from(D)), st.integers(0, 3))
def test_nothing_safe_goes_and_a_second_run_prunes_nothing(stored, safe, keep):
    gone = pruning.doomed(RECORDED, store(stored), safe, keep)
    assert not safe & set(gone)
    notes = {k: v for k, v in {**RECORDED, **pruning.forgotten(RECORDED, gone)}.items() if v}
    assert pruning.doomed(notes, store(stored - set(gone)), safe, keep) == []
