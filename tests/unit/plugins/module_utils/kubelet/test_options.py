import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.kubelet import options, versions
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("variables", "config"),
    [
        ({"cpu_manager_policy": "", "keep_swap": "false", "config": None}, {}),
        ({"cpu_manager_policy": "Static"}, {"cpuManagerPolicy": "static"}),
        ({"cpu_manager_policy": "None"}, {"cpuManagerPolicy": "none"}),
        ({"topology_manager_policy": "BestEffort"}, {"topologyManagerPolicy": "best-effort"}),
        ({"reserved_cpus": [0, "64-65"]}, {"reservedSystemCPUs": "0,64-65"}),
        ({"reserved_cpus": 0}, {"reservedSystemCPUs": "0"}),
        ({"max_pods": "60", "keep_swap": "yes"}, {"maxPods": 60, "failSwapOn": False}),
        (
            {"system_reserved": {"cpu": 0.5, "memory": "8 GiB", "ephemeral_storage": "10GB"}},
            {"systemReserved": {"cpu": "500m", "memory": "8Gi", "ephemeral-storage": "10G"}},
        ),
        (
            {"kube_reserved": {"cpu": "2000m", "pid": 100}},
            {"kubeReserved": {"cpu": "2", "pid": "100"}},
        ),
        ({"max_pods": 9, "config": {"kind": "KubeletConfiguration", "maxPods": 9}}, {"maxPods": 9}),
    ],
)
def test_spellings(variables, config):
    assert options.parse(variables).config == config


def test_the_join():
    found = options.parse(
        {"version": "v1.34.3-1.1", "node_name": "GPU1", "api_server": "api.example:6443/"}
    )
    assert found[:5] == ("1.34.3", "gpu1", None, "https://api.example:6443", 300)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"version": 1.3}, "kubelet_version is 1.3. Write the full version"),
        ({"manage": "perhaps"}, "kubelet_manage is 'perhaps'"),
        ({"cpu_manager_policy": "statc"}, "Did you mean 'static'"),
        ({"reserved_cpus": "3-1"}, "kubelet_reserved_cpus is '3-1'"),
        ({"system_reserved": {"memory": 512}}, "has no unit"),
        ({"system_reserved": {"memory": "512m"}}, "thousandths of a byte"),
        ({"kube_reserved": {"cpus": 1}}, "Did you mean 'cpu'"),
        ({"node_ip": "10.0.0.1,10.0.0.2"}, "one of each family"),
        ({"api_server": "http://api.example"}, "kubelet_api_server is no usable URL"),
        ({"config": {"max-pods": 3}}, "and not flags"),
        ({"config": {"cgroupDriver": "cgroupfs"}}, "may not set cgroupDriver"),
        ({"max_pods": 1, "config": {"maxPods": 2}}, "kubelet_config.maxPods disagree"),
    ],
)
def test_refusals(variables, message):
    with pytest.raises(InputError, match=message):
        options.parse(variables)


def test_a_malformed_token_is_not_shown():
    with pytest.raises(InputError, match="no bootstrap token") as caught:
        options.parse_token("abcdef.hunter2")
    assert "hunter2" not in str(caught.value)


@given(st.sampled_from(options.NAMES), st.one_of(st.text(max_size=12), st.integers(), st.floats()))
def test_any_value_is_read_or_refused_by_name(name, value):
    try:
        said = options.parse({name: value})
    except InputError as error:
        said = str(error)
    assert isinstance(said, options.Options) or f"kubelet_{name}" in said


@pytest.mark.parametrize(
    ("kubelet", "server", "fault"),
    [
        ("1.34.9", "1.34.3", None),
        ("1.31.0", "1.34.3", None),
        ("1.9.0", "1.10.0", None),
        ("1.35.0", "1.34.3", "newer than the API server"),
        ("1.30.14", "1.34.3", "more than 3 minor versions behind"),
        ("1.24.0", "1.27.0", "more than 2 minor versions behind"),
    ],
)
def test_skew(kubelet, server, fault):
    said = versions.skew(kubelet, server)
    assert fault in said if fault else said is None
