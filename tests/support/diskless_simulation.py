"""The simulated rollout, with nodes that get their release by booting an image."""

from ansible_collections.motley.cluster.plugins.plugin_utils import releases
from ansible_collections.motley.cluster.plugins.plugin_utils.cluster import Cluster
from ansible_collections.motley.cluster.plugins.plugin_utils.diskless import catalog

from .simulation import RELEASES, Simulation

IMAGES = {"old": "sha256:" + "1" * 64, "renamed": "sha256:" + "1" * 64, "new": "sha256:" + "2" * 64}


def built(hosts, images=IMAGES):
    """Return the notes that the playbook `image` would have left."""
    notes = {}
    for name, digest in images.items():
        notes[catalog.manifest_note(digest)] = {"stack": {"driver": None, "packages": {"a": "1"}}}
        notes[catalog.build_note(name)] = {digest: list(hosts)}
        if name in RELEASES:
            definition = releases.resolve(RELEASES, name, None)["digest"]
            notes[catalog.definition_note(name)] = [definition]
    return notes


class DisklessSimulation(Simulation):
    """A node's `version` is its image's first digit."""

    def __init__(self, hosts, directory, monkeypatch):
        self.notes = built(hosts)
        self.unbootable = set()  # Of versions.
        self.unreachable_on = set()  # The agent checks in, and sshd does not answer.
        self.has_bmc = True
        super().__init__(hosts, directory, monkeypatch)

    def _cluster(self, selected):
        plain = super()._cluster(selected)
        surveys = {
            host: {
                **survey,
                "image": {"applies": True, "running": "sha256:" + self.nodes[host].version * 64},
                "kernel": {**survey["kernel"], "loader": None},
                "packages": {},
            }
            for host, survey in plain.surveys.items()
        }
        ledger = {**self.ledger.read(events=True), "now": self.clock}
        ledger["notes"] = {**ledger["notes"], **self.notes}
        layout = plain.layout._replace(diskless=list(self.nodes))
        return Cluster(layout, plain.variables, surveys, ledger)

    def _apply(self, host, stack):
        node = self.nodes[host]
        state = self._state(node)
        assert state.closed, f"{host} was rebooted while it could take jobs"
        assert not state.jobs, f"{host} was rebooted under a job"
        if not stack:
            return None
        if not (node.reachable or self.has_bmc):
            return "it did not check in"
        node.version = stack["image"]["digest"][-1]
        node.reachable = node.version not in self.unbootable | self.unreachable_on
        self.log.append(("changed", host, node.version))
        self._step()
        return "it did not check in" if node.version in self.unbootable else None
