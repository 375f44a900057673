from ansible_collections.motley.cluster.plugins.module_utils.slurm import conf
from ansible_collections.motley.cluster.plugins.plugin_utils import slurm_membership

TEXT = """NodeName=a
NodeName=default Gres=gpu:4
NodeName=DEFAULT Weight=2
NodeName=b
Include more.conf
NodeName=DEFAULT Gres=gpu:8
NodeName=d
NodeName=e Gres=gpu:1
"""


def test_a_node_has_the_gres_of_the_default_lines_above_it():
    now = {"included": {"more.conf": conf.parse("NodeName=c")}}
    assert slurm_membership.coming(now, TEXT).gres == {
        "a": "",
        "b": "gpu:4",
        "c": "gpu:4",
        "d": "gpu:8",
        "e": "gpu:1",
    }
