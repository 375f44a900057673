"""The host tests share a pair of machines that no playbook has configured."""

import pytest

from tests.lab.vm import VmLab


@pytest.fixture(scope="session")
def lab():
    return VmLab("molecule-vm")
