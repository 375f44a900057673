import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.slurmrestd import proof

from tests.support.host import fake_host

PATHS = r'{"\/slurm\/v0.0.37\/diag": {}, "/slurm/v0.0.38/diag/": {}}'


@pytest.fixture
def prove(monkeypatch, tmp_path):
    fake_host(monkeypatch, tmp_path).answers["scontrol token"] = "SLURM_JWT=t\n"

    def with_statuses(with_token, without):
        def get(listen, path, token=None):
            if "diag" not in path:
                return 200, PATHS
            return with_token if token == "t" else without, "said"

        monkeypatch.setattr(proof, "get", get)
        return proof.prove({})

    return with_statuses


def test_the_newest_api_is_asked(prove):
    assert prove(200, 401) == "v0.0.38"


@pytest.mark.parametrize(
    ("statuses", "message"), [((200, 200), "have no token"), ((500, 401), "status 500: said")]
)
def test_failures(prove, statuses, message):
    with pytest.raises(MotleyError, match=message):
        prove(*statuses)
