import socket

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.identity import (
    accounts,
    homes,
    ldap,
    login,
    numbers,
    options,
)
from ansible_collections.motley.cluster.plugins.module_utils.identity.role import ROLE
from hypothesis import given
from hypothesis import strategies as st

from tests.support.host import fake_host


def wanted(**variables):
    return options.parse(variables, True)


@pytest.fixture
def programs(monkeypatch, tmp_path):
    (tmp_path / "passwd").write_text("+::::::\nada:x:2000:2000:Ada:/home/ada:/bin/sh\n")
    (tmp_path / "group").write_text("ada:x:2000:\nhpc-admin:x:61000:\n")
    monkeypatch.setattr(numbers, "ETC", tmp_path)
    programs = fake_host(monkeypatch, tmp_path)
    programs.answers["getent"] = (2, "")
    return programs


@pytest.mark.parametrize(
    ("users", "said"),
    [
        ({"ada": 2001}, "user ada has uid 2001 in the inventory and 2000 here"),
        ({"bob": 2000}, "uid 2000 is bob's in the inventory and ada's here"),
        ({"ada": {"uid": 2000, "gid": 7}}, "user ada has gid 7 in the inventory and 2000 here"),
    ],
)
def test_a_mismatch_is_found_and_can_be_accepted(programs, users, said):
    assert said in accounts.conflicts(wanted(users=users))
    accepted = wanted(users=users, ignore="ada")
    assert accounts.conflicts(accepted) == []
    assert not any(command[0].endswith("mod") for command in accounts.creations(accepted))


def test_a_number_that_another_name_service_gave_out_is_taken(programs):
    programs.answers["getent -- passwd"] = "nis-user:*:2500:2500::/:/bin/sh\n"
    assert accounts.conflicts(wanted(users={"bob": 2500})) == [
        "uid 2500 is bob's in the inventory and nis-user's here"
    ]


def test_only_what_is_missing_is_made(programs):
    users = {"ada": {"uid": 2000, "shell": "/bin/zsh", "comment": "Ada"}, "slurm": 64030}
    group, shell, user = accounts.creations(wanted(users=users))
    assert group == ["groupadd", "--gid", "64030", "slurm"]
    assert shell == ["usermod", "--shell", "/bin/zsh", "ada"]
    assert {"--system", "/usr/sbin/nologin"} <= set(user)


def survey(wishes, slurm=64030, **users):
    found = {"wanted": wishes, "conflicts": [], "slurm_user": ["slurm", slurm]}
    return {"identity": {**found, "personal": {"passwd": users, "group": {}}}}


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (survey(wanted(), ada=1001), "user ada has uid 1000 on a but 1001 on b"),
        (survey(wanted(), bob=1000), "uid 1000 belongs to ada on a but bob on b"),
        (survey(wanted(users={"ada": 1002})), "user ada has uid 1000 on a but 1002 on b"),
        (survey(wanted(), slurm=990), "Slurm's user slurm has uid 64030 on a but 990 on b"),
    ],
)
def test_hosts_are_held_against_each_other(other, said):
    with pytest.raises(MotleyError, match=f"{said}.*renumbers nothing"):
        ROLE.compare({"a": survey(wanted(), ada=1000), "b": other}, {})
    accepting = survey(wanted(ignore=["ada", "slurm"]), ada=1000)
    assert ROLE.compare({"a": accepting, "b": other}, {}) == []


def test_while_it_is_off_it_only_warns_and_only_of_slurms_user():
    assert ROLE.compare({"a": survey(None, ada=1), "b": survey(None, None, ada=2)}, {}) == []
    assert (
        "uid 64030 on a but 990" in ROLE.compare({"a": survey(None), "b": survey(None, 990)}, {})[0]
    )
    assert (
        "may not get uid 990"
        in ROLE.compare({"a": survey(None, 990), "b": survey(None, None)}, {})[0]
    )


@given(st.lists(st.text("ab #")), st.lists(st.text("k\\1 ", min_size=1), min_size=1))
def test_keys_come_once_and_go_without_the_users_own(lines, keys):
    own = "".join(f"{line}\n" for line in lines)
    text = homes.with_keys(own, keys)
    assert text.splitlines()[len(lines) + 1 : -1] == keys
    assert homes.with_keys(text, keys) == text
    assert homes.with_keys(text, []) == own


def test_a_deleted_last_line_costs_none_of_the_users_keys():
    text = "".join(homes.with_keys("", ["old"]).splitlines(keepends=True)[:-1]) + "own\n"
    once = homes.with_keys(text, ["new"])
    assert homes.with_keys(once, ["new"]) == once
    assert homes.with_keys(once, []) == text


def test_emptied_lists_warn_of_what_they_leave(programs):
    accounts.note(members={"hpc-admin": ["ada"]}, keyed=["bob"])
    found = {"wanted": None, **ROLE.look(None, {})}
    (said,) = ROLE.compare({"a": {"identity": found}}, {})
    assert said.startswith("a: ")
    assert "gave to ada, bob stay" in said


@pytest.mark.parametrize(
    ("current", "commands"),
    [
        ("sssd with-mkhomedir", []),
        ("custom/site", []),
        ("sssd with-sudo", ["enable-feature with-mkhomedir"]),
        ("minimal with-faillock", ["select sssd with-faillock with-mkhomedir --force"]),
    ],
)
def test_authselect_keeps_what_the_site_chose(programs, current, commands):
    programs.answers["authselect current"] = current
    assert [" ".join(words[1:]) for words in login._authselect(True)] == commands


@given(st.lists(st.tuples(st.integers(0, 255), st.binary() | st.just(b"x" * 300))))
def test_ber_is_read_as_it_was_written(items):
    assert ldap.decode(b"".join(ldap.encode(*item) for item in items)) == items


@given(st.binary() | st.binary().map(lambda body: ldap.encode(0x30, body)))
def test_an_answer_that_is_not_ldap_is_an_error_and_no_crash(answer):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(answer)
        theirs.shutdown(socket.SHUT_WR)
        with pytest.raises(ValueError):  # noqa: PT011
            ldap.Connection(ours).bind("cn=a", "b")
