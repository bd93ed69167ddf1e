import os

import pytest

from tsim.compute import device


@pytest.fixture(scope="session", autouse=True)
def running_device():
    """Tests run on the CPU, or on the device that TSIM_TEST_DEVICE names."""
    return device.start(os.environ.get("TSIM_TEST_DEVICE", "cpu"))
