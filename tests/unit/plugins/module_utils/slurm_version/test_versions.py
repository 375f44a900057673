import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm_version import versions
from hypothesis import given
from hypothesis import strategies as st


# From the table in Slurm's upgrade guide.
@pytest.mark.parametrize(
    ("release", "sources"),
    [
        ("23.11", "22.05 23.02"),
        ("24.05", "23.02 23.11"),
        ("24.11", "23.02 23.11 24.05"),
        ("25.05", "23.11 24.05 24.11"),
        ("26.05", "24.11 25.05 25.11"),
        ("27.05", "25.11 26.05 26.11"),
    ],
)
def test_the_window(release, sources):
    window = versions.window(versions.major(release))
    assert " ".join(map(versions.show, window)) == f"{sources} {release}"


@pytest.mark.parametrize(("start", "end"), [("20.11", "22.05"), ("22.05", "23.11")])
def test_the_longest_step(start, end):
    assert versions.show(versions.farthest(versions.major(start))) == end


@pytest.mark.parametrize("text", ["24.11", "24.11.5", " v24.11.5\r", "24.11.5-4+deb13u1"])
def test_ordinary_spellings(text):
    assert versions.parse(text, "x") == text.strip().removeprefix("v")


@pytest.mark.parametrize("value", [24.11, 24, "24", "24.5", "24.10", "latest", "24.11\n.5", True])
def test_bad_versions_are_refused_by_name(value):
    with pytest.raises(InputError, match=r"winter\.slurm\.version is "):
        versions.parse(value, "winter.slurm.version")


@given(st.text() | st.from_regex(r"\d{1,3}(\.\d{1,3}){0,3}(-\w+)?", fullmatch=True))
def test_whatever_is_accepted_has_a_window(text):
    try:
        version = versions.parse(text, "x")
    except InputError:
        return
    release = versions.major(version)
    assert versions.window(release)[-1] == release <= versions.farthest(release)
