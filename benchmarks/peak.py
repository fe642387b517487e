"""This machine's peak arithmetic: multiply-adds that touch no memory, on all cores at once.

It is timed turn about with the contenders, since the clock speed drifts.
"""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from llvmlite import ir

from netrunner.backends.cpu.emitter import FLOAT, Emitter, Variable, vector
from netrunner.backends.cpu.jit import library_for
from netrunner.backends.cpu.target import choose_target
from netrunner.backends.cpu.tiles import multiply_add
from netrunner.support.resources import usable_cores

BURST_FLOPS = 1e10


def _render(target, half, prefix):
    module = ir.Module()
    emit = Emitter(module, prefix + "spin", 2)
    memory, turns = emit.arguments
    floats = vector(FLOAT, target.lanes)
    a, b, *starts = ((memory + 64 * at).load(floats) for at in range(_sums(target) + 2))
    totals = list(map(Variable, starts))
    with emit.loop(0, turns):
        for total in totals:
            # In float32 the running value is a factor too, or the product would leave the loop.
            total.set(multiply_add(total.get(), a, b if half else total.get(), half))
    for at, total in enumerate(totals):
        (memory + 64 * at).store(total.get())
    emit.finish()
    return str(module)


def _sums(target):
    return target.tile_rows * target.tile_vectors


def training_step(_shape, precision):
    """Whatever the shape, a burst of `BURST_FLOPS` operations."""
    target, half = choose_target(), precision == "bf16"
    cores = sorted(os.sched_getaffinity(0))[: usable_cores()]
    find = library_for(target).load(("peak", half), partial(_render, target, half))
    spin = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(find("spin"))
    turns = round(BURST_FLOPS / (len(cores) * _sums(target) * target.lanes * (4 if half else 2)))
    pools = [
        ThreadPoolExecutor(1, initializer=os.sched_setaffinity, initargs=(0, {core}))
        for core in cores
    ]

    def work():
        memory = np.full(1024, 1e-9, np.float32)  # zeros run at another speed
        spin(memory.ctypes.data, turns)

    return lambda: [each.result() for each in [pool.submit(work) for pool in pools]]
