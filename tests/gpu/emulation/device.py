"""Stands in for a GPU: the back end's own kernels, compiled by g++ and run on one core."""

import ctypes
import random
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from netrunner.backends.cuda.source import prelude
from netrunner.backends.host import aligned_zeros

HERE = Path(__file__).parent
GUARD_BYTES = 256
FLAGS = ["-std=c++17", "-shared", "-fPIC", "-w", "-fno-strict-aliasing", f"-I{HERE}"]
# A misaligned vector access is an error on a GPU.
ALIGNMENT_CHECKS = ["-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"]


class Buffer:
    """Scratch memory starts as NaN, and so does a margin that must stay so."""

    def __init__(self, size, zeroed):
        self._bytes = aligned_zeros(size + 2 * GUARD_BYTES, np.uint8)
        self._bytes[:] = 0xFF
        self._bytes[GUARD_BYTES:-GUARD_BYTES] = 0 if zeroed else 0xFF
        self.ptr = self._bytes.ctypes.data + GUARD_BYTES

    def __del__(self):
        assert (self._bytes[:GUARD_BYTES] & self._bytes[-GUARD_BYTES:] == 0xFF).all()


class EmulatedDevice:
    name = "emulated GPU"
    memory = 1 << 32
    processors = 132
    shared_limit = 227 << 10

    def __init__(self, folder, capability=90):
        self.capability, self._folder = capability, folder
        self.sources = {}
        self._random = random.Random(0)
        self._runtime = folder / "threads.so"
        if not self._runtime.exists():
            subprocess.run(
                ["g++", *FLAGS, "-O1", HERE / "threads.cpp", "-o", self._runtime], check=True
            )
        self._launch = ctypes.CDLL(self._runtime).launch
        self._launch.restype = ctypes.c_char_p

    def clusters_at_once(self, blocks):
        return 112 // blocks if blocks <= (16 if self.capability >= 90 else 1) else 0

    def allocate(self, size, zeroed):
        return Buffer(size, zeroed)

    def free_memory(self):
        return self.memory

    def pinned(self, count):
        return np.zeros(count, np.float32)

    def download(self, values, address):
        ctypes.memmove(values.ctypes.data, address, values.nbytes)

    def mark(self):
        return SimpleNamespace(synchronize=lambda: None)

    def load(self, sources):
        missing = [each for each in dict.fromkeys(sources) if each not in self.sources]
        if not missing:
            return
        text = prelude('#include "hardware.h"\n')
        for at, each in enumerate(missing):
            text += f"namespace k{at} {{\n{each.text}}}\n"
            text += (
                f'extern "C" void run{at}(const long long* v) {{ call(k{at}::{each.name}, v); }}\n'
            )
        path = self._folder / f"{id(self)}-{len(self.sources)}.so"
        command = ["g++", *FLAGS, *ALIGNMENT_CHECKS, "-xc++", "-", "-xnone", self._runtime]
        subprocess.run([*command, "-o", path], input=text.encode(), check=True)
        library = ctypes.CDLL(path)
        self.sources |= {each: library[f"run{at}"] for at, each in enumerate(missing)}

    def launch(self, source, grid, arguments):
        assert min(grid) > 0 and grid[1] <= 65535 and grid[0] % source.cluster == 0
        values = (ctypes.c_longlong * len(arguments))(*arguments)
        shape = (*grid, source.threads, source.shared, source.cluster)
        failure = self._launch(self.sources[source], values, *shape)
        assert not failure, f"{source.name}: {failure.decode()}"

    def gemm(self, sizes, addresses, strides, transposed, accumulate, precision, processors=0):
        m, k, n = sizes
        left, right = (
            _matrix(address, shape[::-1] if flip else shape, stride, precision == "bf16")
            for address, shape, stride, flip in zip(
                addresses, [(m, k), (k, n)], strides, transposed, strict=False
            )
        )
        out = _matrix(addresses[2], (m, n), strides[2], half=False)
        product = (left.T if transposed[0] else left) @ (right.T if transposed[1] else right)
        out[:] = out + product if accumulate else product

    def capture(self, work):
        """Each replay takes a new order among those that the graph allows."""

        def replay():
            done = set()
            while len(done) < len(work):
                ready = [
                    n for n, each in enumerate(work) if n not in done and done >= set(each.after)
                ]
                chosen = self._random.choice([ready[-1], *ready])
                work[chosen].launch()
                done.add(chosen)

        return replay


def _matrix(address, shape, stride, half):
    assert stride >= shape[1]
    dtype = np.dtype(np.uint16 if half else np.float32)
    size = ((shape[0] - 1) * stride + shape[1]) * dtype.itemsize
    memory = (ctypes.c_char * size).from_address(address)
    values = np.ndarray(shape, dtype, memory, strides=(stride * dtype.itemsize, dtype.itemsize))
    return (values.astype(np.uint32) << 16).view(np.float32) if half else values
