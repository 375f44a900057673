import re

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurmdbd import conf
from hypothesis import given
from hypothesis import strategies as st


@given(st.text("ab \"'#\\=$é", min_size=1, max_size=8))
def test_a_password_is_refused_or_read_back_whole_and_is_hidden(password):
    try:
        conf.check_password(password, "it")
    except InputError:
        assert '"' in password
        return
    text = conf.render({"StoragePass": password, "StorageUser": "slurm"})
    assert conf.parse(text) == {"storagepass": password, "storageuser": "slurm"}
    assert "\nStoragePass=*\n" in re.sub(conf.SECRETS, "*", text)


@pytest.mark.parametrize("password", ["se\ncret", 'se"cr et', '"secret"', 1234])
def test_a_refusal_does_not_show_the_password(password):
    with pytest.raises(InputError, match=r"^the_variable ") as caught:
        conf.check_password(password, "the_variable")
    assert not re.search("cr|1234", str(caught.value))


def test_a_sites_file_is_read_with_its_includes(tmp_path):
    (tmp_path / "more.conf").write_text("StorageLoc=hist\\\nory\n")
    text = "storagehost = db1 # the old one\r\nInclude more.conf\r\n#StoragePort=1\r\n"
    assert conf.place(conf.parse(text, tmp_path)) == {
        "StorageHost": "db1",
        "StoragePort": "3306",
        "StorageLoc": "history",
        "StorageUser": "slurm",
    }
