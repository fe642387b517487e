"""A spoken-word header on QEMU's Cortex-M4: flash, RAM, instructions, and the words that it finds.

    python -m benchmarks.listening WEIGHTS CLIPS [--words N]

CLIPS is a folder or a table of sound files. Some are joined, with a second of faint noise between
them, into one recording. The whole program is measured, with its stack and the compiler's helpers.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import netrunner
from benchmarks.cortex import run_on
from benchmarks.microcontrollers import examples_in
from netrunner.interop.exporting import export
from netrunner.weights import read_weights

NOISE = 3e-4  # of full scale
PROGRAM = """#include "model.h"
static model_stream stream;
void run(void) {
    model_start(&stream);
    start_counting();
    for (size_t at = 0; at + 256 <= %d; at += 256) {
        const int16_t *samples = (const int16_t *)INPUT + at;
        size_t count = 256;
        while (model_listen(&stream, &samples, &count)) {
            report((float)stream.start), report((float)stream.end);
            report((float)model_label(stream.output));
        }
    }
    stop_counting();
}
"""


def right_and_extra(detections, middles, truth):
    """Words whose middle lies in a detection of their class, and detections that hold no word."""
    starts, ends, classes = (each[:, None] for each in detections.T)
    holds = (starts <= middles) & (middles < ends)
    right = (holds & (classes == truth)).any(0).sum()
    return f"{right} of {len(truth)} words right, {(~holds.any(1)).sum()} extra"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("weights", type=Path)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--words", type=int, default=100)
    given = parser.parse_args()
    saved, random = read_weights(given.weights), np.random.default_rng(0)
    examples, rate = list(examples_in(saved, given.clips)), saved.codec.sample_rate
    chosen = [examples[at] for at in random.permutation(len(examples))[: given.words]]
    parts = [x for steps, _ in chosen for x in (np.zeros(rate), steps.ravel())] + [np.zeros(rate)]
    ends = np.cumsum(list(map(len, parts)))
    middles, truth = (ends[:-1:2] + ends[1::2]) / 2, np.concatenate([x for _, x in chosen])
    sound = np.concatenate(parts) + random.normal(0, NOISE, ends[-1])
    sound = np.round(sound.clip(-1, 1) * 32767).astype(np.int16)
    with TemporaryDirectory() as name:
        folder, column = Path(name), saved.codec.targets[0]
        soundfile.write(folder / "long.wav", sound, rate)
        rows = netrunner.load(given.weights).predict_events(folder / "long.wav")
        classes = [column.labels.index(str(each)) for each in rows[column.name]]
        detections = np.column_stack([rows["start"] * rate, rows["end"] * rate, classes])
        print("predict:", right_and_extra(detections, middles, truth))
        for int8 in (False, True):
            export(saved, folder / "model.h", int8=int8)
            run = run_on("M4", folder, PROGRAM % len(sound), sound.tobytes())
            detections = run.numbers.reshape(-1, 3)
            heard = np.sum(detections[:, 1] - detections[:, 0]) / rate
            print(
                f"{'int8' if int8 else 'float32'}: {right_and_extra(detections, middles, truth)}; "
                f"flash {run.flash:,}, RAM {run.ram:,}; instructions: "
                f"{run.instructions * rate / len(sound):,.0f} for each second of the recording, "
                f"{run.instructions / heard:,.0f} if all are charged to the seconds of speech"
            )


if __name__ == "__main__":
    main()
