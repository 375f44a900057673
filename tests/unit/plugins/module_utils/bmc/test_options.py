import pytest
from ansible_collections.motley.cluster.plugins.module_utils.bmc import options
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from hypothesis import given
from hypothesis import strategies as st

SECRET = "marked-secret"
GOOD = {"address": "bmc1", "user": "root", "password": SECRET}


@pytest.mark.parametrize(
    ("more", "address", "system"),
    [
        ({"address": " BMC1.Example.org.\r\n"}, "https://bmc1.example.org:443", None),
        ({"address": "10.0.0.5:8443"}, "https://10.0.0.5:8443", None),
        ({"address": "FD00:0::5"}, "https://[fd00::5]:443", None),
        ({"address": "fe80::5%eth1", "protocol": "IPMI"}, "ipmi://[fe80::5%eth1]:623", None),
        ({"address": "ipmi://[fd00::5]:6230"}, "ipmi://[fd00::5]:6230", None),
        ({"address": "HTTP://bmc1/redfish/v1/"}, "http://bmc1:80", None),
        ({"address": "https://bmc1/redfish/v1/Systems/Node1"}, "https://bmc1:443", "Node1"),
        ({"system": 1, "protocol": "", "timeout": ""}, "https://bmc1:443", "1"),
        ({"system": "/redfish/v1/Systems/Self/"}, "https://bmc1:443", "Self"),
    ],
)
def test_spellings(more, address, system):
    access = options.parse({**GOOD, **more})
    assert (access.address, access.system) == (address, system)
    assert options.parse(access.as_dict()) == access
    assert SECRET not in f"{access} {access!r}"


@pytest.mark.parametrize(
    "text", ["sha256 Fingerprint=" + ":".join(["AB"] * 32), "SHA256:" + "ab" * 32]
)
def test_fingerprints(text):
    assert options.parse({**GOOD, "fingerprint": text}).fingerprint == "ab" * 32


def test_a_password_loses_only_its_line_end():
    assert options.parse({**GOOD, "password": " a b \r\n"}).password == " a b "


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"password": None}, "bmc_password is not set"),
        ({"password": 1234}, "Put it in quotes"),
        ({"password": f"{SECRET}\nmore"}, "control character"),
        ({"password": SECRET * 2, "protocol": "ipmi"}, "longer than IPMI's 20 bytes"),
        ({"address": f"https://root:{SECRET}@bmc1"}, "holds credentials"),
        ({"address": "10.0.0.256"}, "bmc_address is '10.0.0.256'"),
        ({"address": "10.0.0.5/24"}, "Write a name or an address"),
        ({"address": "bmc1:70000"}, "Write a name or an address"),
        ({"address": "-oops"}, "Write a name or an address"),
        ({"address": "https://bmc1", "protocol": "ipmi"}, "Change one of them"),
        ({"address": "bmc1/redfish/v1/Systems/1", "system": "2"}, "Keep one"),
        ({"address": "http://bmc1", "fingerprint": "ab" * 32}, "has no certificate"),
        ({"protocol": "redfsh"}, "Did you mean 'redfish'"),
        ({"protocol": "ipmi", "system": "1"}, "an IPMI address has one system"),
        ({"fingerprint": "ab" * 20}, "SHA-256"),
        ({"ca": SECRET}, "bmc_ca_file holds no certificate"),
        ({"cipher_suite": 0}, "1 or more"),
        ({"timeout": 60}, "has no unit"),
    ],
)
def test_refusals(more, message):
    with pytest.raises(InputError) as caught:
        options.parse({**GOOD, **more})
    assert message in str(caught.value)
    assert SECRET not in str(caught.value)


@given(st.text("ab01.:[]/%-_ ", max_size=12) | st.ip_addresses().map(str))
def test_an_address_is_refused_or_reads_back_the_same(text):
    try:
        access = options.parse({**GOOD, "address": text})
    except InputError:
        return
    assert options.parse(access.as_dict()) == access
