"""Before any image is built."""

from tests.support.playbooks import run_playbook


def test_check_mode_lists_the_images_and_builds_none(lab, node):
    run = run_playbook(lab, "image", check=True, diff=True)

    assert run.rc == 0, run.errors
    assert "+Would build an image for release autumn on net1." in run.text
    assert "+Would build an image for technicians on net1." in run.text
    assert not node("boot").file("/var/lib/motley-boot").exists
    assert not node("boot").package("mmdebstrap").is_installed
    assert not node("ctl").file("/var/lib/motley/ledger.db").exists
