"""Writes adding.npz: the sum of the two marked numbers in each sequence."""

from pathlib import Path

import numpy as np

COUNT, STEPS = 1000, 20

random = np.random.default_rng(0)
lengths = random.integers(STEPS // 2, STEPS + 1, COUNT)
x = np.zeros((COUNT, STEPS, 2), np.float32)
for sequence, length in zip(x, lengths, strict=True):
    sequence[:length, 0] = random.integers(-8, 9, length) / 8
    sequence[random.choice(length, 2, replace=False), 1] = 1
y = x.prod(axis=2).sum(axis=1)
np.savez_compressed(Path(__file__).with_name("adding.npz"), x=x, y=y, lengths=lengths)
