from pathlib import Path

import pytest
from ansible_collections.motley.cluster.plugins.module_utils import storage
from ansible_collections.motley.cluster.plugins.module_utils.distribution import Distribution
from ansible_collections.motley.cluster.plugins.module_utils.errors import MotleyError
from ansible_collections.motley.cluster.plugins.module_utils.node_image import bootstrap, scrub
from ansible_collections.motley.cluster.plugins.module_utils.node_image.tree import Tree

from tests.support.host import fake_host

DEBIAN = Distribution("debian", "12", "bookworm", "x86_64")
LOGIN = "https://me:s3cret@mirror.example"


class Builder:
    def __init__(self, monkeypatch, root):
        self.etc, self.tree = root / "etc", Tree(root / "work/root")
        monkeypatch.setattr(bootstrap, "ETC", self.etc)
        self.programs = fake_host(monkeypatch, root)
        dump = f'Acquire::http::Proxy "{LOGIN}";\nDPkg::Post-Invoke:: "needrestart";\n'
        self.programs.answers.update({"unshare": "", "apt-config dump": dump})

    def make(self, system, files, sources=None):
        for name, text in files.items():
            storage.write(self.etc / name, text)
        bootstrap.make(self.tree, system, sources, {})
        return self.programs.calls[-1]

    def text(self, directory=None):
        files = (directory or self.tree.root).rglob("*")
        return "".join(path.read_text() for path in files if path.is_file())

    def finish(self):
        self.tree.take_back()
        scrub.scrub(self.tree)
        return self.text()


@pytest.fixture
def builder(monkeypatch, tmp_path):
    return Builder(monkeypatch, tmp_path)


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("deb [trusted=yes] file:/srv/a%20b ./", ["/srv/a b"]),
        ("deb [signed-by=/k/a.gpg,/k/b.gpg] http://m/ x main", ["/k/a.gpg", "/k/b.gpg"]),
        ("URIs: mirror+file:///etc/apt/m.list\nSigned-By: /k/a", ["/etc/apt/m.list", "/k/a"]),
        ("baseurl=file:///srv/el/$releasever/os\nsslclientkey = /k/c", ["/k/c", "/srv/el"]),
        ("gpgkey=file:///etc/pki/rpm-gpg/KEY-$releasever", ["/etc/pki/rpm-gpg"]),
        ("# deb file:/media/cdrom ./\nbaseurl=file:///$all", []),
        ("Signed-By:\n -----BEGIN PGP PUBLIC KEY BLOCK-----\n /abc", []),
    ],
)
def test_what_sources_name_on_the_builder(text, paths):
    assert bootstrap.local_paths(text) == list(map(Path, paths))


def test_apt_gets_the_builders_logins_for_the_build_alone(builder):
    command = builder.make(
        DEBIAN,
        {
            "apt/sources.list": f"deb {LOGIN}/debian bookworm main\n",
            "apt/sources.list.d/empty.list": "# nothing\n",
            "apt/auth.conf.d/site.conf": "machine m login me password s3cret\n",
            "apt/preferences.d/motley-slurm": "the builder's own pin",
        },
    )
    assert command.startswith("unshare --mount --propagation=private --pid")
    assert ("s3cret" in command, "empty.list" in command) == (False, False)
    lent = builder.text()
    assert (lent.count("s3cret"), "needrestart" in lent, "own pin" in lent) == (2, False, False)
    assert builder.finish() == ""


def test_the_sites_sources_replace_the_builders(builder):
    builder.make(DEBIAN, {"apt/sources.list": "deb http://own/ a b"}, "Types: deb\nURIs: http://x")
    assert [path.name for path in builder.tree.root.parent.glob("sources/*")] == ["site.sources"]


def test_a_builder_that_may_not_mount_copies_a_local_repository(monkeypatch, tmp_path):
    repository, tree = tmp_path / "srv/repository", Tree(tmp_path / "root")
    storage.write(repository / "pool/a.deb", "a")
    tree.can_mount = False
    tree.lend_directory(repository)
    assert tree.run(["cat", str(tree.at(repository / "pool/a.deb"))], {}).out == "a"
    tree.take_back()
    assert (tree.find("*"), (repository / "pool/a.deb").exists()) == ([], True)


def test_a_failure_shows_apts_complaint_without_the_login(builder):
    builder.programs.answers["unshare"] = lambda argv: (
        (25, f"E: Failed to fetch {LOGIN}/x 401\n" + "I: cleaning\n" * 9) if "sh" in argv else ""
    )
    with pytest.raises(MotleyError, match="mmdebstrap failed: E: Failed to fetch https://mirror"):
        builder.make(DEBIAN, {"apt/sources.list": "deb http://m/ a b"})


@pytest.mark.parametrize(("version", "python"), [("8", "python39"), ("9", "python3")])
def test_dnf_fills_a_root_from_the_builders_repositories(builder, version, python):
    command = builder.make(
        Distribution("rhel", version, "", "x86_64"),
        {
            "yum.repos.d/site.repo": f"[base]\nbaseurl={LOGIN}/$contentdir\n",
            "dnf/vars/contentdir": "pub/rocky",
            "dnf/dnf.conf": "[main]\nexclude=kernel*\nproxy_password=s3cret\n",
        },
    )
    assert f"--installroot={builder.tree.root} --releasever={version}" in command
    assert (command.split()[-1], "s3cret" in command) == (python, False)
    lent = builder.text()
    assert (lent.count("s3cret"), "pub/rocky" in lent, "exclude" in lent) == (2, True, False)
    assert builder.finish() == ""
