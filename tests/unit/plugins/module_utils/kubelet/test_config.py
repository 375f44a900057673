import pytest
import yaml
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.kubelet import config
from hypothesis import given
from hypothesis import strategies as st

WRITTEN = """\
---
# As a person writes it.
kind: KubeletConfiguration
maxPods: 110  # the default
failSwapOn: False
resolvConf: "/etc/resolv.conf"
featureGates: {}
clusterDNS:
  - 10.96.0.10
tlsCipherSuites:
- A
- B
evictionHard:
  'memory.available': 5%
reservedMemory:
- numaNode: 0
  limits:
    memory: 1Gi
providerID: aws:///zone/id
"""
HARDWARE = {"cpu": {"threads": 4}, "memory_mib": 4096, "numa": [{"cpus": "0-3"}]}
NAMES = st.from_regex(r"[a-z]{4}[A-Z.][a-z]{1,4}", fullmatch=True)
SCALARS = st.one_of(st.booleans(), st.integers(), st.sampled_from(["", "0s", "5%", "0-1", "/a/b"]))
VALUES = st.recursive(
    SCALARS, lambda inner: st.dictionaries(NAMES, inner, max_size=3) | st.lists(inner, max_size=2)
)


def test_read():
    assert config.read(WRITTEN) == config.fields(yaml.safe_load(WRITTEN))


@given(st.dictionaries(NAMES, VALUES, max_size=4))
def test_read_what_a_program_writes(settings):
    assert config.read(yaml.safe_dump(settings)) == config.read(config.text(settings)) == settings


@given(st.text("a:- \n#'\"[{1", max_size=30))
def test_read_never_fails(text):
    assert isinstance(config.read(text), dict)


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ({"cpuManagerPolicy": "static"}, [], "needs CPUs set aside"),
        ({"cpuManagerPolicy": "static"}, ["kube-reserved"], None),
        ({"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}, [], None),
        ({"reservedSystemCPUs": "0,4"}, [], "names CPU 4"),
        ({"reservedSystemCPUs": "0"}, ["reserved-cpus"], "started with --reserved-cpus"),
        ({"clusterDNS": ["10.0.0.1"]}, ["cluster-dns"], "started with --cluster-dns"),
        ({"kubeReserved": {"cpu": "2"}, "systemReserved": {"cpu": "2"}}, [], "4 CPUs are reserved"),
        ({"kubeReserved": {"memory": "4Gi"}}, [], "4096 MiB of memory are reserved"),
    ],
)
def test_check(settings, flags, message):
    found = {"own": {}, "flags": flags}
    if message:
        with pytest.raises(InputError, match=message):
            config.check(settings, found, HARDWARE)
    else:
        assert config.check(settings, found, HARDWARE) is None
