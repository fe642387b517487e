"""This machine's peak arithmetic: multiply-adds that touch no memory, on all cores at once."""

import ctypes
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

from llvmlite import ir

from netrunner.backends.cpu.emitter import FLOAT, Emitter, Variable, vector
from netrunner.backends.cpu.jit import library_for
from netrunner.backends.cpu.target import choose_target
from netrunner.backends.cpu.tiles import multiply_add
from netrunner.resources import usable_cores

_TURNS = 5_000_000


def _render(target, half, sums, prefix):
    module = ir.Module()
    emit = Emitter(module, prefix + "spin", 2)
    memory, turns = emit.arguments
    floats = vector(FLOAT, target.lanes)
    a, b, *starts = ((memory + 64 * at).load(floats) for at in range(sums + 2))
    totals = list(map(Variable, starts))
    with emit.loop(0, turns):
        for total in totals:
            # In float32 the running value is a factor too, or the product would leave the loop.
            total.set(multiply_add(total.get(), a, b if half else total.get(), half))
    for at, total in enumerate(totals):
        (memory + 64 * at).store(total.get())
    emit.finish()
    return str(module)


def peak_flops(precision, build=None):
    """The best of several bursts."""
    target, half, cores = choose_target(build), precision == "bf16", usable_cores()
    sums = target.tile_rows * target.tile_vectors
    find = library_for(target).load(("peak", half), partial(_render, target, half, sums))
    spin = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(find("spin"))
    together = Barrier(cores)

    def burst(core):
        os.sched_setaffinity(0, {core})  # of this thread alone
        together.wait()
        start = time.perf_counter()
        spin(ctypes.create_string_buffer(4096), _TURNS)
        return time.perf_counter() - start

    with ThreadPoolExecutor(cores) as pool:
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        best = min(max(pool.map(burst, allowed)) for _ in range(10))
    return cores * _TURNS * sums * target.lanes * (4 if half else 2) / best
