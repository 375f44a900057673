"""The host tests share one machine, which starts unconfigured."""

import pytest

from tests.lab.vm import VmLab


@pytest.fixture(scope="session")
def lab():
    return VmLab("molecule-vm")
