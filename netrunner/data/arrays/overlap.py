"""Recognises sliding windows, which a random split would put on both of its sides."""

import numpy as np

_SAMPLE = 40  # pairs of neighbours
_MOST_SHIFTS = 100  # to compare in full


def recording_starts(examples: np.ndarray, features: int) -> np.ndarray | None:
    """If most rows of `examples` overlap the one before by half or more: those that don't.

    A row holds an example's steps one after another, each of so many `features`.
    """
    count, width = examples.shape
    if count < 3:
        return None
    picks = np.random.default_rng(0).integers(count - 1, size=_SAMPLE)
    earlier, later = examples[picks], examples[picks + 1]
    shifts = np.arange(features, min(width // 2, width - 2) + 1, features)
    ends_match = (earlier[:, shifts] == later[:, :1]) & (earlier[:, -1:] == later[:, -1 - shifts])
    for shift in shifts[ends_match.mean(0) > 0.5][:_MOST_SHIFTS]:
        shared = earlier[:, shift:]
        varies = (shared[:, features:] != shared[:, :-features]).any(1)  # unlike padding
        if np.mean((shared == later[:, :-shift]).all(1) & varies) > 0.5:
            follows = (examples[:-1, shift:] == examples[1:, :-shift]).all(1)
            return np.flatnonzero(np.append(True, ~follows))
    return None
