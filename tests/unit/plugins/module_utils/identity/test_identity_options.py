import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.module_utils.identity import options, sssd, sudo
from hypothesis import given
from hypothesis import strategies as st

LDAP = {"ldap_uri": "ldaps://a", "ldap_base": "dc=x"}
BOUND = {**LDAP, "ldap_bind_dn": "cn=r,dc=x", "ldap_password": "p"}
AD = {"ad_domain": "Corp.Example", "probe_user": "ada"}


def parse(**variables):
    return options.parse(variables, False)


def test_it_is_off_until_asked_for():
    assert parse() is None
    assert parse(enabled="auto") is None
    assert parse(users={}, admins=[], admin_group="x", ad_id_mapping=True) is None
    assert parse(enabled="no", users={"a": 2000}) is None
    assert parse(enabled=True)["groups"] == {"hpc-admin": 61000}


@pytest.mark.parametrize(
    "users", [{"a": 2000}, {"a": {"uid": "2000"}}, [{"name": "a", "uid": 2e3}]]
)
def test_spellings_of_a_user(users):
    wanted = parse(users=users)
    assert (wanted["users"]["a"]["uid"], wanted["groups"]["a"]) == (2000, 2000)


def test_a_shared_group_makes_no_private_one():
    users = {"a": {"uid": 2000, "group": "lab"}, "b": {"uid": 2001, "gid": 500, "groups": "adm"}}
    wanted = parse(users=users, groups={"lab": 500}, admins="a")
    assert wanted["groups"] == {"lab": 500, "hpc-admin": 61000}
    assert wanted["members"] == {"adm": ["b"], "hpc-admin": ["a"]}


def test_with_a_directory_the_administrators_may_be_its_group():
    wanted = parse(**AD, admin_group="hpc admins")
    assert wanted["groups"] == {}
    assert sudo.text(wanted).endswith("\n%hpc\\ admins ALL=(ALL:ALL) ALL\n")


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"users": {"a": 0}}, "identity_users.a.uid"),
        ({"users": {"a": 65534}}, "reserved"),
        ({"users": {"a": None}}, "identity_users.a.uid"),
        ({"users": {"-a": 2000}}, "a name"),
        ({"users": {"a": 2000, "b": 2000}}, "uid 2000 to both a and b"),
        ({"users": {"a": 2000}, "groups": {"g": 2000}}, "gid 2000 to both"),
        ({"users": {"a": {"uid": 2000, "shel": "/bin/sh"}}}, "Did you mean 'shell'"),
        ({"users": {"a": {"uid": 2000, "comment": "a:b"}}}, "colon"),
        ({"users": {"a": {"uid": 2000, "group": "g"}}}, "identity_groups"),
        ({"admins": "a", "sudo_rules": "ALL=ALL\nb ALL=ALL"}, "one line"),
        ({"admins": "a", "sudo_rules": "%wheel ALL=ALL"}, "without its first word"),
        ({"ldap_uri": "ldaps://a"}, "identity_ldap_base"),
        ({**LDAP, "ldap_uri": "a.example"}, "ldaps://HOST"),
        ({**LDAP, "ldap_uri": "ldap://a:70000"}, "65535"),
        ({**LDAP, "ldap_bind_dn": "cn=r"}, "without identity_ldap_password"),
        ({**LDAP, "sssd_settings": {"ldap_search_base": None}}, "removes ldap_search_base"),
        ({**LDAP, **AD}, "Keep one kind"),
        ({"ad_domain": "corp"}, "identity_probe_user"),
        ({**LDAP, "sssd_settings": {"ldap_id_mapping": True}}, "identity_probe_user"),
    ],
)
def test_a_bad_value_is_refused(variables, said):
    with pytest.raises(InputError, match=said):
        parse(**variables)


@pytest.mark.parametrize(
    "variables",
    [
        *({**BOUND, "ldap_password": p} for p in ("s3cret\nx", " s3cret", "s3cret ", ["s3cret"])),
        {**LDAP, "ldap_uri": "ldap://me:s3cret@a"},
        {**LDAP, "sssd_settings": {"ldap_default_authtok": "s3cret"}},
        {"users": {"a": {"uid": 2000, "ssh_keys": "BEGIN OPENSSH PRIVATE KEY s3cret"}}},
    ],
)
def test_a_refused_secret_is_not_shown(variables):
    with pytest.raises(InputError) as caught:
        parse(**variables)
    assert "s3cret" not in str(caught.value)


@given(st.text("a \"'#;\\$%=é", min_size=1).filter(lambda text: text == text.strip()))
def test_a_password_reaches_sssd_as_it_is_and_no_survey(text):
    password = f"{text}s3cret{text}"
    wanted = parse(**{**BOUND, "ldap_password": password})
    assert "s3cret" not in repr(wanted)
    conf = sssd.render(wanted["directory"], {"password": options.secret(f"{password}\r\n", "x")})
    assert conf.splitlines()[-1] == f"ldap_default_authtok = {password}"


@given(
    st.sampled_from([{}, BOUND, AD]),
    st.sampled_from(options.OPTIONS),
    st.text() | st.lists(st.text()) | st.integers() | st.dictionaries(st.text(), st.text()),
)
def test_any_value_is_refused_or_stays_on_its_line(base, name, value):
    try:
        wanted = parse(**{**base, name: value})
    except InputError:
        return
    assert "\\n" not in repr(wanted).replace("\\\\", "")
