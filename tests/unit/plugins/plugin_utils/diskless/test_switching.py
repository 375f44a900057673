import pytest
from ansible_collections.motley.cluster.plugins.plugin_utils.diskless.switching import switch

OLD, NEW = "sha256:" + "1" * 64, "sha256:" + "2" * 64


class Hands:
    """Each host has (time, image, state) for its check-ins. The switch begins at 1000."""

    def __init__(self, bmc_error=None, kind="compute", **scripts):
        self.scripts, self.clock, self.log = scripts, 1000, []
        self.bmc_error, self.kind = bmc_error, kind

    def assign(self, images):
        self.log.append(("assigned", dict(images)))

    def check_ins(self, hosts):
        return {
            host: {"image": image, "state": state, "kind": self.kind, "age": self.clock - time}
            for host in hosts
            for time, image, state in self.scripts[host]
            if time <= self.clock
        }

    def cycle(self, host):
        self.log.append(("cycled", host))
        return self.bmc_error

    def now(self):
        return self.clock

    def pause(self, seconds):
        self.clock += seconds


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ([(1002, OLD, "rebooting"), (1090, NEW, "starting"), (1100, NEW, "ready")], None),
        ([(1002, OLD, "rebooting")], "within 300 s; it last said rebooting on 111111111111"),
        ([(1090, NEW, "starting")], "it last said starting on 222222222222"),
        ([(1090, NEW, "fault"), (1200, NEW, "ready")], None),
        ([(1090, NEW, "blank")], "came up without its configuration"),
        ([(999, NEW, "ready")], "did not check in with image 222222222222"),
        ([(1310, NEW, "ready")], "did not check in"),
        ([(1090, None, None)], "did not check in"),
        ([], "did not check in"),
    ],
)
def test_only_a_fresh_word_from_the_new_image_counts(script, error):
    hands = Hands(n1=script, n2=[(1010, NEW, "ready")])

    errors = switch(hands, {"n1": NEW, "n2": NEW}, timeout=300)

    assert list(errors) == (["n1"] if error else [])
    assert (error or "") in errors.get("n1", "")
    assert hands.log == [("assigned", {"n1": NEW, "n2": NEW})]


@pytest.mark.parametrize(("kind", "blank"), [("technician", False), ("compute", True)])
def test_a_blank_node_will_do_where_none_else_is_expected(kind, blank):
    hands = Hands(kind=kind, n1=[(1090, NEW, "blank")])

    assert switch(hands, {"n1": NEW}, timeout=300, blank=blank) == {}


def test_the_assignment_comes_before_the_power_cycle_and_spares_a_node_that_is_there():
    hands = Hands(n1=[(1090, OLD, "ready")], n2=[])
    images = {"n1": OLD, "n2": OLD}

    assert switch(hands, images, there=["n2"], cycled=images, timeout=300) == {}
    assert hands.log == [("assigned", images), ("cycled", "n1")]
    assert hands.clock == 1090


def test_without_a_bmc_the_agent_still_gets_its_time():
    hands = Hands("it has no bmc_address", n1=[(1090, OLD, "ready")], n2=[])

    errors = switch(hands, {"n1": OLD, "n2": OLD}, cycled=["n1", "n2"], timeout=300)

    assert list(errors) == ["n2"]
    assert errors["n2"].endswith("its power was not cycled, since it has no bmc_address")
