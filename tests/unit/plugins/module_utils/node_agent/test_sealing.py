import shutil
import subprocess
from contextlib import contextmanager

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.command import wait_until
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.node_agent import sealing

KEY, SECRET = bytes(range(32)), b"the munge key \0\n\xff"


@pytest.mark.parametrize("key", [KEY, None], ids=["sealed", "plain"])
def test_it_opens_and_no_altered_or_cut_one_does(key):
    blob = sealing.seal(SECRET, 7, key)
    assert sealing.unseal(blob, key) == (7, SECRET)
    assert (SECRET in blob) == (key is None)
    for at in range(len(blob)):
        for bad in (blob[:at], blob[:at] + bytes([blob[at] ^ 1]) + blob[at + 1 :]):
            with pytest.raises(MotleyError, match="damaged"):
                sealing.unseal(bad, key)


@pytest.mark.parametrize(
    ("then", "now", "said"),
    [(KEY, KEY[::-1], "another TPM"), (KEY, None, "no TPM now"), (None, KEY, "not sealed")],
)
def test_another_key_opens_nothing(then, now, said):
    with pytest.raises(MotleyError, match=said):
        sealing.unseal(sealing.seal(SECRET, 1, then), now)


def test_no_key_stream_is_used_twice_and_no_key_is_an_argument(monkeypatch):
    seen, real = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda argv, **k: seen.extend(argv) or real(argv, **k))
    assert sealing.seal(SECRET, 1, KEY)[-40:-32] != sealing.seal(SECRET, 1, KEY)[-40:-32]
    assert max(len(word) for word in seen if "openssl" not in word) < 16


@pytest.mark.skipif(
    not all(map(shutil.which, ("swtpm", "tpm2_hmac"))), reason="needs swtpm and tpm2-tools"
)
def test_a_tpm_gives_its_own_key_after_every_power_cut(tmp_path, monkeypatch):
    @contextmanager
    def powered(board):
        (tmp_path / board).mkdir(exist_ok=True)
        socket = tmp_path / "s"
        socket.unlink(missing_ok=True)
        argv = ["swtpm", "socket", "--tpm2", "--tpmstate", f"dir={board}"]
        argv += ["--server", "type=unixio,path=s", "--ctrl", "type=unixio,path=s.ctrl"]
        with subprocess.Popen([*argv, "--flags", "not-need-init,startup-clear"]) as tpm:
            try:
                assert wait_until(socket.exists, 10)
                yield sealing.derive(tmp_path)
            finally:
                tpm.kill()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TPM2TOOLS_TCTI", "swtpm:path=s")
    assert sealing.derive(tmp_path) is None
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/tpmrm0").touch()
    keys = []
    for board in "aab":
        with powered(board) as key:
            keys.append(key)
    assert keys[0] == keys[1] != keys[2]
    with pytest.raises(MotleyError, match="The TPM gives no key"):
        sealing.derive(tmp_path)
