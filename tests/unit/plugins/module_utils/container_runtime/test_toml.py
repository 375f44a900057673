import copy

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.container_runtime.toml import (
    Document,
    TomlError,
)
from hypothesis import given
from hypothesis import strategies as st

tomllib = pytest.importorskip("tomllib")

SHAPES = {
    "empty": "",
    "only comments, and no last newline": "# one\n# two",
    "tables": 'version = 2 # why\n\n[a]\n  x = 1\n  # about b\n  [a.b]\n    c = "old"  # mine\n',
    "a child before its parent": "[a.b.d]\nx = 1\n[a]\ny = 2",
    "quoted names": "[ 'a' . \"b\" ]\n'c' = 'C:\\old'\n",
    "dotted keys": "[a]\nb.x = 1\n",
    "dotted from the root": "a.b.x = 1\n[z]\n",
    "inline": "a = { b = { x = [1, 2] }, y = true }\n",
    "an empty inline table": "[a]\nb = {}\n",
    "a long string that looks like a table": 'x = """\n[a.b]\nc = 1 \\\n  """\n[a]\n',
    "a long array": '[a.b]\nc = [ # first\n  "]",\n  "#", # second\n]\nx = -1_000\n',
    "an array of tables": "[[z]]\nc = 1\n[z.y]\nc = 2\n[[z]]\nc = 3\n",
    "Windows line ends": "[a.b]\r\nx = 1.5\r\n",
}


def put(data, key, value):
    table = changed = copy.deepcopy(data)
    for name in key[:-1]:
        table = table.setdefault(name, {})
    table[key[-1]] = value
    return changed


@pytest.mark.parametrize("key", [("a", "b", "c"), ("version",), ("a", "b", "e.f", "g")], ids=str)
@pytest.mark.parametrize("text", SHAPES.values(), ids=SHAPES)
def test_a_change_leaves_all_else(text, key):
    assert Document(text).data == tomllib.loads(text)
    changed = Document(text).with_value(key, "new").text
    assert tomllib.loads(changed) == put(tomllib.loads(text), key, "new")
    for comment in ("# one", "# two", "# why", "# about b", "# mine"):
        assert (comment in changed) == (comment in text)


VALUES = st.one_of(st.booleans(), st.integers(), st.text(), st.lists(st.text(), max_size=3))
KEYS = st.tuples(
    st.lists(st.sampled_from(["a", "b", "io.c"]), max_size=3), st.sampled_from(["k", "l m", ""])
)


@given(st.sampled_from(list(SHAPES.values())), st.lists(st.tuples(KEYS, VALUES), max_size=5))
def test_any_changes_read_back(text, changes):
    document, expected = Document(text), tomllib.loads(text)
    for (tables, name), value in changes:
        document = document.with_value((*tables, name), value)
        expected = put(expected, (*tables, name), value)
    assert tomllib.loads(document.text) == document.data == expected


@given(st.text("ab=[]{},.\"'\\#1 \n", max_size=25))
def test_any_text_is_read_as_tomllib_does_or_refused(text):
    try:
        expected = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        expected = None
    try:
        found = Document(text).data
    except TomlError:
        found = None
    assert expected in (None, found)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1\nb = word\n", "line 2: a value is missing, or lacks its quotes"),
        ("[a]\n[a]\n", r"line 2: \[a\] is defined twice"),
        ("a = 1\na = 2\n", "line 2: a is defined twice"),
        ("a = [1\n", "']' is missing"),
        ("a = 1\n[a.b]\n", "line 2: a is no table"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(TomlError, match=message):
        Document(text)
