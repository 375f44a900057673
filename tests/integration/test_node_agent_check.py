"""What `site` refuses of a diskless node, from its survey alone."""

import yaml

from tests.support.playbooks import run_playbook


def node(tpm=True, kind="compute", **variables):
    found = {"kind": kind, "tpm": tpm, "fault": None}
    return {"__discovery_result": {"survey": {"node_agent": found}}, **variables}


def test_each_refusal_names_its_hosts(tmp_path):
    hosts = {
        "excused": node(False, node_agent_require_tpm="no"),
        "bare1": node(False),
        "bare2": node(False),
        "bench": node(False, "technician"),
        "fine": node(node_agent_keep="/opt/site"),
        "typo": node(node_agent_keep=["opt"]),
    }
    groups = {"diskless": {"hosts": hosts}, "boot_server": {"hosts": {"boot": {}}}}
    inventory = {"all": {"vars": {"ansible_connection": "local"}, "children": groups}}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
    check = {"import_role": {"name": "motley.cluster.node_agent", "tasks_from": "check"}}
    plays = [{"hosts": "diskless", "gather_facts": False, "tasks": [check]}]

    bare, typo = run_playbook(None, plays, inventory=tmp_path / "hosts.yml").errors.splitlines()

    assert bare.startswith("bare[1-2]: This node has no TPM 2.0")
    assert typo.startswith("typo: node_agent_keep has 'opt'")
