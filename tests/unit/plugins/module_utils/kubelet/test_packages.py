import pytest
from ansible_collections.motley.cluster.plugins.module_utils.kubelet import packages

from tests.support.host import fake_host


@pytest.fixture
def add(monkeypatch, tmp_path):
    """Add a version's source, and return the URL of each source that the node then has."""
    fake_host(monkeypatch, tmp_path)
    sources = {}

    def ensure(listed, site, check_mode):
        chosen = packages.mirrors(site)
        for each in listed:
            if chosen[each.name] is None:
                del sources[each.name]
            else:
                sources[each.name] = packages.repositories._mirrored(each, chosen[each.name]).url
        return {}

    def add(version, mirror=None):
        packages.add_source(version, {"mirrors": {"kubernetes": mirror}}, False)
        return sorted(sources.values())

    monkeypatch.setattr(packages.repositories, "ensure", ensure)
    monkeypatch.setattr(packages.manager, "is_dnf", lambda: False)
    return add


def test_the_way_back_stays_open(add):
    add("1.30.1")
    add("1.33.4")
    assert add("1.34.3") == [f"https://pkgs.k8s.io/core:/stable:/v1.{n}/deb" for n in (33, 34)]


def test_a_mirror_replaces_every_minor_versions_source(add):
    add("1.33.4")
    assert add("1.34.3", "https://m/k8s{path}") == [
        f"https://m/k8s/core:/stable:/v1.{n}/deb" for n in (33, 34)
    ]
    assert add("1.34.3", "https://m/all") == add("1.33.4", "https://m/all") == ["https://m/all"]
    assert add("1.34.3", False) == []
