"""Devices. Each is imported only when it is chosen."""

from netrunner.backends.base import Backend
from netrunner.errors import DeviceError


def open_backend(
    device: str = "auto", precision: str = "float32", threads: int | None = None, work: float = 0
) -> Backend:
    """`device` is auto, cpu, gpu, gpu:N or reference.

    `work` is the job's size in floating-point operations, by which `auto` chooses.
    """
    if device == "reference":
        from netrunner.backends.reference import ReferenceBackend

        return ReferenceBackend(precision)
    if device in ("auto", "cpu"):
        from netrunner.backends.cpu.backend import CpuBackend

        return CpuBackend(precision, threads)
    raise DeviceError(f"there is no device '{device}'", "use auto, cpu, gpu or gpu:N")
