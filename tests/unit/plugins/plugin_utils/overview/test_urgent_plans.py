"""What `plan` makes of live packages, revoked releases and holds."""

import pytest
from ansible_collections.motley.cluster.plugins.plugin_utils import holds, revocation
from ansible_collections.motley.cluster.plugins.plugin_utils.overview import page, summary

from tests.unit.plugins.plugin_utils.overview.scenes import cluster, data, node, nodes, settings

RELEASES = {
    **settings()["motley_releases"],
    "fix": {"packages": {"sudo": "2"}},
    "wider": {"previous": "fix", "packages": {"munge": "2"}},
    "driver": {"previous": "fix", "nvidia": {"driver": "580.173.02"}},
    "alias": {"previous": "fix"},
}


def plan(to, revoked=None, ledger=None, **given):
    """With ten replicas, neither H100 node can be drained."""
    notes = revocation.new_notes(cluster(), revoked, RELEASES, "ada")
    ledger = {"nodes": nodes(), "notes": notes, **(ledger or {})}
    given = {"motley_live_packages": "sudo", "limit": ["h1", "h2"], "l64": 10, **given}
    return data(ledger, motley_releases=RELEASES, motley_release=to, **given)


def test_a_live_change_needs_no_drain_and_takes_no_capacity():
    found = plan("fix")
    assert found["upgrade"]["blocked"] == []
    assert found["upgrade"]["waves"] == [
        {"hosts": ["h1"], "canary": True, "live": True},
        {"hosts": ["h2"], "canary": False, "live": True},
    ]
    assert [point["slots"] for point in found["capacity"]["L64"]["waves"]] == [16, 16]
    assert "Wave 2: h2, live and with no drain" in summary.lines(found)
    assert "live, no drain" in page.render(found)


@pytest.mark.parametrize("to", ["wider", "driver", None])
def test_any_other_change_needs_a_drain(to):
    assert plan(to)["upgrade"]["blocked"][0]["hosts"] == ["h1", "h2"]


@pytest.mark.parametrize(
    ("to", "why"), [("FIX", "fix was revoked by ada"), ("alias", "alias pins the same as fix")]
)
def test_a_revoked_target_is_refused(to, why):
    found = plan(to, revoked="fix")
    assert f"would be refused. The release {why}" in summary.lines(found)[0]
    assert found["upgrade"]["waves"] == []


def test_leaving_a_revoked_release_is_not_refused():
    found = plan("fix", revoked="autumn")
    assert (found["upgrade"]["refused"], len(found["upgrade"]["waves"])) == (None, 2)
    assert "Still on the revoked release autumn: a[1-2],cpu[1-2],h[1-2]." in found["notes"]


def test_without_slurm_the_ledger_says_which_nodes_are_out():
    step = {"goal": "live", "state": "changing", "dirty": True, "before": {}}
    changing = node("h1", step={**step, "target": {"name": "fix", "stack": {}}})
    held = {**node("h2"), "hold": holds.make(holds.REPAIR, "fan", "ada", 0)}
    found = plan("fix", ledger={"nodes": nodes(h1=changing, h2=held)})
    assert found["upgrade"]["left_out"][0]["reason"].startswith("held (repair: fan)")
    assert found["capacity"]["L64"]["now"]["slots"] == 8
