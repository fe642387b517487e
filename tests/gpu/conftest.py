import shutil
import sys

import pytest

from netrunner.backends.cuda.opening import gpu_is_available, open_device
from tests.gpu.emulation.device import EmulatedDevice


@pytest.fixture(scope="session")
def gpu():
    if not gpu_is_available():
        pytest.skip("there is no GPU")
    return open_device(0)


@pytest.fixture(scope="session")
def emulated(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the emulation needs Linux and g++")
    return EmulatedDevice(tmp_path_factory.mktemp("kernels"))


@pytest.fixture(params=["emulated", pytest.param("gpu", marks=pytest.mark.hardware)])
def device(request):
    return request.getfixturevalue(request.param)
