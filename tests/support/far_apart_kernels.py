"""Loads kernels whose code and constants land on opposite sides of a 3 GB array.

In a notebook that happens by chance; here the free pages are arranged so. Run it as a script.
"""

import ctypes
import mmap
import os

import numpy as np

import netrunner


def use(cell: str, units: int) -> None:
    layers = [{cell: {"output": units}}, "softmax"]
    model = netrunner.build({"net": {"inputs": 3}, "layers": layers}, threads=1)
    model.predict(np.ones((2, 4, 3)))
    netrunner.Trainer(model).step(np.ones((2, 4, 3)), np.zeros((2, 4), int))


use("elman", 4)
aborted = 0
for spare in range(2, 22):
    if not os.fork():
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        held = np.empty(3 << 30, np.uint8)
        pages = [mmap.mmap(-1, 4096)]
        while ctypes.addressof(ctypes.c_char.from_buffer(pages[-1])) > held.ctypes.data:
            pages.append(mmap.mmap(-1, 4096))
        for page in pages[-spare:]:
            page.close()
        use("lstm", 5)
        use("gru", 6)
        os._exit(0)
    aborted += os.wait()[1] != 0
raise SystemExit(f"{aborted} of 20 aborted" if aborted else 0)
