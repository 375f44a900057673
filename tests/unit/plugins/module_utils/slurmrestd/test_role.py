import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.slurmrestd.apply import plugins, unit
from ansible_collections.motley.cluster.plugins.module_utils.slurmrestd.role import (
    ROLE,
    parse_listen,
)
from hypothesis import given
from hypothesis import strategies as st


def parse(group="slurm_login", **options):
    return ROLE.parse({"enabled": "true", **options}, "h", {group: ["h"]})


@pytest.mark.parametrize(
    ("text", "host", "loopback", "tls"),
    [
        (6820, "127.0.0.1", True, False),
        (" LocalHost:6820 ", "localhost", True, False),
        ("[::1]:6820", "[::1]", True, False),
        (":6820", "0.0.0.0", False, False),
        ("http://10.0.0.1:6820/", "10.0.0.1", False, False),
        ("https://rest.example.org:6820", "rest.example.org", False, True),
    ],
)
def test_listen(text, host, loopback, tls):
    assert parse_listen(text) == {"host": host, "port": 6820, "loopback": loopback, "tls": tls}


@pytest.mark.parametrize(
    "text",
    [
        *("", "host", "h:80", "h:70000", "::1:6820", "300.0.0.1:6820", "unix:/s"),
        *("a:6820\nb:6820", "-uroot:6820", "[abc]:6820"),
    ],
)
def test_bad_listen(text):
    with pytest.raises(InputError, match=r"slurmrestd_listen is .* Write one address"):
        parse_listen(text)


@given(st.text("htps:/[]a-.0128\n ", max_size=20))
def test_listen_is_refused_or_reads_back(text):
    try:
        found = parse_listen(f"{text}6820")
    except InputError:
        return
    assert parse_listen(f"{'https://' * found['tls']}{found['host']}:{found['port']}") == found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"options": ["-u root"]}, "account of its own"),
        ({"options": ["0.0.0.0:6821"]}, "listens where"),
        ({"options": ["-v\nUser=root"]}, "line breaks"),
        ({"environment": {"A": "%h"}}, "line breaks"),
        ({"environment": {"A B": "c"}}, "variable's name"),
        ({"environment": {"SLURMRESTD_LISTEN": ":6820"}}, "the role decides"),
        ({"enabled": "maybe"}, "true or false"),
        ({"group": "slurm_database"}, "needs slurm.conf"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        parse(**options)


def test_it_is_off_unless_asked_for():
    assert ROLE.parse({}, "h", {}) is None
    assert parse(enabled="false") is None


@pytest.mark.parametrize(
    ("storage", "version", "only"),
    [
        ("accounting_storage/slurmdbd", "22.05.8", None),
        ("accounting_storage/none", "22.05.8", "openapi/v0.0.38"),
        ("", "24.11.5", "openapi/slurmctld"),
    ],
)
def test_without_slurmdbd_its_plugins_are_left_out(storage, version, only):
    assert plugins({"accountingstoragetype": storage}, version) == only


def test_the_unit():
    lines = unit(parse(options=["-t 8"], environment={"TZ": "UTC"}), "/bin/restd").splitlines()
    assert "ExecStart=/bin/restd -a rest_auth/jwt -t 8 127.0.0.1:6820" in lines
    assert {"User=slurmrestd", 'Environment="TZ=UTC"'} <= set(lines)


@pytest.mark.parametrize(("listen", "warns"), [(6820, 0), (":6820", 1), ("https://:6820", 0)])
def test_tokens_in_the_clear_are_warned_of(listen, warns):
    assert len(ROLE.compare({"h": {"slurmrestd": {"wanted": parse(listen=listen)}}}, {})) == warns


def test_tls_needs_a_slurm_that_has_it():
    found = {"slurmrestd": {"wanted": parse(listen="https://:6820")}}
    ROLE.check({**found, "slurm": {"version": "26.05.3"}})
    with pytest.raises(InputError, match=r"24\.11\.5 has no TLS"):
        ROLE.check({**found, "slurm": {"version": "24.11.5"}})
