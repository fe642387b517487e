"""This machine's peak arithmetic: multiply-adds that touch no memory, on all cores at once.

It is timed turn about with the contenders, since the clock speed drifts.
"""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from llvmlite import ir

from netrunner.backends.cpu.blocking import Blocking
from netrunner.backends.cpu.emitter import Variable, function
from netrunner.backends.cpu.ir_types import FLOAT, WORD, vector
from netrunner.backends.cpu.jit import library_for
from netrunner.backends.cpu.target import choose_target
from netrunner.backends.cpu.tiles import multiply_add
from netrunner.graph.tensor import NumberType
from netrunner.support.resources import usable_cores

BURST_FLOPS = 1e10


def _render(blocking, prefix):
    module = ir.Module()
    with function(module, prefix + "spin", 2) as emit:
        _spin(emit, blocking)
    return str(module)


def _spin(emit, blocking):
    target = blocking.target
    memory, turns = emit.arguments
    floats = vector(FLOAT, target.lanes)
    a, b, *starts = ((memory + 64 * at).load(floats) for at in range(_sums(target) + 2))
    kind = WORD if blocking.scaled else FLOAT
    totals = [Variable(start.convert("bitcast", kind)) for start in starts]
    with emit.loop(0, turns):
        for total in totals:
            # Where multiplying is an instruction apart, a fixed product would leave the loop.
            fused = blocking.number is NumberType.BF16 or (blocking.scaled and target.vnni)
            total.set(multiply_add(blocking, total.get(), a, b if fused else total.get()))
    for at, total in enumerate(totals):
        (memory + 64 * at).store(total.get())


def _sums(target):
    return target.tile_rows * target.tile_vectors


def training_step(_shape, precision):
    """Whatever the shape, a burst of `BURST_FLOPS` operations."""
    target = choose_target()
    blocking = Blocking(target, NumberType(precision))
    cores = sorted(os.sched_getaffinity(0))[: usable_cores()]
    find = library_for(target).load(("peak", blocking), partial(_render, blocking))
    spin = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(find("spin"))
    turns = round(BURST_FLOPS / (len(cores) * _sums(target) * target.lanes * 2 * blocking.per_word))
    pools = [
        ThreadPoolExecutor(1, initializer=os.sched_setaffinity, initargs=(0, {core}))
        for core in cores
    ]

    def work():
        memory = np.full(1024, 1e-9, np.float32)  # zeros run at another speed
        spin(memory.ctypes.data, turns)

    return lambda: [each.result() for each in [pool.submit(work) for pool in pools]]
