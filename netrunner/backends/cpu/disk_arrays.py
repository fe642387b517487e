"""Keeps NumPy's large arrays in files, which the system pages in and out as they are used.

A file is its user's alone, and goes when its array or its process does. Nothing is read back by
the name of its source, so nothing can be stale.
"""

import ctypes
import gc
import mmap
import os
import platform
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import file_digest
from importlib import import_module
from pathlib import Path
from secrets import token_hex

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
_MAP_FIXED = 0x10
# Without MAP_NORESERVE, Linux refuses a private mapping that is larger than its memory.
_COPY_ON_WRITE = mmap.MAP_PRIVATE | (0x4000 if sys.platform == "linux" else 0)
_LARGEST_SHARE = 1 / 8  # an array above this part of the budget goes straight to a file
_POINTER, _OBJECT = ctypes.c_void_p, ctypes.py_object


@contextmanager
def arrays_on_disk(budget: int, barrier: Callable[[], object] | None = None) -> Iterator[None]:
    """Arrays made within take about `budget` bytes of memory at most.

    Processes on this host that end up with equal arrays map one file, if each gives a `barrier`
    that waits for the others. No file has a name after that.
    """
    folder = _private_folder()
    prefix = f"{os.getpid()}-{token_hex(8)}-"  # containers reuse process ids
    # That limit counts all of a copy-on-write mapping as memory.
    unlimited = resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY
    template = _leaked_copy(bytes(folder / f"{prefix}XXXXXX"))
    limits = (budget, int(budget * _LARGEST_SHARE), template, unlimited and barrier is not None)
    find = library_for(choose_target()).load("allocator", allocator.render)
    functions = [find(name) for name in ("malloc", "calloc", "realloc", "free")]
    handler = np.array(
        ("disk", 1, _leaked_copy(np.array(limits, BUDGET).tobytes()), functions), _HANDLER
    )
    before = _set_handler(_capsule(_leaked_copy(handler.tobytes())))
    try:
        yield
        if barrier:
            gc.collect()  # no array may be freed while it is being shared
            with ExitStack() as common_names:
                for path in list(folder.glob(f"{prefix}*")):
                    _share(path, common_names)
                barrier()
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
    for path in folder.glob("[0-9]*-*"):
        maker = int(path.name.partition("-")[0])
        if maker == os.getpid() or not psutil.pid_exists(maker):
            path.unlink(missing_ok=True)
    for path in folder.glob("*.shared"):
        with suppress(FileNotFoundError):
            if path.stat().st_nlink == 1:  # its maker's name for it has gone
                path.unlink()
    return folder


def _share(path: Path, common_names: ExitStack) -> None:
    """Maps the first file with these contents in the array's place. Later writes stay private.

    Where the system has no hard links, or refuses such a mapping, the array keeps its file.
    """
    with suppress(OSError), path.open("rb") as file:
        mmap.mmap(file.fileno(), 0, _COPY_ON_WRITE).close()  # a refusal below would lose the array
        file.seek(FILE_HEADER_BYTES - LINE)
        size, _, address = np.frombuffer(file.read(LINE), ARRAY_HEADER, 1)[0].tolist()
        common = path.with_name(f"{file_digest(file, 'sha256').hexdigest()}.shared")
        with suppress(FileExistsError):
            common.hardlink_to(path)
            common_names.callback(common.unlink, missing_ok=True)
        with common.open("rb") as first:
            integer, length = ctypes.c_int, ctypes.c_int64
            signature = ctypes.CFUNCTYPE(_POINTER, _POINTER, length, *[integer] * 3, length)
            modes = mmap.PROT_READ | mmap.PROT_WRITE, _COPY_ON_WRITE | _MAP_FIXED
            remap = signature(("mmap", ctypes.CDLL(None)))
            if remap(address, size, *modes, first.fileno(), FILE_HEADER_BYTES) != address:
                raise MemoryError
            if not os.path.sameopenfile(first.fileno(), file.fileno()):
                os.truncate(path, FILE_HEADER_BYTES)


def _leaked_copy(contents: bytes) -> int:
    """The address of a copy that is never freed, since arrays point to it until the very end."""
    address = ctypes.CFUNCTYPE(_POINTER, ctypes.c_size_t)(("malloc", ctypes.CDLL(None)))(
        len(contents) + 1
    )
    return int(ctypes.memmove(address, contents + b"\0", len(contents) + 1))


def _capsule(handler: int) -> object:
    new = ctypes.PYFUNCTYPE(_OBJECT, *[_POINTER] * 3)(("PyCapsule_New", ctypes.pythonapi))
    return new(handler, _leaked_copy(b"mem_handler"), None)


def _set_handler(capsule: object) -> object:
    """For this thread. Returns the one before."""
    contents = ctypes.PYFUNCTYPE(_POINTER, _OBJECT, _POINTER)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    table = contents(import_module("numpy._core._multiarray_umath")._ARRAY_API, None)
    function = ctypes.cast(table, ctypes.POINTER(_POINTER))[_SET_HANDLER]
    return ctypes.PYFUNCTYPE(_OBJECT, _OBJECT)(function)(capsule)
