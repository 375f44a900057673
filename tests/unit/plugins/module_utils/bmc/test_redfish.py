"""What sushy-tools cannot show, from a scripted service on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.bmc import base, connect, request

SECRET = "marked-secret"
SYSTEM, MANAGER, CHASSIS = (f"/redfish/v1/{kind}/1" for kind in ("Systems", "Managers", "Chassis"))
RESET = "#ComputerSystem.Reset"


def to(path):
    return {"@odata.id": path}


def merge(old, new):
    for key, value in new.items():
        old[key] = merge(old.get(key, {}), value) if isinstance(value, dict) else value
    return old


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        service, length = self.server, int(self.headers["Content-Length"] or 0)
        body = json.loads(self.rfile.read(length) or "null")
        service.seen.append((self.command, self.path, body))
        status, headers, found = 200, {}, service.tree.get(self.path)
        if service.script.get(self.path):
            status, headers, found = service.script[self.path].pop(0)
        elif self.command == "POST":
            on = "On" in body["ResetType"] or service.tree[SYSTEM]["PowerState"] == "Off"
            service.tree[SYSTEM]["PowerState"] = "On" if on else "Off"
        elif found is None:
            status = 404
        elif self.command == "PATCH" and self.headers["If-Match"] != service.match:
            status = 412
        elif self.command == "PATCH":
            merge(found, body)
        data = json.dumps(found).encode()
        self.send_response(status)
        for name, value in {**headers, **service.headers, "Content-Length": len(data)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
        self.close_connection = service.hangs_up

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def start():
    started = []

    def one():
        made = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        made.url = f"http://127.0.0.1:{made.server_port}"
        made.seen, made.script, made.headers, made.match, made.hangs_up = [], {}, {}, None, False
        made.tree = {
            "/redfish/v1/": {"Systems": to("/redfish/v1/Systems")},
            "/redfish/v1/Systems": {"Members": [to(SYSTEM)]},
            SYSTEM: {
                "PowerState": "On",
                "Boot": {"BootSourceOverrideMode": "UEFI"},
                "Actions": {RESET: {"target": "/reset"}},
                "Links": {"ManagedBy": [to(MANAGER)], "Chassis": [to(CHASSIS)]},
            },
            MANAGER: to(MANAGER),
            CHASSIS: to(CHASSIS),
        }
        threading.Thread(target=made.serve_forever, args=[0.005], daemon=True).start()
        started.append(made)
        return made

    yield one
    for each in started:
        each.shutdown()
        each.server_close()


@pytest.fixture
def service(start):
    return start()


def serve(service, **wanted):
    bmc = connect({"address": service.url, "user": "u", "password": SECRET, "timeout": "1s"})
    result = request.serve(bmc, request.parse(wanted), False)
    assert SECRET not in repr(result)
    return result


def sent(service):
    return [body for method, _, body in service.seen if method != "GET"]


def test_another_host_gets_nothing_by_redirect_link_or_proxy(service, start, monkeypatch):
    other = start()
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    monkeypatch.setenv("no_proxy", "")
    service.script[SYSTEM] = [(307, {"Location": other.url + SYSTEM}, None)]
    assert "which gets no credentials" in serve(service)["error"]
    service.tree[SYSTEM]["Actions"][RESET]["target"] = f"{other.url}/reset"
    assert "which gets no credentials" in serve(service, state="off")["error"]
    assert other.seen == []


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ([(308, {"Location": SYSTEM}, None)], None),
        ([(308, {"Location": SYSTEM}, None)] * 9, "with 308"),
        ([(503, {"Retry-After": "0"}, None)], None),
        ([(503, {"Retry-After": "600"}, None)], "with 503"),
        ([(400, {}, {"error": {"message": f"bad {SECRET}\x1b"}})], "with 400: bad ********."),
        ([(200, {}, "<html>")], "something other than Redfish"),
        ([(200, {}, {"PowerState": None})], "does not know the power's state"),
        ([(307, {"Location": "http://["}, None)], "cannot be used"),
    ],
)
def test_answers(service, script, error):
    service.script[SYSTEM] = list(script)
    result = serve(service)
    assert error in result["error"] if error else result["after"] == {"power": "on"}


def test_a_slow_bmc_holds_up_no_other(start, monkeypatch):
    both, answer = threading.Barrier(2, timeout=3), Handler.answer
    monkeypatch.setattr(Handler, "do_GET", lambda self: (both.wait(), answer(self)))
    nodes = {
        name: {"connection": {"address": start().url, "user": "u", "password": "p"}, "request": {}}
        for name in "ab"
    }
    served = request.serve_all(nodes, False, 2, request.Stagger(1, 0))
    assert [each["after"] for each in served.values()] == [{"power": "on"}] * 2


def test_a_kept_connection_may_have_been_closed(service):
    service.hangs_up = True
    assert serve(service, state="off")["after"] == {"power": "off"}


@pytest.mark.parametrize("by_info", [False, True])
@pytest.mark.parametrize(
    ("was", "allowed", "used"),
    [
        ("On", ["On", "ForceOff", "PushPowerButton"], "PushPowerButton"),
        ("On", ["On", "ForceOff"], "ForceOff"),
        ("Off", ["ForceOn", "ForceOff"], "ForceOn"),
        ("On", ["Nmi"], None),
    ],
)
def test_only_an_allowed_reset_is_sent(service, was, allowed, used, by_info):
    service.tree["/info"] = {"Parameters": [{"Name": "ResetType", "AllowableValues": allowed}]}
    action = (
        {"@Redfish.ActionInfo": "/info"}
        if by_info
        else {"ResetType@Redfish.AllowableValues": allowed}
    )
    merge(service.tree[SYSTEM], {"PowerState": was, "Actions": {RESET: action}})
    result = serve(service, state="on" if was == "Off" else "off")
    assert sent(service) == ([{"ResetType": used}] if used else [])
    assert result.get("error") == (None if used else "The BMC offers no way to turn the power off.")


@pytest.mark.parametrize("status", [200, 409])
def test_an_order_that_is_dropped_or_too_early_is_repeated(service, monkeypatch, status):
    monkeypatch.setattr(base, "_REPEAT_SECONDS", 0)
    service.script["/reset"] = [(status, {}, None)]
    assert serve(service, state="off", grace=0)["after"] == {"power": "off"}
    assert len(sent(service)) == 2


def test_an_order_that_never_shows_is_a_failure(service):
    service.script["/reset"] = [(200, {}, None)]
    result = serve(service, state="off", grace=0)
    assert result["error"].startswith("The power is not off after 1 s. It shows on.")
    assert result["after"] == {"power": None}


@pytest.mark.parametrize(
    ("tag", "match"), [(None, None), ('W/"7"', 'W/"7"'), ('W/"7"', '"7"'), ('"7"', "*")]
)
def test_a_boot_device_is_set_with_the_etag_that_the_bmc_wants(service, tag, match):
    service.headers, service.match = {"ETag": tag} if tag else {}, match
    assert serve(service, boot_device="pxe", boot_mode="uefi")["after"]["boot"] == "pxe, once, uefi"
    change = {"BootSourceOverrideTarget": "Pxe", "BootSourceOverrideEnabled": "Once"}
    assert sent(service)[-1] == {"Boot": change}
    assert serve(service, boot_device="none")["after"]["boot"] == "none"


def test_a_boot_device_that_does_not_show_stops_the_cycle(service):
    unchanged = (200, {}, dict(service.tree[SYSTEM]))
    service.script[SYSTEM] = [unchanged] * 99
    assert "but shows none" in serve(service, boot_device="pxe", state="cycle")["error"]
    assert service.tree[SYSTEM]["PowerState"] == "On"


@pytest.mark.parametrize("order", [[9, 10, 11], [11, 10, 9]])
@pytest.mark.parametrize("prefix", ["", "x"])
def test_the_newest_events_of_a_paged_log(service, order, prefix):
    entries = [
        {"Id": f"{prefix}{n}", "Created": f"2025-01-{n:02}T00:00:00Z", "Message": f"event\n{n}"}
        for n in order
    ]
    service.tree[MANAGER]["LogServices"] = to("/logs")
    service.tree.update(
        {
            "/logs": {"Members": [to("/logs/Journal"), to("/logs/Sel")]},
            "/logs/Sel": {"Entries": to("/e")},
            "/e": {"Members": entries[:2], "Members@odata.nextLink": "/e?$skip=2"},
            "/e?$skip=2": {"Members": [to(f"/e/{entries[2]['Id']}")], "@odata.nextLink": "/e"},
            f"/e/{entries[2]['Id']}": entries[2],
        }
    )
    assert [e["message"] for e in serve(service, events=2)["events"]] == ["event 10", "event 11"]


def test_sensors_of_both_schemas(service):
    service.tree[CHASSIS].update(Power=to("/power"), Thermal=to("/gone"), Sensors=to("/s"))
    inlet = {
        "Name": "Inlet",
        "Reading": 41,
        "ReadingUnits": "Cel",
        "Status": {"Health": "Critical"},
    }
    volts = [{"Name": "12V", "ReadingVolts": None}, {"Name": "5V", "Status": {"State": "Absent"}}]
    service.tree.update(
        {
            "/power": {"Voltages": volts, "PowerControl": None},
            "/s": {"Members": [to("/s/1"), {"Name": "12V"}]},
            "/s/1": {**inlet, "Thresholds": {"UpperCritical": {"Reading": 40}}},
        }
    )
    assert [tuple(each.values()) for each in serve(service, sensors=True)["sensors"]] == [
        ("12V", None, "Volts", None, None),
        ("Inlet", 41, "degrees C", "critical", 40),
    ]


def nested(keys, value):
    return {keys[0]: nested(keys[1:], value)} if keys else value


DELL = f"{MANAGER}/Oem/Dell/DellAttributes/System.Embedded.1"


@pytest.mark.parametrize(
    ("owner", "pointer", "path", "keys", "choices", "profile"),
    [
        (
            MANAGER,
            nested(["Oem", "Supermicro", "FanMode"], to("/fan")),
            "/fan",
            ["Mode"],
            True,
            "FullSpeed",
        ),
        (MANAGER, {}, MANAGER, ["Oem", "OpenBmc", "Fan", "Profile"], True, "Performance"),
        (
            CHASSIS,
            {"Thermal": to("/t")},
            "/t",
            ["Oem", "Hpe", "ThermalConfiguration"],
            False,
            "MaximumCooling",
        ),
        (
            MANAGER,
            nested(["Links", "Oem", "Dell", "DellAttributes"], [to("/other"), to(DELL)]),
            DELL,
            ["Attributes", "ThermalSettings.1.ThermalProfile"],
            False,
            "Minimum Power",
        ),
    ],
    ids=["Supermicro", "OpenBMC", "HPE", "Dell"],
)
def test_fan_profiles(service, owner, pointer, path, keys, choices, profile):
    merge(service.tree[owner], pointer)
    listed = {f"{keys[-1]}@Redfish.AllowableValues": ["Old", profile]} if choices else {}
    merge(service.tree.setdefault(path, {}), nested(keys[:-1], {keys[-1]: "Old", **listed}))
    assert profile in serve(service, fan_profile="turbo")["error"]
    assert serve(service, fan_profile="status")["after"]["fan_profile"] == "Old"
    assert serve(service, fan_profile=profile.upper())["changed"]
    assert not serve(service, fan_profile=profile)["changed"]
    assert sent(service) == [nested(keys, profile)]
