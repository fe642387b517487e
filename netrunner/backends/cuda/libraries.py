"""Which CuPy suits a card, and which of NVIDIA's libraries suit that CuPy."""

import ctypes
from contextlib import suppress
from importlib import metadata

from netrunner.backends.cuda import driver

CUPY_12, CUPY_13 = "cupy-cuda12x", "cupy-cuda13x"
_OLDEST_FOR_CUDA_13 = (7, 5)
# In the order in which they load, as Linux and Windows name them.
_CUDA_12_FILES = {
    "nvidia-cuda-nvrtc-cu12": ("libnvrtc.so.12", "nvrtc64_120_0.dll"),
    "nvidia-cublas-cu12": (
        *("libcublasLt.so.12", "libcublas.so.12"),
        *("cublasLt64_12.dll", "cublas64_12.dll"),
    ),
}


def suitable_cupy(index: int) -> str:
    """The driver for CUDA 13 runs older cards too, but its compiler refuses them."""
    is_new = driver.cuda_version() >= 13 and driver.capability(index) >= _OLDEST_FOR_CUDA_13
    return CUPY_13 if is_new else CUPY_12


def installed_cupys() -> list[str]:
    return [name for name in (CUPY_12, CUPY_13) if any(metadata.distributions(name=name))]


def install_command(wanted: str) -> str:
    """Both CuPys write the same files, so all that are there must go before another comes."""
    installed, install = installed_cupys(), f'pip install "{wanted}[ctk]"'
    if set(installed) <= {wanted}:
        return install
    return f"pip uninstall {' '.join(installed)}, then {install}"


def load_matching_libraries() -> None:
    """With both sets installed, CuPy for CUDA 12 would take 13's, unless its own are loaded."""
    for package, names in _CUDA_12_FILES.items() if CUPY_12 in installed_cupys() else ():
        with suppress(metadata.PackageNotFoundError):
            files = {each.name: each for each in metadata.files(package) or ()}
            for name in filter(files.__contains__, names):
                ctypes.CDLL(str(files[name].locate()))
