import re

from ansible_collections.motley.cluster.plugins.module_utils.kubernetes import marks, names
from hypothesis import given
from hypothesis import strategies as st

_LABELS = st.dictionaries(
    st.sampled_from("abc").map("motley.cluster/".__add__), st.sampled_from("xy")
)
_TAINTS = st.lists(st.sampled_from(["a/gpu", "b/gpu"]), unique=True)


def patched(node, patch):
    """Apply a JSON merge patch."""
    if not isinstance(patch, dict):
        return patch
    merged = {**node, **{key: patched(node.get(key, {}), value) for key, value in patch.items()}}
    return {key: value for key, value in merged.items() if value is not None}


@given(_TAINTS, st.lists(st.tuples(_LABELS, _TAINTS), max_size=4))
def test_whatever_motley_sets_and_removes_leaves_what_was_there(theirs, rounds):
    taints = [{"key": key, "value": "theirs", "effect": "NoSchedule"} for key in theirs]
    node = {"metadata": {"labels": {"team": "red"}}, "spec": {"taints": taints}}
    for labels, keys in [*rounds, ({}, [])]:
        wanted = [f"{key}={value}" for key, value in labels.items()]
        ours = [*wanted, *(f"{key}=present:NoSchedule" for key in keys if key not in theirs)]
        wanted += [f"{key}=present:NoSchedule" for key in keys]
        node = patched(node, marks.mark(node, wanted))
        assert sorted(marks.owned_marks(node)) == sorted(ours)
        assert marks.mark(node, wanted) == {}
    assert (node["metadata"]["labels"], node["spec"]["taints"]) == ({"team": "red"}, taints)


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_makes_a_label_of_its_own(first, second):
    value = names.label_value(first)
    assert re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?", value)
    assert (value == names.label_value(second)) == (first == second)
