"""Emits an allocator for NumPy that keeps arrays in files once they pass a budget of memory.

It is native because NumPy also frees arrays where Python can't run: while an exception is on its
way, and as the interpreter ends.
"""

import mmap
import sys

from llvmlite import ir

from netrunner.backends.cpu.emitter import Emitter, Value, Variable, function
from netrunner.backends.cpu.ir_types import INDEX, VOID, WORD
from netrunner.backends.cpu.layouts import ARRAY_HEADER, BUDGET, FILE_HEADER_BYTES, LINE
from netrunner.backends.cpu.system import shared_add

_SMALLEST_FILE = 128 << 10  # a process may have only so many mappings


def render(prefix: str) -> str:
    """The four functions of a PyDataMem_Handler. The first argument of each is a BUDGET."""
    module = ir.Module()
    with function(module, prefix + "free", 3) as emit:
        _free(*emit.arguments[:2])

    emit = Emitter(module, prefix + "malloc", 2, INDEX)
    emit.builder.ret(_allocate(*emit.arguments).raw)

    emit = Emitter(module, prefix + "calloc", 3, INDEX)
    budget, count, size = emit.arguments
    emit.builder.ret(emit.call(prefix + "malloc", INDEX, budget, count * size).raw)

    emit = Emitter(module, prefix + "realloc", 3, INDEX)
    budget, old, size = emit.arguments
    new = emit.call(prefix + "malloc", INDEX, budget, size)
    with emit.when((old > 0) & (new > 0)):
        emit.call("memcpy", INDEX, new, old, (old - LINE).record(ARRAY_HEADER).size.at_most(size))
        _free(budget, old)
    emit.builder.ret(new.raw)
    return str(module)


def _allocate(budget: Value, size: Value) -> Value:
    """Zeros, or address 0 if there is no room."""
    emit, limits, array = size.emit, budget.record(BUDGET), Variable(size.like(0))
    to_file = (size >= _SMALLEST_FILE) & ((size > limits.left) | (size > limits.largest))
    with emit.either(to_file) as (in_file, in_memory):
        with in_file:
            array.set(_map_new_file(budget, size))
        with in_memory:
            block = emit.call("calloc", INDEX, size + LINE, size.like(1))
            with emit.when(block > 0):
                shared_add(budget, 0 - size)
                array.set(block + LINE)
    with emit.when(array.get() > 0):
        for at, field in enumerate([size, to_file.convert("zext", INDEX), array.get()]):
            (array.get() - LINE + 8 * at).store(field)
    return array.get()


def _map_new_file(budget: Value, size: Value) -> Value:
    """The file starts with its name."""
    emit, limits, array = size.emit, budget.record(BUDGET), Variable(size.like(0))
    name, length = emit.stack_bytes(FILE_HEADER_BYTES), size + FILE_HEADER_BYTES
    emit.call("strcpy", INDEX, name, limits.template)
    file = emit.call("mkstemp", WORD, name)
    with emit.when(file >= 0):
        with emit.when(limits.named <= 0):
            emit.call("unlink", WORD, name)
        if sys.platform == "linux":  # a full disk then fails here, and not at some later write
            failure = emit.call("posix_fallocate", WORD, file, size.like(0), length)
        else:
            failure = emit.call("ftruncate", WORD, file, length)
        with emit.when(failure.compare("==", 0)):
            modes = file.like(mmap.PROT_READ | mmap.PROT_WRITE), file.like(mmap.MAP_SHARED)
            start = emit.call("mmap", INDEX, size.like(0), length, *modes, file, size.like(0))
            with emit.when(start > 0):
                emit.call("strcpy", INDEX, start, name)
                array.set(start + FILE_HEADER_BYTES)
        emit.call("close", WORD, file)
    return array.get()


def _free(budget: Value, array: Value) -> None:
    emit = array.emit
    with emit.when(array > 0):
        header = (array - LINE).record(ARRAY_HEADER)
        with emit.either(header.in_file > 0) as (in_file, in_memory):
            with in_file:
                start = array - FILE_HEADER_BYTES
                emit.call("unlink", WORD, start)
                emit.call("munmap", WORD, start, header.size + FILE_HEADER_BYTES)
            with in_memory:
                shared_add(budget, header.size)
                emit.call("free", VOID, array - LINE)
