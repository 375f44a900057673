"""A kubelet as Kubespray leaves it: read from real files, with systemd and apt scripted."""

import base64
import datetime
import shutil

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import storage
from ansible_collections.motley.cluster.plugins.module_utils.container_runtime import units
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.kubelet import (
    apply,
    credentials,
    join,
    options,
    overlay,
    state,
)
from ansible_collections.motley.cluster.plugins.module_utils.kubelet.part import PART
from ansible_collections.motley.cluster.plugins.module_utils.packages.package import Package
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.host import fake_host

THEIRS = "/usr/local/bin/kubelet"
STATIC = {"cpu_manager_policy": "static"}


def certificate(node):
    key, day = ec.generate_private_key(ec.SECP256R1()), datetime.datetime(2025, 1, 1)
    issuer, subject = (
        x509.Name.from_rfc4514_string(f"CN={name}") for name in ("ca", f"system:node:{node}")
    )
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, day, day)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


class Host:
    def __init__(self, root, monkeypatch):
        self.root, self.installed, self.healthy = root, {}, True
        self.programs = fake_host(monkeypatch, root)
        self.checkpoint = root / "var/cpu_manager_state"
        self.own = {
            root / "kubelet.env": f'ARGS="--config {root}/own.yaml \\\n--root-dir={root}/var '
            f'--kubeconfig={root}/kubelet.conf"\n',
            root / "own.yaml": "maxPods: 50\nkubeReserved:\n  cpu: 100m\n  memory: 256Mi\n",
            root / "kubelet.conf": "users:\n- user:\n    client-certificate: current.pem\n",
            root / "current.pem": certificate("worker-a"),
        }
        for path, text in {**self.own, self.checkpoint: "{}"}.items():
            storage.write(path, text)
        monkeypatch.setattr(units, "PROC", root / "proc")
        monkeypatch.setattr(units, "exists", lambda unit: True)
        monkeypatch.setattr(state, "CONFIG_DIR", root / "conf.d")
        monkeypatch.setattr(overlay, "UNIT_FILE", root / "99-motley.conf")
        monkeypatch.setattr(join, "UNIT_FILE", root / "80-motley-join.conf")
        monkeypatch.setattr(apply.manager, "installed", lambda: self.installed)
        monkeypatch.setattr(apply.packages, "install", self.install)
        monkeypatch.setattr(apply, "_is_healthy", lambda settings: self.healthy)
        self.programs.answers.update(
            {
                THEIRS: "Kubernetes v1.33.4\n",
                "journalctl": 'E0102 run.go:72] "command failed" err="invalid configuration"\n',
                "systemctl": "",
                "systemctl cat": lambda _: self.unit,
                "systemctl start": lambda _: self.start(),
                "systemctl stop": lambda _: shutil.rmtree(root / "proc/7"),
            }
        )
        self.start()

    @property
    def unit(self):
        text = (
            f"# /etc/systemd/system/kubelet.service\n[Service]\n# ExecStart=/bin/false\n"
            f"EnvironmentFile=-{self.root}/kubelet.env\nExecStart={THEIRS} \\\n\t$UNSET $ARGS\n"
        )
        ours = storage.read(overlay.UNIT_FILE)
        return f"{text}\n# {overlay.UNIT_FILE}\n{ours}" if ours else text

    def start(self):
        self.argv = units.command(self.unit)
        storage.write(self.root / "proc/7/cmdline", "\0".join(self.argv))
        (self.root / "proc/7/exe").symlink_to(self.argv[0])

    def install(self, version, site, check_mode):
        if not check_mode:
            self.installed["kubelet"] = Package(f"{version}-1.1", "kubelet", True, True)
        return {}

    @property
    def starts(self):
        return len(self.programs.called("systemctl start"))

    def survey(self, **variables):
        return {"kubelet": PART.look({}, self.installed), "options": {"kubelet": variables}}

    def hold(self, section=None, replace=False, check_mode=False, **variables):
        wanted = PART.fit(section or {}, self.survey(**variables))
        given = options.parse(variables)._replace(join_timeout=0)
        return apply.hold(wanted, given, {}, replace, check_mode)


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path, monkeypatch)
    yield host
    assert {path: path.read_text() for path in host.own} == host.own


