"""The driver calls that CuPy lacks, or that must come before importing it."""

import ctypes
import sys
from ctypes import Structure, byref, c_int, c_uint, c_ulonglong, c_void_p
from functools import cache

_USE_NODE_PRIORITY = 8
_CLUSTER_DIMENSION = 4
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


@cache
def library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None


def _call(name: str, *arguments: object) -> int:
    return getattr(library(), name)(*arguments)


def gpu_count() -> int:
    count = c_int(0)
    if library() and _call("cuInit", 0) == 0:
        _call("cuDeviceGetCount", byref(count))
    return count.value


def cuda_version() -> int:
    """The newest major version that the driver runs."""
    version = c_int(0)
    _call("cuDriverGetVersion", byref(version))
    return version.value // 1000


def capability(index: int) -> tuple[int, int]:
    device, major, minor = c_int(0), c_int(0), c_int(0)
    _call("cuDeviceGet", byref(device), index)
    _call("cuDeviceGetAttribute", byref(major), _CAPABILITY_MAJOR, device)
    _call("cuDeviceGetAttribute", byref(minor), _CAPABILITY_MINOR, device)
    return major.value, minor.value


def instantiate(graph: int) -> tuple[int, int]:
    """A status, and a graph ready to launch whose kernels keep their streams' priorities."""
    ready = c_void_p()
    flags = c_ulonglong(_USE_NODE_PRIORITY)
    status = _call("cuGraphInstantiateWithFlags", byref(ready), c_void_p(graph), flags)
    return status, ready.value or 0


class _LaunchAttribute(Structure):
    _fields_ = (("id", c_ulonglong), ("value", c_uint * 16))


class _LaunchConfig(Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(_LaunchAttribute)),
        ("attribute_count", c_uint),
    )


def active_clusters(function: int, blocks: int, shared: int) -> int:
    """How many clusters of this many blocks fit at once; 0 if the GPU can't form one."""
    size = _LaunchAttribute(_CLUSTER_DIMENSION, (blocks, 1, 1))
    config = _LaunchConfig((blocks, 1, 1), (32, 1, 1), shared, None, ctypes.pointer(size), 1)
    count = c_int(0)
    failed = _call("cuOccupancyMaxActiveClusters", byref(count), c_void_p(function), byref(config))
    return 0 if failed else count.value
