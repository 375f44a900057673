"""The library against sushy-tools, and against ipmi_sim through the real ipmitool."""

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.bmc import base, connect, request

from tests.lab.bmc import PASSWORD
from tests.support.bmc import Rack

BOTH = pytest.mark.parametrize("name", ["redfish", "ipmi"])


@pytest.fixture(scope="module")
def rack(tmp_path_factory):
    made = Rack(tmp_path_factory.mktemp("rack"))
    try:
        made.variables = {"redfish": made.redfish("redfish", "twin"), "ipmi": made.ipmi("ipmi")}
        made.variables["redfish"]["bmc_system"] = "redfish"
        yield made
    finally:
        made.close()


@pytest.fixture
def serve(rack, monkeypatch):
    monkeypatch.setenv("PATH", rack.path)
    monkeypatch.setattr(base, "_REST_SECONDS", 0)
    rack.reset()

    def call(name, check_mode=False, access=None, **wanted):
        given = {key.removeprefix("bmc_"): value for key, value in rack.variables[name].items()}
        result = request.serve(
            connect({**given, **(access or {})}), request.parse(wanted), check_mode
        )
        assert PASSWORD not in repr(result)
        return result

    return call


@BOTH
@pytest.mark.parametrize(
    ("was", "wanted", "orders", "power"),
    [
        ("off", {"state": "on"}, ["on"], "on"),
        ("on", {"state": "on"}, [], "on"),
        ("on", {"state": "off"}, ["shutdown"], "off"),
        ("on", {"state": "off", "grace": 0}, ["off"], "off"),
        ("off", {"state": "off"}, [], "off"),
        ("on", {"state": "cycle"}, ["off", "on"], "on"),
        ("off", {"state": "cycle"}, ["on"], "on"),
    ],
)
def test_power(rack, serve, name, was, wanted, orders, power):
    rack.reset(*[name] * (was == "on"))
    planned = serve(name, check_mode=True, **wanted)
    assert rack.orders() == []
    assert serve(name, **wanted) == planned
    assert (planned["changed"], planned["after"]) == (bool(orders), {"power": power})
    assert rack.orders() == [f"{name} {order}" for order in orders]


@BOTH
def test_a_system_that_does_not_shut_down_loses_its_power(rack, serve, name):
    rack.reset(name)
    (rack.directory / f"{name}.deaf").touch()
    assert serve(name, state="off", grace="1s")["after"] == {"power": "off"}
    assert rack.orders() == [f"{name} shutdown", f"{name} off"]
    assert rack.times()[1] - rack.times()[0] > 0.5


def test_redfish_sets_the_boot_device_once_only(serve):
    wanted = {"boot_device": "network", "boot_persistent": "yes", "boot_mode": "legacy"}
    assert serve("redfish", check_mode=True, **wanted)["changed"]
    first, second = serve("redfish", **wanted), serve("redfish", **wanted)
    assert (first["changed"], first["after"]["boot"]) == (True, "pxe, persistent, bios")
    assert not second["changed"]


def test_ipmi_sets_the_boot_device_and_says_what_the_bmc_forgot(rack, serve):
    result = serve("ipmi", boot_device="cdrom")
    assert (rack.home("ipmi") / "boot").read_text() == "cdrom\n"
    assert result["warnings"] == ["The BMC took the boot device cdrom, once, uefi, and shows none."]


@pytest.mark.parametrize(
    ("name", "wanted", "message"),
    [
        ("redfish", {"boot_device": "setup"}, "is one of Pxe, Cd, Hdd"),
        ("ipmi", {"boot_device": "http"}, "IPMI has no boot device 'http'"),
        ("redfish", {"fan_profile": "full"}, "offers no fan profile"),
        ("ipmi", {"fan_profile": "full"}, "(manufacturer 4753) offers no fan profile"),
    ],
)
def test_what_a_bmc_lacks_is_refused_before_the_power_changes(rack, serve, name, wanted, message):
    assert message in serve(name, state="on", **wanted)["error"]
    assert rack.orders() == []


def test_readings(serve):
    ipmi = serve("ipmi", events=1, sensors=True)
    assert [event["id"] for event in ipmi["events"]] == ["2"]
    assert "Inlet Temp, Upper Critical going high, Deasserted" in ipmi["events"][0]["message"]
    assert ipmi["sensors"] == [
        {"name": "Inlet Temp", "value": 24, "unit": "degrees C", "status": "ok", "critical": 45}
    ]
    redfish = serve("redfish", events=1, sensors=True)
    assert "no event log" in redfish["error"]
    readings = {each["name"]: (each["value"], each["unit"]) for each in redfish["sensors"]}
    assert readings["Chassis Intake Temp"] == (25, "degrees C")
    assert readings["BaseBoard System Fan"] == (2100, "RPM")


@pytest.mark.parametrize(
    ("name", "access", "message"),
    [
        ("redfish", {"password": "wrong"}, "refused the login"),
        ("ipmi", {"password": "wrong"}, "refused the login"),
        ("ipmi", {"user": "nobody"}, "refused the login"),
        ("ipmi", {"cipher_suite": 17}, "bmc_cipher_suite"),
        ("redfish", {"fingerprint": None}, "is not trusted"),
        ("redfish", {"fingerprint": "0" * 64}, "which is not bmc_fingerprint"),
        ("redfish", {"fingerprint": "0" * 64, "verify": False}, "which is not bmc_fingerprint"),
        ("redfish", {"system": None}, "has 2 systems. Set bmc_system"),
        ("redfish", {"system": "third"}, "no one system called 'third'"),
    ],
)
def test_refusals(rack, serve, name, access, message):
    assert message in serve(name, access=access, state="on")["error"]
    assert rack.orders() == []


def test_a_ca_file_or_no_verification_serve_in_place_of_a_fingerprint(rack, serve):
    ca = (rack.home("redfish") / "cert.pem").read_text()
    for access in ({"ca": f"# Zertifikat für BMCs\r\n{ca}"}, {"verify": "no"}):
        assert serve("redfish", access={"fingerprint": None, **access})["after"] == {"power": "off"}


def test_one_of_several_systems_is_chosen_by_name(rack, serve):
    serve("redfish", access={"system": "Twin"}, state="on")
    assert rack.orders() == ["twin on"]
