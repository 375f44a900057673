"""Rollouts of diskless nodes."""

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils.diskless import catalog, standing

from tests.support.diskless_simulation import IMAGES, DisklessSimulation
from tests.support.simulation import KilledError

HOSTS = ["a1", "a2", "a3", "b1", "b2"]


@pytest.fixture
def farm(tmp_path, monkeypatch):
    return DisklessSimulation(HOSTS, tmp_path, monkeypatch)


def assigned(farm):
    return catalog.assignments(farm._cluster([]), dict.fromkeys(farm.nodes, "new"))


def test_the_digest_is_the_release_and_canaries_go_first(farm):
    assert set(assigned(farm).values()) == {IMAGES["old"]}
    farm.start_job("a3", 600)

    assert farm.play(max_unavailable=2)["status"] == "done"

    assert set(farm.versions().values()) == {"2"}
    assert {host[0] for host in farm.hosts_that("changed")[:2]} == {"a", "b"}
    assert farm.most_out <= 2
    assert set(assigned(farm).values()) == {IMAGES["new"]}
    assert catalog.needed(farm._cluster([])) == {IMAGES["old"], IMAGES["new"]}


def test_a_release_with_the_same_image_reboots_no_node_into_another(farm):
    assert farm.play(to="renamed")["status"] == "done"

    assert {entry[2] for entry in farm.log if entry[0] == "changed"} <= {"1"}
    assert len(farm.hosts_that("changed")) <= 2  # The canaries, which prove it.


@pytest.mark.parametrize("fault", ["unbootable", "unreachable_on"])
def test_a_bad_image_is_rolled_back_at_the_canary(farm, fault):
    getattr(farm, fault).add("2")

    summary = farm.play(max_unavailable=1)

    assert summary["status"] == "stopped"
    changes = [entry[1:] for entry in farm.log if entry[0] == "changed"]
    assert changes == [(changes[0][0], "2"), (changes[0][0], "1")]
    assert farm.out_of_service() == []
    assert set(assigned(farm).values()) == {IMAGES["old"]}


def test_a_canary_that_cannot_be_reset_stays_held_and_assigned_to_its_old_image(farm):
    farm.unbootable, farm.has_bmc = {"2"}, False

    assert farm.play(max_unavailable=1)["status"] == "stopped"

    (canary,) = farm.hosts_that("changed")
    assert farm.out_of_service() == [canary]
    assert standing.abandoned(farm._cluster([])) == {canary: IMAGES["old"]}


def test_wherever_a_run_is_killed_the_way_back_is_known_and_kept(tmp_path, monkeypatch):
    stranded = 0
    for steps in range(0, 30, 2):
        (tmp_path / str(steps)).mkdir()
        farm = DisklessSimulation(HOSTS[:2], tmp_path / str(steps), monkeypatch)
        farm.unbootable = {"2"}
        try:
            farm.play(max_unavailable=1, kill_after=steps)
        except KilledError:
            cluster = farm._cluster([])
            dead = {host for host, node in farm.nodes.items() if not node.reachable}
            stranded += bool(dead)
            assert dead <= set(standing.abandoned(cluster))
            assert set(assigned(farm).values()) == {IMAGES["old"]}
            assert IMAGES["old"] in catalog.needed(cluster)
    assert stranded


@pytest.mark.parametrize(
    "note", [catalog.build_note("new"), catalog.definition_note("new"), f"image:{IMAGES['new']}"]
)
def test_a_release_that_is_not_built_as_it_is_now_defined_drains_nothing(farm, note):
    del farm.notes[note]

    with pytest.raises(InputError, match=r"a\[1-3\].*Run the playbook 'image'"):
        farm.play()

    assert farm.log == []
