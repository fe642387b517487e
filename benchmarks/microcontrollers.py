"""What int8 costs a classifier and what it saves, from the compiled headers.

    python -m benchmarks.microcontrollers WEIGHTS DATA [--before CHECKOUT]

Accuracy is over all of DATA, on this machine. Instructions are those of `_run` on its first
example, on QEMU. CHECKOUT holds another version of netrunner, whose float32 header is the baseline.
"""

import argparse
import ctypes
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.cortex import CHIPS, run_on
from benchmarks.exported import export_with
from netrunner.interop.c.network import NetworkCode
from netrunner.interop.exportable import Exportable
from netrunner.interop.exporting import export
from netrunner.weights import read_weights

MOST_COUNTED_STEPS = 512
MOST_BYTES = 4_000_000  # of float32 weights that fit the board's flash
CALLER = """#include "model.h"
static model_state state;
static void classify(const void *inputs, size_t steps, float *outputs, float *work) {
    model_reset(&state);
#ifdef MODEL_WORK
    model_run(&state, inputs, steps, outputs, work);
#else
    model_run(&state, inputs, steps, outputs);
#endif
}
"""
ON_HOST = "void call(const void *x, size_t steps, float *y, float *w) { classify(x, steps, y, w); }"
ON_CHIP = """
static float outputs[%d * MODEL_OUTPUTS], work[800000];
void run(void) { start_counting(); classify(INPUT, %d, outputs, work); stop_counting(); }
"""


def examples_in(saved, data):
    """Each one's inputs in the data's own units, and its classes."""
    examples, _ = saved.codec.scored_data(data, saved.network.config, None)
    scaler = saved.codec.scalings()[0].inputs
    for at in range(examples.count):
        cases = examples.evaluation_batch(np.array([at]))
        inputs = scaler.transform().undo(cases.batch.inputs) if scaler else cases.batch.inputs
        kind = np.intc if saved.codec.shape.symbols else np.float32
        yield np.ascontiguousarray(inputs, kind), cases.targets[:, 0]


def choices(folder, network, examples):
    (folder / "host.c").write_text(CALLER + ON_HOST)
    build = ["cc", "-O2", "-march=native", "-shared", "-fPIC", "host.c", "-o", "host.so"]
    subprocess.run(build, cwd=folder, check=True)
    call, chosen = ctypes.CDLL(str(folder / "host.so")).call, []
    work = np.zeros(1 << 24, np.float32)
    for inputs, classes in examples:
        outputs = np.zeros((len(classes), network.outputs), np.float32)
        call(inputs.ctypes, ctypes.c_size_t(len(inputs)), outputs.ctypes, work.ctypes)
        chosen.append(outputs.argmax(1))
    return np.concatenate(chosen)


def weight_bytes(saved):
    """In int8, with the scales and all that stays float32, over those in float32."""
    code = NetworkCode(Exportable.of(saved), int8=True)
    arrays = code.memory.arrays.items()
    held = sum(x.nbytes for name, x in arrays if "_mel_" not in name and "_scaler_" not in name)
    return held / sum(each.nbytes for each in code.source.saved.arrays.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("weights", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    given = parser.parse_args()
    saved = read_weights(given.weights)
    examples = list(examples_in(saved, given.data))
    truth, first = np.concatenate([x for _, x in examples]), examples[0][0][:MOST_COUNTED_STEPS]
    print(f"{given.weights}: int8 takes {weight_bytes(saved):.1%} of the weights' bytes")
    program, baseline = CALLER + ON_CHIP % (len(first), len(first)), {}
    fits = sum(each.nbytes for each in saved.arrays.values()) < MOST_BYTES
    for kind in ["before"] * bool(given.before and fits) + ["float32", "int8"]:
        with TemporaryDirectory() as name:
            folder, figures = Path(name), []
            if kind == "before":
                export_with(given.before, given.weights, folder / "model.h")
            else:
                export(saved, folder / "model.h", int8=kind == "int8")
                right = choices(folder, saved.network, examples) == truth
                figures.append(f"accuracy {right[~np.isnan(truth)].mean():.2%}")
            for chip in CHIPS if fits else ():
                run = run_on(chip, folder, program, first.tobytes(), libraries=["-lm", "-lc"])
                share = run.instructions / baseline.setdefault(chip, run.instructions)
                figures.append(f"{chip} {run.instructions // len(first):,} a step ({share:.3f})")
        print(f"  {kind:<8}", ", ".join(figures), flush=True)


if __name__ == "__main__":
    main()
