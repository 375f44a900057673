import getpass
from pathlib import Path

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.keys import jwt

from tests.support.host import fake_host


@pytest.mark.parametrize(
    ("types", "parameters", "path"),
    [
        ("", "jwt_key=/k", None),
        ("auth/jwt", "disable_token_creation,jwt_key=/k,jwks=/j", "/k"),
        ("auth/jwt", "", "/state/jwt_hs256.key"),
        ("auth/jwt", "jwks=/j", None),
    ],
)
def test_the_key_that_slurmctld_loads(types, parameters, path):
    keys = {"authalttypes": types, "authaltparameters": parameters, "statesavelocation": "/state"}
    assert jwt.configured_path(keys) == (path and Path(path))


def test_a_restart_that_failed_is_still_owed(monkeypatch, tmp_path):
    programs = fake_host(monkeypatch, tmp_path)
    programs.answers.update({"systemctl": "", "systemctl is-active slurmctld": "active"})

    def install(key):
        return jwt.install(tmp_path, key, getpass.getuser(), None, False)

    def fail():
        raise MotleyError("no")

    assert install(b"first secret")["restarted"] == []
    monkeypatch.setattr(jwt.daemon, "restart_controller", fail)
    with pytest.raises(MotleyError):
        install(b"second secret")
    monkeypatch.setattr(jwt.daemon, "restart_controller", lambda: None)
    assert install(b"second secret")["restarted"] == ["slurmctld"]
    assert not install(b"second secret")["changed"]
    shown = str(install(b"third secret")["diff"])
    assert "second" not in shown
    assert "third" not in shown
