"""What ipmi_sim cannot show: other makers, boot flags, dates, and a busy BMC."""

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.bmc import connect, ipmi, request
from ansible_collections.motley.cluster.plugins.module_utils.command import Output
from hypothesis import given
from hypothesis import strategies as st


class Board:
    def __init__(self):
        self.maker, self.fans, self.flags = "7c 2a 00", "02", "00 00 00 00 00"
        self.busy, self.set = 0, []

    def __call__(self, argv, env, timeout):
        if self.busy:
            self.busy -= 1
            return Output(1, "", "Unable to get Chassis Power Status: Node busy")
        if "raw" not in argv:
            return Output(0, "Chassis Power is on\n", "")
        raw = " ".join(word[2:] for word in argv[argv.index("raw") + 1 :])
        answers = {
            "06 01": f"20 01 01 73 02 bf {self.maker} 37 09",
            "30 45 00": self.fans,
            "00 09 05 00 00": f"01 05 {self.flags}",
        }
        if raw not in answers:
            self.set.append(raw)
            self.fans = raw[9:] if raw.startswith("30 45 01") else self.fans
            self.flags = raw[9:] if raw.startswith("00 08 05") else self.flags
        return Output(0, f" {answers.get(raw, '')}\n", "")


@pytest.fixture
def board(monkeypatch):
    monkeypatch.setattr(ipmi, "attempt", Board())
    return ipmi.attempt


def serve(**wanted):
    bmc = connect({"address": "ipmi://bmc.invalid", "user": "u", "password": "p"})
    return request.serve(bmc, request.parse(wanted), False)


@pytest.mark.parametrize(
    ("wanted", "flags"),
    [
        ({"boot_device": "pxe"}, "a0 04"),
        ({"boot_device": "pxe", "boot_persistent": True}, "e0 04"),
        ({"boot_device": "disk", "boot_mode": "bios"}, "80 08"),
        ({"boot_device": "none"}, "00 00"),
    ],
)
def test_boot_flags(board, wanted, flags):
    board.flags = "c0 14 00 00 00"
    result = serve(**wanted)
    assert (result["before"]["boot"], result["warnings"]) == ("cdrom, persistent, bios", [])
    assert board.set == ["00 08 03 08", "00 08 04 01 01", f"00 08 05 {flags} 00 00 00"]
    assert not serve(**wanted)["changed"]


def test_a_supermicro_fan_mode(board):
    assert serve(fan_profile="heavy io")["after"]["fan_profile"] == "HeavyIO"
    assert not serve(fan_profile="HeavyIO")["changed"]
    assert board.set == ["30 45 01 04"]


def test_another_maker_gets_no_supermicro_command(board):
    board.maker = "a2 02 00"
    assert "(manufacturer 674) offers no fan profile" in serve(fan_profile="Optimal")["error"]
    assert board.set == []


def test_a_busy_bmc_is_asked_again(board):
    board.busy = 2
    assert serve()["after"] == {"power": "on"}


@pytest.mark.parametrize(
    ("line", "time", "message"),
    [
        ("  1a | 03/04/2025 | 05:06:07 | Memory | ECC", "2025-03-04T05:06:07", "Memory, ECC"),
        ("  1a | 03/04/25 | 05:06:07 UTC | Memory |  | x", "2025-03-04T05:06:07", "Memory, x"),
        ("  1a |  Pre-Init  |0000000012| Power Unit | Off", None, "Power Unit, Off"),
        ("  1a | Linux kernel panic: Oops\x1b", None, "Linux kernel panic: Oops"),
    ],
)
def test_events(line, time, message):
    found = ipmi.parse_events(f"SEL has no entries\n{line}\r\n")
    assert found == [{"id": "1a", "time": time, "severity": None, "message": message}]


def test_a_sensor_without_a_reading_is_unknown():
    lines = ["FAN1 | na | | na" + " | na" * 6, "PS1 | 0x1 | discrete | 0x0100" + " | na" * 6]
    assert [(s["value"], s["status"]) for s in ipmi.parse_sensors("\n".join(lines))] == [
        (None, None)
    ] * 2


@given(st.lists(st.text("1a/:.- \x1b\n", max_size=6), max_size=12).map("|".join))
def test_any_output_gives_printable_text(text):
    said = [each["message"] for each in ipmi.parse_events(text)]
    assert "".join(said + [each["name"] for each in ipmi.parse_sensors(text)]).isprintable()
