import re

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf, hidden, names
from ansible_collections.motley.cluster.plugins.module_utils.slurm.text import Files
from ansible_collections.motley.cluster.plugins.module_utils.slurmdbd import conf as slurmdbd
from hypothesis import given
from hypothesis import strategies as st

PIECES = ["A", "Pass", "=", " ", "#", "\\", "\n", "\r\n", '"', "Include f", "x://u:p@h", "é"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@given(TEXTS)
def test_a_file_that_is_not_edited_keeps_every_byte(text):
    files = Files({"f": text})
    files.set("f", files.settings("f"))
    assert files.texts() == {"f": text}


@given(st.text("a #\\=,", min_size=1).filter(lambda value: value == value.strip()))
def test_a_value_that_is_set_is_read_back(value):
    files = Files({"f": "key = old # why\nOther=1"})
    files.set("f", {"Key": value, "New": value})
    assert slurmdbd.parse(files.texts()["f"]) == {"key": value, "other": "1", "new": value}


def test_a_key_is_edited_where_it_stands():
    texts = {
        "f": "ClusterName=Big\r\ninclude %c.conf\r\nA=1 \\\r\n B=2\r\n",
        "big.conf": "c=3 # x\n",
    }
    files = Files(texts)
    files.set("f", {"C": "4", "a": None})
    assert files.texts() == {
        "f": "ClusterName=Big\r\ninclude %c.conf\r\nB=2\r\n",
        "big.conf": "c=4 # x\n",
    }


SECRETS = {
    "plain": "JobCompPass=hunter2\n",
    "spaced and quoted": 'storagepass = "hunter2 hunter2" # note\n',
    "on the next line": "StoragePass=\\\n   hunter2\n",
    "split": "StoragePass=hunter2\\\nhunter2\n",
    "with a hash": "StoragePass=a\\#hunter2#hunter2\n",
    "commented out": "#StoragePass=hunter2\nStoragePass=hunter2b\n",
    "in a URL": "JobCompLoc=https://slurm:hunter2@es.example/_doc\n",
    "in a list": "JobCompParams=a=1,password=hunter2\n",
}


@pytest.mark.parametrize("text", SECRETS.values(), ids=SECRETS)
def test_passwords_are_hidden_and_come_back(text):
    assert "hunter2" not in hidden.hide(text)
    assert "hunter2" not in re.sub(hidden.REDACT, "", text)
    assert hidden.restore(hidden.hide(text), hidden.secrets(text), "f", "") == text


def test_stars_are_never_written_for_a_password():
    assert hidden.restore("# APass=********\n", {}, "f", "") == "# APass=********\n"
    with pytest.raises(InputError, match=r"for apass in f.*Set it"):
        hidden.restore("APass=********\n", {"#apass 1": "old"}, "f", "Set it.")


def test_includes_are_followed_once_each(tmp_path):
    (tmp_path / "slurm.conf").write_text(f"ClusterName=A\nINCLUDE %c.conf\nInclude {tmp_path}/b\n")
    (tmp_path / "a.conf").write_text("Include a.conf\nNodeName=n1 Feature=ib Gres=gpu:t4:2,nic:1\n")
    (tmp_path / "b").write_text("PartitionName=Big Nodes=n1 MaxTime=5\n")
    found = conf.on_disk(tmp_path)
    assert set(found) == {"slurm.conf", "a.conf", f"{tmp_path}/b"}
    assert set(names.of(found)) == {
        *("GRES gpu", "GRES gpu:t4", "GRES nic", "feature ib", "partition Big"),
        *("include %c.conf", "include a.conf", "include b", "key clustername", "key Big.maxtime"),
    }


def test_a_new_node_in_an_included_file_needs_a_restart():
    old = {"slurm.conf": "Include n\n", "n": "NodeName=n1\n"}
    assert conf.needs_restart(old, {**old, "n": "NodeName=n[1-2]\n"}, (22, 5))
    assert not conf.needs_restart(old, {**old, "n": "NodeName=n1\nMailProg=x\n"}, (22, 5))
