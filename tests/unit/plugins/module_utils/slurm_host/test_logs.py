import pytest
from ansible_collections.motley.cluster.plugins.module_utils.slurm_host import logs

LOG = "/var/log/slurm/slurmd.log"
CASES = {
    "no rule": (LOG, "/var/log/dpkg.log {\n monthly\n}", True),
    "one of two paths": (LOG, f"/var/log/old.log {LOG} {{\n}}", False),
    "a pattern on a line of its own": (LOG, '"/var/log/slurm/*.log"\n/x\n{\n}', False),
    "a rule in a comment": (LOG, f"# {LOG} {{\n", True),
    "syslog": ("", "", False),
    "no file": ("/dev/null", "", False),
}


@pytest.mark.parametrize(("path", "other", "due"), CASES.values(), ids=CASES)
def test_a_log_gets_a_rule_only_if_it_has_none(path, other, due):
    assert (logs.rules({"slurmd": path}, [other]) is not None) == due


def test_a_name_that_slurm_fills_in_becomes_a_pattern():
    assert '"/log/slurmd-*.log" {' in logs.rules({"slurmd": "/log/slurmd-%n.log"}, [])
