from ansible_collections.motley.cluster.plugins.module_utils.slurm_host import pam
from hypothesis import given
from hypothesis import strategies as st

INCLUDED = {
    "common-account": "account required pam_unix.so\n",
    "common-session": "session [default=1] pam_permit.so\nsession optional\tpam_systemd.so \n",
    "password-auth": "account sufficient pam_localuser.so\n-session optional pam_systemd.so\n",
}
LINES = [
    *("@include common-account", "@include common-session", "", "# pam_slurm_adopt.so"),
    *(f"{kind}  include  password-auth" for kind in ("auth", "account", "session")),
    "session optional pam_systemd.so",
]


def adopt(*lines):
    return pam.adopt("".join(f"{line}\n" for line in lines), INCLUDED.get, ["deploy"], ["wheel"])


def active(text):
    return [" ".join(w) for line in text.splitlines() if (w := line.partition("#")[0].split())]


def test_debian_gets_a_session_without_systemd_and_keeps_its_jumps():
    files = adopt("@include common-account", "@include common-session")
    assert active(files["sshd"]) == [
        "account substack common-account",
        "@include motley-common-session",
        "account sufficient pam_succeed_if.so quiet user = root",
        "account sufficient pam_succeed_if.so quiet user = deploy",
        "account sufficient pam_succeed_if.so quiet user ingroup wheel",
        "account required pam_slurm_adopt.so",
    ]
    assert active(files["motley-common-session"])[1:] == ["session optional pam_permit.so"]


def test_rhels_local_users_do_not_skip_it():
    assert active(adopt(*LINES[4:7])["sshd"])[:3] == [
        "auth include password-auth",
        "account substack password-auth",
        "session include motley-password-auth",
    ]


def test_a_stack_that_the_site_set_up_stays():
    line = "-account required pam_slurm_adopt.so action_unknown=deny"
    assert adopt(line) == {"sshd": f"{line}\n"}


@given(st.lists(st.sampled_from(LINES), min_size=1))
def test_it_is_done_once_and_can_be_undone(lines):
    files = adopt(*lines)
    assert adopt(*files["sshd"].splitlines()) == files
    assert pam.restore(files["sshd"]).splitlines() == lines
    assert not any("pam_systemd" in line for text in files.values() for line in active(text))
