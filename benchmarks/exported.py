"""Microseconds for each step of one stream, on one thread, in exported LSTMs.

    python -m benchmarks.exported [--before CHECKOUT]

CHECKOUT holds another version of netrunner, whose header is timed too.
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from timeit import timeit

import numpy as np
import onnxruntime

import netrunner
from benchmarks.contest import print_header, print_row
from netrunner.interop.exporting import export
from netrunner.weights import read_weights

SHAPES = [(1, 32, 4), (2, 128, 65)]  # layers, units, inputs
STEPS, ROUNDS = 500, 7
FLAGS = [["-O2"], ["-O3", "-march=native"]]
CALLER = """#include "model.h"
void run(const float *x, int steps, float *y) {
    static model_state s;
    model_reset(&s);
    model_run(&s, x, steps, y);
}
"""


def export_with(checkout, weights, header):
    command = [sys.executable, "-m", "netrunner", "export", weights.resolve(), "-o", header]
    subprocess.run(command, cwd=checkout, check=True, capture_output=True)


def compiled(folder, flags, inputs, outputs):
    source, library = folder / "caller.c", folder / f"model{len(flags)}.so"
    source.write_text(CALLER)
    subprocess.run(["cc", *flags, "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    return partial(ctypes.CDLL(str(library)).run, inputs.ctypes, STEPS, outputs.ctypes)


def onnx_jobs(path, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    names = [each.name.removeprefix("next_") for each in session.get_outputs()[1:]]

    def step_by_step():
        state = {}
        for row in inputs[0]:
            _, *values = session.run(None, {"input": row[None, None], **state})
            state = dict(zip(names, values, strict=True))

    return [partial(session.run, None, {"input": inputs}), step_by_step]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    before = parser.parse_args().before
    flags = ["Before, `-O2`"] * bool(before) + [f"C, `{' '.join(each)}`" for each in FLAGS]
    print_header("Network", *flags, "ONNX, whole sequence", "ONNX, a step a call")
    for depth, units, width in SHAPES:
        with tempfile.TemporaryDirectory() as name:
            folder, layers = Path(name), [{"lstm": {"output": units}}] * depth
            netrunner.build({"net": {"inputs": width}, "layers": layers}).save(folder / "a.weights")
            for target in ("model.h", "model.onnx"):
                export(read_weights(folder / "a.weights"), folder / target)
            inputs = np.random.default_rng(0).standard_normal((1, STEPS, width), np.float32)
            outputs = np.empty((STEPS, units), np.float32)
            jobs = [compiled(folder, each, inputs, outputs) for each in FLAGS]
            if before:
                (folder / "before").mkdir()
                export_with(before, folder / "a.weights", folder / "before/model.h")
                jobs.insert(0, compiled(folder / "before", FLAGS[0], inputs, outputs))
            jobs += onnx_jobs(folder / "model.onnx", inputs)
            for job in jobs[: len(flags)]:
                job()
                np.testing.assert_allclose(outputs, jobs[len(flags)]()[0][0], atol=1e-5)
            laps = [[timeit(job, number=1) for job in jobs] for _ in range(ROUNDS)]
        times = [f"{1e6 * median(each) / STEPS:.2f}" for each in zip(*laps, strict=True)]
        print_row(f"LSTM {depth}x{units}, {width} inputs", *times)


if __name__ == "__main__":
    main()
