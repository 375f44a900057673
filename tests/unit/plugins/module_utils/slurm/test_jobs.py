from ansible_collections.motley.cluster.plugins.module_utils.slurm.scheduler import parse_jobs

LISTING = """\
1|RUNNING|ann|UNLIMITED|NONE|1|1|n1|
2_7|RUNNING|bob|10:00|1600|1|0|n2|
2_[8-9]|PENDING|bob|10:00|N/A|1|0||
3|RUNNING|ann|10:00|1300|0|1|n2|
4|COMPLETING|ann|10:00|990|1|1|n3|
5|SUSPENDED|ann|10:00|1100|1|1|n3|
6+0|RUNNING|eve|10:00|1100|1|1|n4|
6+1|RUNNING|eve|20:00|1700|1|1|n5|
7|RUNNING|ann|365-00:00:00|31537000|1|1|n6|
"""


def test_the_jobs_that_a_deadline_could_name():
    found = {name: tuple(job.values()) for name, job in parse_jobs(LISTING, 1000).items()}
    assert found == {
        "1": ("ann", ["n1"], None, True),
        "2_7": ("bob", ["n2"], 600, False),
        "3": ("ann", ["n2"], 300, False),
        "5": ("ann", ["n3"], None, True),
        "6": ("eve", ["n4", "n5"], 700, True),
        "7": ("ann", ["n6"], None, True),
    }
