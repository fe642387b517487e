"""Which examples train, and which are held back to validate."""

import numpy as np

from netrunner.config import Config


def held_fraction(config: Config) -> float:
    return 0.0 if config.has_source("valid") else config.data_options.valid_fraction


def split_at_random(
    config: Config, usable: np.ndarray, classes: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """True for the training examples, and for the validation ones. Both are among the usable."""
    held, strata = np.zeros(len(usable), bool), None if classes is None else classes[usable]
    held[usable] = held_back(int(usable.sum()), held_fraction(config), config.net.seed, strata)
    return usable & ~held, held


def held_back(count: int, fraction: float, seed: int, classes: np.ndarray | None) -> np.ndarray:
    """True for the validation examples. Each class gives its share, and keeps one for training."""
    random = np.random.default_rng([seed, 0])
    sizes = np.array([count]) if classes is None else np.unique(classes, return_counts=True)[1]
    due = np.ceil(np.cumsum(sizes) * fraction - 1e-9).astype(np.int64)
    taken = np.minimum(np.diff(due, prepend=0), sizes - 1)
    held = np.zeros(count, bool)
    for start, size, count_held in zip(np.cumsum(sizes) - sizes, sizes, taken, strict=True):
        held[start : start + count_held] = True
        random.shuffle(held[start : start + size])
    if classes is not None:
        held[np.argsort(classes, kind="stable")] = held.copy()
    return held
