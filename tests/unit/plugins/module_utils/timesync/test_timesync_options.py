import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.timesync import config, nics, options
from hypothesis import given
from hypothesis import strategies as st

GROUPS = {"slurm_controller": ["ctl", "ctl2"]}


def parse(host="n1", **variables):
    return options.parse(variables, host, GROUPS, False)


@pytest.mark.parametrize(
    ("text", "seconds"), [("100ms", 0.1), (" 50 US\r\n", 5e-5), ("10µs", 1e-5), ("1.5s", 1.5)]
)
def test_offsets(text, seconds):
    assert options.parse_offset(text, "x") == pytest.approx(seconds)


@given(st.integers(1, 999), st.sampled_from(["s", "ms", "us", "ns"]))
def test_an_offset_is_printed_as_it_was_written(number, unit):
    seconds = options.parse_offset(f"{number}{unit}", "x")
    assert options.format_offset(seconds) == f"{number} {unit}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("max_offset", value) for value in (100, "0ms", "-1s", "1m", "1\nms")),
        *(("servers", value) for value in ("a\nallow all", "a.org b.org", "a,b", "a #b", [None])),
        ("servers", "10.0.0.1 10.0.0.2"),
        ("servers", "ntp1 ntp2"),
        ("allow", "10.0.0.1/24"),
        ("allow", ["fe80::%a b/64"]),
        ("enabled", "maybe"),
        ("wait", 60),
        ("ptp_interface", "eth0 -m"),
        ("ptp_settings", {"domainNumber": "1\n[eth1]"}),
        ("extra_lines", ["a\nb"]),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"timesync_{name}"):
        parse(**{name: value})


@given(st.sampled_from(options.OPTIONS), st.text() | st.lists(st.text()) | st.integers())
def test_any_value_is_refused_or_stays_on_its_line(name, value):
    try:
        wanted = parse(**{name: value})
    except InputError:
        return
    assert "\\n" not in repr(wanted).replace("\\\\", "")


def test_chronys_options_may_follow_a_source():
    sources = ["ntp.example.org nts", "fd00::1 minpoll -2 maxdelay 0.01", "10.0.0.1 key 7 prefer"]
    assert parse(servers=sources)["servers"] == sources


def test_who_follows_whom():
    assert [parse(host)["follows"] for host in ("ctl", "ctl2", "n1")] == [
        [],
        ["ctl"],
        ["ctl", "ctl2"],
    ]
    assert parse(servers="a")["follows"] == []
    assert (parse()["asked"], parse(servers="a")["asked"]) == (False, True)
    assert parse(enabled="No", servers="a") is None
    with pytest.raises(InputError, match="no source of time"):
        options.parse({}, "n1", {}, True)


def test_a_worker_with_no_source_keeps_its_clock_unless_asked():
    assert options.parse({}, "n1", {}, False) is None
    with pytest.raises(InputError, match="no source of time"):
        options.parse({"enabled": True}, "n1", {}, False)


@pytest.mark.parametrize(
    ("clock", "asked", "ptp", "stamps"),
    [(1, 1, 0, True), (0, 1, 0, False), (1, 0, 0, False), (1, 1, 1, False)],
)
def test_hardware_timestamps_need_a_clock_that_ptp_does_not_use(
    monkeypatch, clock, asked, ptp, stamps
):
    monkeypatch.setattr(nics, "names", lambda: ["eth0"])
    monkeypatch.setattr(nics, "has_clock", lambda name: clock)
    text = config.chrony(parse(hardware_timestamps=asked), ["10.0.0.1"], ptp, "/drift", True)
    assert ("hwtimestamp *" in text) == stamps


@pytest.mark.parametrize(
    ("capabilities", "index", "has"), [(0x5F, 0, True), (0x1A, -1, False), (0x44, 1, False)]
)
def test_a_nic_must_stamp_both_ways(monkeypatch, capabilities, index, has):
    monkeypatch.setattr(nics, "_ask", lambda name: nics._TS_INFO.pack(0x41, capabilities, index))
    assert nics.has_clock("eth0") == has


def test_the_kernel_says_that_loopback_stamps_in_software():
    _, capabilities, index = nics._TS_INFO.unpack(nics._ask("lo"))
    assert (capabilities & 0x18, index) == (0x18, -1)


def test_a_nics_clock_reaches_chrony_through_phc2sys():
    ptp4l, _, phc2sys = config.linuxptp("eth0", True, {"logging_level": None, "x": True}).values()
    assert ptp4l.splitlines()[1:] == ["[global]", "time_stamping hardware", "x 1"]
    assert "-E ntpshm" in phc2sys
    ptp4l, _, phc2sys = config.linuxptp("eth0", False, {}).values()
    assert ("clock_servo ntpshm" in ptp4l, phc2sys) == (True, None)
