"""Recognises sliding windows, which a random split would put on both of its sides."""

import numpy as np

from netrunner.data.batching.examples import numbered_parts
from netrunner.data.batching.facts import ExampleFacts
from netrunner.support.wording import counted

_MANY_RECORDINGS = 20  # with fewer, the end of each validates rather than whole ones
_FEWEST_WINDOWS = 20  # the last of fewer would be too few to validate on
_SAMPLE = 40  # pairs of neighbours
_MOST_SHIFTS = 100  # to compare in full


def keep_windows_together(facts: ExampleFacts, examples: np.ndarray, features: int) -> None:
    """A row of `examples` holds one's steps in turn, each of so many `features`."""
    order = slice(None) if facts.file_order is None else np.argsort(facts.file_order)
    if facts.groups is not None or (starts := _recording_starts(examples[order], features)) is None:
        return
    counts = np.diff(starts, append=len(examples))
    recordings, places = np.empty((2, len(examples)), np.intp)
    recordings[order], places[order] = numbered_parts(counts)
    if many := len(starts) >= _MANY_RECORDINGS:
        facts.names = facts.contents[order][starts][recordings]
    else:
        facts.names, facts.seconds = None, places / counts[recordings]
    facts.split_note = (
        f"the examples are overlapping windows of {counted(len(starts), 'recording')}, so "
        f"{'whole recordings' if many else 'the last windows'} are held back for validation"
    )


def _recording_starts(examples: np.ndarray, features: int) -> np.ndarray | None:
    """If most examples overlap the one before by half or more: those that don't."""
    count, width = examples.shape
    if count < _FEWEST_WINDOWS:
        return None
    picks = np.random.default_rng(0).integers(count - 1, size=_SAMPLE)
    earlier, later = examples[picks], examples[picks + 1]
    differ = (earlier != later).any(1)  # copies of a repeating pattern only seem to overlap
    shifts = np.arange(features, min(width // 2, width - 2) + 1, features)
    ends_match = (earlier[:, shifts] == later[:, :1]) & (earlier[:, -1:] == later[:, -1 - shifts])
    for shift in shifts[ends_match.mean(0) > 0.5][:_MOST_SHIFTS]:
        shared = earlier[:, shift:]
        varies = (shared[:, features:] != shared[:, :-features]).any(1)  # unlike padding
        if np.mean((shared == later[:, :-shift]).all(1) & varies & differ) > 0.5:
            follows = (examples[:-1, shift:] == examples[1:, :-shift]).all(1)
            return np.flatnonzero(np.append(True, ~follows))
    return None