@pytest.mark.parametrize("running", [True, False])
def test_look(host, running):
    if not running:
        shutil.rmtree(host.root / "proc/7")
    found = host.survey()["kubelet"]
    assert (found["version"], found["running"]) == ("1.33.4", running)
    assert (found["joined"], found["node_name"], found["own"]["maxPods"]) == (True, "worker-a", 50)


def test_credentials(tmp_path):
    path = tmp_path / "kubelet.conf"
    path.write_text(f"client-certificate: {tmp_path}/not-yet.pem\n")
    assert credentials.identity(path) == (False, None)
    data = base64.b64encode(certificate("a.example").encode()).decode()
    path.write_text(f'{{"user": {{"client-certificate-data": "{data}"}}}}')
    assert credentials.identity(path) == (True, "a.example")
    name = b"system:node:" + b"a" * 200
    der = b"\x06\x03\x55\x04\x03\x0c\x81" + bytes([len(name)]) + name + b"\x30"
    assert credentials.node_of(der) == "a" * 200


@pytest.mark.parametrize("replace", [False, True])
def test_what_it_has_already_changes_nothing(host, replace):
    same = {"max_pods": 50, "kube_reserved": {"cpu": 0.1}, "cpu_manager_policy": "none"}
    result = host.hold({"version": "1.33.4"}, replace, **same)
    assert (result["changed"], result["warnings"], host.starts) == (False, [], 0)


@pytest.mark.parametrize(("section", "variables"), [({}, STATIC), ({"version": "1.34.3"}, {})])
def test_a_kubelet_in_service_is_left_alone(host, section, variables):
    result = host.hold(section, **variables)
    assert "It was left alone" in result["warnings"][0]
    assert (result["changed"], host.starts, host.installed) == (False, 0, {})
    assert host.checkpoint.exists()


def test_a_policy_comes_and_goes_with_the_stack(host):
    recorded = PART.fit({}, host.survey())
    assert not host.hold(recorded, replace=True, **STATIC)["changed"]
    foreseen = host.hold(replace=True, check_mode=True, **STATIC)
    assert (host.checkpoint.exists(), host.starts) == (True, 0)
    assert host.hold(replace=True, **STATIC)["diff"] == foreseen["diff"]
    assert not host.checkpoint.exists()
    assert host.argv[-1] == f"--config-dir={host.root}/conf.d"
    assert not host.hold(replace=True, **STATIC)["changed"]
    assert PART.departures(recorded, host.survey()) == [
        "the kubelet runs with other values of cpuManagerPolicy"
    ]
    host.hold(recorded, replace=True, **STATIC)
    assert (overlay.UNIT_FILE.exists(), host.starts) == (False, 2)


def test_other_settings_keep_the_checkpoint(host):
    host.hold(replace=True, max_pods=40)
    assert (host.checkpoint.exists(), host.starts) == (True, 1)


def test_another_version_comes_from_the_package_and_so_does_the_way_back(host):
    for version in ("1.34.3", "1.33.4"):
        host.hold({"version": version}, replace=True)
        assert (host.argv[0], host.survey()["kubelet"]["version"]) == (state.PROGRAM, version)
    assert host.starts == 2


def test_a_run_killed_after_the_install_owes_its_restart(host):
    host.hold({"version": "1.34.3"}, replace=True)
    (host.root / "proc/7/exe").unlink()
    (host.root / "proc/7/exe").symlink_to(f"{state.PROGRAM} (deleted)")
    assert [host.hold(replace=True)["changed"] for _ in range(2)] == [True, False]


def test_settings_that_it_does_not_start_on_are_taken_back(host):
    host.healthy = False
    with pytest.raises(MotleyError, match=r"invalid configuration.* settings are as they were"):
        host.hold(replace=True, max_pods=40)
    found = host.survey()["kubelet"]
    assert (found["running"], found["laid"], overlay.UNIT_FILE.exists()) == (True, {}, False)


@pytest.mark.parametrize(
    ("given", "applies"),
    [({}, False), ({"worker": True}, True), ({"worker": True, "manage": "false"}, False)],
)
def test_applies(given, applies):
    assert PART.applies({}, given) is applies
