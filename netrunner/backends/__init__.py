"""Devices. Each is imported only when it is chosen."""

import re

from netrunner.backends.base import Backend
from netrunner.support.errors import DeviceError
from netrunner.support.terminal import note

# A GPU takes some seconds to start, and a few cores do this much in that time.
_WORK_FOR_A_GPU = 1e12


def open_backend(
    device: str = "auto", precision: str = "float32", threads: int | None = None, work: float = 0
) -> Backend:
    """`device` is auto, cpu, gpu, gpu:N or reference.

    `work` is the job's size in floating-point operations, by which `auto` chooses.
    """
    if device == "reference":
        from netrunner.backends.reference import ReferenceBackend

        return ReferenceBackend(precision)
    if gpu := re.fullmatch(r"gpu(?::([0-9]{1,9}))?", device):
        from netrunner.backends.cuda.opening import open_gpu

        return open_gpu(int(gpu[1]) if gpu[1] else None, precision)
    if device == "auto" and work >= _WORK_FOR_A_GPU:
        from netrunner.backends.cuda.opening import gpu_is_available, open_gpu

        try:
            if gpu_is_available():
                return open_gpu(None, precision)
        except DeviceError as error:
            note(f"using the CPU, because {error}")
    if device in ("auto", "cpu"):
        from netrunner.backends.cpu.backend import CpuBackend

        return CpuBackend(precision, threads)
    raise DeviceError(f"there is no device '{device}'", "use auto, cpu, gpu or gpu:N")
