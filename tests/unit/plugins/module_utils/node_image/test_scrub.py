import pytest
from ansible_collections.motley.cluster.plugins.module_utils import storage
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.node_image import scrub
from ansible_collections.motley.cluster.plugins.module_utils.node_image.tree import Tree

KEY = "-----BEGIN {}PRIVATE KEY-----\nAAAA\n"


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "root")


@pytest.mark.parametrize(
    "path",
    [
        "etc/ssh/ssh_host_ed25519_key",
        "etc/munge/munge.key",
        "etc/hostid",
        "etc/nvme/hostnqn",
        "var/lib/dbus/machine-id",
        "var/lib/systemd/random-seed",
        "var/lib/dkms/mok.key",
        "etc/apt/auth.conf.d/motley-rocm.conf",
        "etc/apt/sources.list.d/0000site.list",
        "etc/yum.repos.d/motley-epel.repo",
        "dev/null",
    ],
)
def test_what_is_one_hosts_or_the_sites_goes(tree, path):
    for each in (path, "etc/machine-id", "var/log/apt/term.log", "etc/ssh/sshd_config"):
        storage.write(tree.at(each), "text")
    scrub.scrub(tree)
    left = {str(p.relative_to(tree.root)): p.read_text() for p in tree.find("**/*") if p.is_file()}
    assert left == {"etc/machine-id": "", "var/log/apt/term.log": "", "etc/ssh/sshd_config": "text"}


def test_a_link_in_the_image_does_not_lead_to_the_builders_files(tree, tmp_path):
    theirs = tmp_path / "builder/munge.key"
    storage.write(theirs, "key")
    for link in ("etc/munge", "var/log", "tmp"):
        storage.make_parents(tree.at(link))
        tree.at(link).symlink_to(theirs.parent)
    scrub.scrub(tree)
    assert theirs.read_text() == "key"


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("etc/shadow", "root:*:1:::\nsshd:!:1:::\n", None),
        ("etc/shadow", "bin:*:1:::\nroot:$y$j9T$salt$hash:1:::\n", "a password's hash"),
        ("root/.ssh/id_ed25519", KEY.format("OPENSSH "), "a private key"),
        ("var/lib/site/tls.pem", KEY.format(""), "a private key"),
        ("etc/ssl/site.pem", "-----BEGIN CERTIFICATE-----\n", None),
        ("etc/pip.conf", "index-url = https://me:s3cret@mirror/simple", "a mirror's login"),
    ],
)
def test_a_secret_that_a_command_left_is_refused(tree, path, text, found):
    storage.write(tree.at(path), text)
    logins = scrub.logins_in('{"url": "https://me:s3cret@mirror/apt"}')
    if found is None:
        assert scrub.refuse_secrets(tree, logins) is None
        return
    with pytest.raises(MotleyError, match=f"/{path} holds {found}") as error:
        scrub.refuse_secrets(tree, logins)
    assert "s3cret" not in str(error.value)
