import pytest

from tests.lab.diskless.lab import DisklessLab


@pytest.fixture(scope="session")
def lab():
    return DisklessLab("molecule-diskless")
