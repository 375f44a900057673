import pytest
from ansible_collections.motley.cluster.plugins.module_utils.distribution import Distribution
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils.cluster import Cluster
from ansible_collections.motley.cluster.plugins.plugin_utils.diskless import orders
from ansible_collections.motley.cluster.plugins.plugin_utils.layout import parse_layout

DEBIAN = Distribution("debian", "12", "bookworm", "x86_64")
NODES = ["n1", "n2", "n3"]
GROUPS = {"slurm_controller": ["ctl"], "slurm_compute": NODES, "diskless": NODES}
GROUPS["boot_server"] = ["boot"]
A, B = (f"sha256:{digit * 64}" for digit in "ab")


class Site:
    def __init__(self, notes=None, own=None, nodes=None, **common):
        self.variables = {h: {**common, **(own or {}).get(h, {})} for h in ["ctl", *NODES]}
        ledger = {"nodes": nodes or {}, "lock": {}, "notes": notes or {}}
        self.cluster = Cluster(parse_layout(GROUPS, None), self.variables, {}, ledger)

    def take(self, tools=None):
        def variables(host):
            return self.variables[host].get

        return orders.take(self.cluster, variables, GROUPS, DEBIAN, tools or {})

    def hosts(self):
        return [order.hosts for order in self.take().images]


def image(inputs="", built=0, **more):
    return {"manifest": {"inputs": inputs, "built": built, "stack": {}, **more}, "age": 0}


def test_equal_hosts_share_an_image_and_the_technicians_comes_last():
    site = Site(own={"n2": {"node_image_packages": "vim"}})
    assert site.hosts() == [{"baseline": ["n1", "n3"]}, {"baseline": ["n2"]}, {"": NODES}]
    assert Site(node_image_technician="no").hosts() == [{"baseline": NODES}]


def test_a_release_changes_the_compute_image_alone_and_the_agent_both():
    known = {"a": {}, "b": {"image": {"packages": ["hello"]}}}
    plain, a, b = (Site(motley_releases=known, motley_release=n).take() for n in (None, "A", "b"))
    inputs = [[order.inputs for order in each.images] for each in (plain, a, b)]
    assert inputs[0] == inputs[1]
    assert [one == other for one, other in zip(inputs[1], inputs[2])] == [False, True]
    assert not {order.inputs for order in Site().take({"agent": "2"}).images} & set(inputs[0])
    assert (list(plain.definitions), list(a.definitions)) == ([], ["a"])


def test_a_pool_may_pin_an_image():
    known = {"a": {"pools": {"old": {"image": {"digest": A}}}}}
    site = Site(own={"n1": {"motley_pool": "old"}}, motley_releases=known, motley_release="a")
    pinned, made, _ = site.take().images
    assert (pinned.digest, pinned.recipe, pinned.hosts) == (A, None, {"a": ["n1"]})
    assert (made.digest, made.hosts) == (None, {"a": ["n2", "n3"]})


def test_a_retired_node_gets_none():
    assert Site(nodes={"n1": {"hold": {"why": "retired"}}}).hosts()[0] == {"baseline": NODES[1:]}


def test_every_hosts_mistake_is_named_at_once():
    own = {"n1": {"node_image_packages": "a b="}, "n3": {"motley_release": "nope"}}
    with pytest.raises(
        InputError, match=r"n1: node_image_packages .* n3: motley_release is 'nope'"
    ):
        Site(own=own).take()
    with pytest.raises(InputError, match="names 'gpu', which is no host's motley_pool"):
        Site(motley_releases={"a": {"pools": {"gpu": {}}}}, motley_release="a").take()


@pytest.mark.parametrize(("noted", "chosen"), [({}, B), ({"images:a": {A: ["n1"]}}, A)])
def test_of_two_builds_the_recorded_one_is_taken_and_else_the_newer(noted, chosen):
    order = orders.Order({}, "x", hosts={"a": ["n1"]})
    assert orders.built(order, noted, {A: image("x", 1), B: image("x", 2)}) == chosen
    assert orders.built(order, noted, {A: image("y")}) is None


def test_notes_keep_other_releases_and_drop_hosts_that_have_left():
    had = {"images:a": {A: ["gone", "n1", "n2"]}, "images:old": {A: ["n1"]}, "images:": {A: NODES}}
    due = orders.Orders([orders.Order({}, "x", B, {"a": ["n2"]})], {"a": ["123"]})
    stored = {B: image("x")}
    notes = orders.notes_for(Site(had).cluster, due, stored)
    assert notes == {
        "defined:a": ["123"],
        f"image:{B}": stored[B]["manifest"],
        "images:a": {A: ["n1"], B: ["n2"]},
        "images:": None,
    }
    after = {name: note for name, note in {**had, **notes}.items() if note}
    assert orders.notes_for(Site(after).cluster, due, stored) == {}


@pytest.mark.parametrize(("version", "warned"), [("22.05.8-4", False), ("24.11.5-4", True)])
def test_a_slurm_that_the_controller_cannot_serve_is_said(version, warned):
    cluster = Site(nodes={"ctl": {"record": {"slurm": "23.02.7"}}}).cluster
    due = orders.Orders([orders.Order({}, "x", A)], {})
    assert bool(orders.slurm_warnings(cluster, due, {A: image(slurm=version)})) == warned
