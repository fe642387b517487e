"""Finds a GPU, or says what is missing. CuPy is imported only once the driver has shown one."""

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from netrunner.backends.base import Backend
from netrunner.backends.cuda import driver, libraries
from netrunner.support.errors import DeviceError
from netrunner.support.resources import local_rank

if TYPE_CHECKING:
    from netrunner.backends.cuda.device import Device


def gpu_is_available() -> bool:
    return find_spec("cupy") is not None and driver.gpu_count() > 0


def open_gpu(index: int | None, precision: str) -> Backend:
    """Without an index, the MPI ranks of one machine take its GPUs in turn."""
    if driver.library() is None:
        raise DeviceError("there is no NVIDIA driver", "install one, or use --device cpu")
    count = driver.gpu_count()
    if count == 0:
        fix = "check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu"
        raise DeviceError("the NVIDIA driver finds no GPU", fix)
    if index is None:
        index = local_rank() % count
    if index >= count:
        choices = "gpu:0" if count == 1 else f"gpu:0 to gpu:{count - 1}"
        raise DeviceError(f"there is no gpu:{index}", f"use {choices}")
    if driver.cuda_version() < 12:
        cause = "the NVIDIA driver is too old for CUDA 12"
        raise DeviceError(cause, "update it, or use --device cpu")
    suitable, installed = libraries.suitable_cupy(index), libraries.installed_cupys()
    install = f"{libraries.install_command(suitable)}, or use --device cpu"
    if find_spec("cupy") is None:
        raise DeviceError("CuPy is not installed", install)
    if len(installed) > 1:
        raise DeviceError("two builds of CuPy are installed, one over the other", install)
    if suitable == libraries.CUPY_12 and libraries.CUPY_13 in installed:
        raise DeviceError(f"gpu:{index} or its driver is too old for CUDA 13", install)
    try:
        libraries.load_matching_libraries()
        from netrunner.backends.cuda.backend import CudaBackend

        return CudaBackend(open_device(index), precision)
    except (ImportError, OSError, RuntimeError) as error:
        lines = [line for line in str(error).splitlines() if line.strip("= ")]
        cause = lines[0] if lines else type(error).__name__
        full = "MemoryAllocation" in cause or "OUT_OF_MEMORY" in cause
        fix = "stop other programs that use it, or use --device cpu" if full else install
        raise DeviceError(f"CuPy can't use gpu:{index}: {cause}", fix) from None


@cache
def open_device(index: int) -> "Device":
    from netrunner.backends.cuda.device import Device

    return Device(index)
