"""Invented words: sweeps that rise, fall or stay."""

from pathlib import Path

import numpy as np
import soundfile

SWEEPS = {"down": (2000, 400), "flat": (1000, 1000), "up": (400, 2000)}
QUICK = {"net.max_batches": 120, "net.burn_in": 10, "net.eval_every": 60, "net.refit": 0}


def word(label, seed, rate=8000):
    random = np.random.default_rng(seed)
    count = int(rate * random.uniform(0.25, 0.4))
    hertz = np.linspace(*SWEEPS[label], count) * random.uniform(0.9, 1.1)
    return np.sin(2 * np.pi * hertz.cumsum() / rate) * np.hanning(count) * random.uniform(0.05, 0.8)


def save(path, samples, rate=8000, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return Path(path)


def folder_of_words(folder, count=12):
    for label in SWEEPS:
        for number in range(count):
            save(Path(folder, label, f"{number}.wav"), word(label, number))
    return folder
