"""How loud a recording is from moment to moment, and which parts of a pair are worth learning."""

import numpy as np

BLOCK = 1024  # samples
_SILENT = 10 ** (-50 / 20)  # of the loudest block
_LOUD = 10 ** (-20 / 20)
_MUTED = 10 ** (-70 / 20)
_PADDING_SECONDS = 0.5  # of silence that is kept on each side of the playing


def block_levels(samples: np.ndarray) -> np.ndarray:
    """Each block's deviation, so that a constant offset counts as silence."""
    whole = len(samples) // BLOCK * BLOCK
    levels = samples[:whole].reshape(-1, BLOCK).std(1)
    return np.append(levels, samples[whole:].std()) if whole < len(samples) else levels


def sounding(samples: np.ndarray) -> np.ndarray:
    """For each block."""
    levels = block_levels(samples)
    return levels > _SILENT * levels.max(initial=0)


def played_spans(dry: np.ndarray, wet: np.ndarray, rate: int) -> tuple[np.ndarray, int]:
    """[spans, start and end] without long silences; and the samples that the target has lost."""
    dry_levels, wet_levels = block_levels(dry), block_levels(wet)
    padding = round(_PADDING_SECONDS * rate / BLOCK)
    kept = _widened(dry_levels > _SILENT * dry_levels.max(), padding)
    muted = np.zeros(len(kept), bool)
    # A gate shuts only while the input is quiet.
    for start, end in _runs(wet_levels < _MUTED * wet_levels.max()):
        muted[start:end] = (dry_levels[start:end] > _LOUD * dry_levels.max()).any()
    spans = _runs(kept & ~_widened(muted, 1)) * BLOCK
    return np.minimum(spans, len(dry)), int((muted & kept).sum()) * BLOCK


def _widened(flags: np.ndarray, blocks: int) -> np.ndarray:
    return np.convolve(flags, np.ones(2 * blocks + 1))[blocks : blocks + len(flags)] > 0


def _runs(flags: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
