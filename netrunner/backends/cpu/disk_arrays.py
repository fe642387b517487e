"""Keeps NumPy's large arrays in files, which the system pages in and out as they are used.

A file is its user's alone, and goes when its array or its process does. Nothing is read back by
the name of its source, so nothing can be stale.
"""

import atexit
import ctypes
import mmap
import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil

from netrunner.backends.code_cache import cache_folder
from netrunner.backends.cpu import allocator
from netrunner.backends.cpu.jit import library_for
from netrunner.backends.cpu.layouts import ARRAY_HEADER, BUDGET, FILE_HEADER_BYTES, LINE
from netrunner.backends.cpu.target import choose_target
from netrunner.support.errors import DataError

_SET_HANDLER = 304  # PyDataMem_SetHandler's place in NumPy's table of C functions
_HANDLER = np.dtype([("name", "S127"), ("version", "u1"), ("budget", "i8"), ("functions", "i8", 4)])
_SHARING_SECONDS = 600  # for which a shared file waits for the other ranks
_MAP_FIXED = 0x10
_LARGEST_SHARE = 8  # an array above this part of the budget goes straight to a file
_POINTER, _OBJECT = ctypes.c_void_p, ctypes.py_object


@contextmanager
def arrays_on_disk(budget: int, shared: bool) -> Iterator[None]:
    """Arrays made within take about `budget` bytes of memory at most.

    With `shared`, processes on this host that end up with equal arrays map one file.
    """
    folder = _private_folder()
    prefix = f"{os.getpid()}-"
    limits = (budget, budget // _LARGEST_SHARE, _forever(bytes(folder / f"{prefix}XXXXXX")), shared)
    find = library_for(choose_target()).load("allocator", allocator.render)
    functions = [find(name) for name in ("malloc", "calloc", "realloc", "free")]
    handler = np.array(
        ("disk", 1, _forever(np.array(limits, BUDGET).tobytes()), functions), _HANDLER
    )
    before = _set_handler(_capsule(_forever(handler.tobytes())))
    try:
        yield
        for path in list(folder.glob(f"{prefix}*")):
            _share(path)
    except MemoryError:
        cause = f"the data fits neither in memory nor in {folder}"
        raise DataError(cause, "free some space, or set NETRUNNER_CACHE to a larger disk") from None
    finally:
        _set_handler(before)
        for path in folder.glob(f"{prefix}*"):
            path.unlink(missing_ok=True)


def _private_folder() -> Path:
    """Cleared of what killed processes left. Removing a name never harms a mapped file."""
    folder = cache_folder() / f"data-{os.getuid()}-{platform.node()}"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.lstat().st_uid != os.getuid():
            raise PermissionError(0, "it belongs to another user")
        folder.chmod(0o700)
    except OSError as error:
        cause = f"data this large is kept in {folder}, which can't be used: {error.strerror}"
        raise DataError(cause, "set NETRUNNER_CACHE to a folder that you can write to") from None
    for path in folder.iterdir():
        maker = path.name.partition("-")[0]
        with suppress(FileNotFoundError):
            if maker.isdecimal():
                abandoned = not psutil.pid_exists(int(maker))
            else:
                abandoned = time.time() - path.stat().st_ctime > _SHARING_SECONDS
            if abandoned:
                path.unlink()
    return folder


def _share(path: Path) -> None:
    """Maps the first file with these contents in the array's place. Later writes stay private."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(FILE_HEADER_BYTES - LINE)
        size, _, address = np.frombuffer(file.read(LINE), ARRAY_HEADER, 1)[0].tolist()
        common = path.with_name(f"{size}.{file_digest(file, 'sha256').hexdigest()}")
        with suppress(FileExistsError):
            common.hardlink_to(path)
            atexit.register(common.unlink, missing_ok=True)
        with common.open("rb") as first:
            integer, length = ctypes.c_int, ctypes.c_int64
            signature = ctypes.CFUNCTYPE(_POINTER, _POINTER, length, *[integer] * 3, length)
            modes = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
            remap = signature(("mmap", ctypes.CDLL(None)))
            if remap(address, size, *modes, first.fileno(), FILE_HEADER_BYTES) != address:
                raise MemoryError
        if not common.samefile(path):
            os.truncate(path, FILE_HEADER_BYTES)


def _forever(contents: bytes) -> int:
    """The address of a copy that is never freed, since arrays point to it until the very end."""
    address = ctypes.CFUNCTYPE(_POINTER, ctypes.c_size_t)(("malloc", ctypes.CDLL(None)))(
        len(contents) + 1
    )
    return int(ctypes.memmove(address, contents + b"\0", len(contents) + 1))


def _capsule(handler: int) -> object:
    new = ctypes.PYFUNCTYPE(_OBJECT, *[_POINTER] * 3)(("PyCapsule_New", ctypes.pythonapi))
    return new(handler, _forever(b"mem_handler"), None)


def _set_handler(capsule: object) -> object:
    """For this thread. Returns the one before."""
    contents = ctypes.PYFUNCTYPE(_POINTER, _OBJECT, _POINTER)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    table = contents(import_module("numpy._core._multiarray_umath")._ARRAY_API, None)
    function = ctypes.cast(table, ctypes.POINTER(_POINTER))[_SET_HANDLER]
    return ctypes.PYFUNCTYPE(_OBJECT, _OBJECT)(function)(capsule)
