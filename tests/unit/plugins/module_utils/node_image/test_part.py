import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils import releases

DIGEST = "sha256:" + "ab" * 32


def section(*layers):
    known = {
        f"r{index}": {"image": layer, "previous": f"r{index - 1}" if index else None}
        for index, layer in enumerate(layers)
    }
    return releases.resolve(known, f"r{len(layers) - 1}", None)["stack"].get("image")


@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([{"digest": DIGEST.upper()}], {"digest": DIGEST}),
        ([{"digest": "ab" * 32}], {"digest": DIGEST}),
        ([{"packages": "zsh"}], {"packages": ["zsh"]}),
        ([{"packages": ["zsh", "bc", "zsh"]}], {"packages": ["bc", "zsh"]}),
        ([{"commands": "true\r\n"}], {"commands": ["true\n"]}),
        ([{"files": {"/etc/motd": "a\r\n"}}], {"files": {"/etc/motd": "a\n"}}),
        ([{"digest": DIGEST}, None], {"digest": DIGEST}),
        ([{"digest": DIGEST}, {"packages": "bc"}], {"packages": ["bc"]}),
        ([{"packages": "bc"}, {"packages": None}], None),
    ],
)
def test_ordinary_spellings_and_inheritance(layers, expected):
    assert section(*layers) == expected


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ({"digest": "sha256:abc"}, "all 64 digits"),
        ({"packages": ["a b"]}, "no package's name"),
        ({"commands": [True]}, "Write it as text"),
        ({"files": {"etc/motd": ""}}, "full path"),
        ({"files": {"/etc/../../x": ""}}, "full path"),
        ({"package": []}, "unknown key 'package'"),
    ],
)
def test_refusals_name_the_key(given, text):
    with pytest.raises(InputError, match=rf"motley_releases\.r0\.image.*{text}"):
        section(given)
