import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.node_agent import install, paths

GONE = ("etc/munge/munge.key", "etc/ssh/ssh_host_rsa_key", f"{paths.WANTS}/slurmd.service")
LEFT = ("etc/ssh/sshd_config", f"{paths.WANTS}/ssh.service", "usr/bin/python3.6")


def test_an_image_has_no_identity_and_starts_no_slurm(tmp_path):
    for name in (*GONE, *LEFT):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(MotleyError, match=r"no Python of 3\.9"):
        install.install(tmp_path)
    (tmp_path / "usr/bin/python3.11").touch()
    install.install(tmp_path)
    assert [name for name in (*GONE, *LEFT) if (tmp_path / name).exists()] == [*LEFT]
    assert "exec /usr/bin/python3.11 " in (tmp_path / "usr/lib/motley/agent").read_text()
    unit = tmp_path / "usr/lib/systemd/system/multi-user.target.wants" / paths.UNIT
    assert "ExecStart=/usr/lib/motley/agent run" in unit.read_text()
