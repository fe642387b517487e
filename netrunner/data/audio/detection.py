"""Finds the stretches of a long recording that stand out from its background."""

from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netrunner.data.audio.clips import Span
from netrunner.data.audio.files import is_silent, opened, read_mono

FRAME = 0.02  # seconds with one level; the next four are in frames
_BACKGROUND_FRAMES = 500  # the background is judged anew this often
SHORTEST_PAUSE, SHORTEST_SOUND, MARGIN = 10, 3, 3
_BACKGROUND_PERCENTILE = 10
SHORTEST_BACKGROUND = 50  # frames
ONSET_DB, PEAK_DB = 5, 10  # above the background: all of a sound, and its loudest frame
_SILENCE_DB = -120


def levels_of(frames: np.ndarray) -> np.ndarray:
    """In decibels, for each row of samples."""
    return 10 * np.log10(np.maximum(frames.var(1), 10 ** (_SILENCE_DB / 10)))


def is_steady(frames: np.ndarray) -> bool:
    """Whether a clip keeps its level, as a motor does and a word does not."""
    levels = levels_of(frames[:-1] if len(frames) > 1 else frames)  # the last is partly padding
    return bool(levels.max() - np.percentile(levels, _BACKGROUND_PERCENTILE) < PEAK_DB)


def find_sounds(path: Path, longest: float, steady: bool) -> list[Span]:
    """None lasts over `longest` seconds. A `steady` sound has no background but silence."""
    levels, frame, duration = _levels(path)
    most = max(int(longest / frame), 4)
    above = levels - (_SILENCE_DB if steady else _background(levels, most))
    loud, spans = np.flatnonzero(above > ONSET_DB), []
    for run in np.split(loud, np.flatnonzero(np.diff(loud) > SHORTEST_PAUSE) + 1):
        if len(run) >= SHORTEST_SOUND and above[run].max() > PEAK_DB:
            first, last = max(run[0] - MARGIN, 0), min(run[-1] + 1 + MARGIN, len(levels))
            cuts = (
                _even_cuts(first, last, most) if steady else _quiet_cuts(levels, first, last, most)
            )
            times = np.minimum(np.array(cuts) * frame, duration).tolist()
            spans += [Span(path, *pair) for pair in pairwise(times)]
    return spans


def _background(levels: np.ndarray, longest_sound: int) -> np.ndarray:
    """For each frame: the level of the quiet frames near it, or one that is held for long.

    The second finds a room's noise beside a muted stretch, and a fan that is switched on.
    """
    blocks = np.array_split(levels, max(len(levels) // _BACKGROUND_FRAMES, 1))
    quiet = [np.percentile(each, _BACKGROUND_PERCENTILE) for each in blocks]
    background = np.repeat(quiet, list(map(len, blocks)))
    width = max(2 * longest_sound, SHORTEST_BACKGROUND)
    if len(levels) < width:
        return background
    held = np.pad(sliding_window_view(levels, width).min(1), width - 1, "edge")
    return np.maximum(background, sliding_window_view(held, width).max(1))


def _levels(path: Path) -> tuple[np.ndarray, float, float]:
    """Each frame's; and the seconds in a frame and in the file. It reads a second at a time."""
    with opened(path) as file:
        size, levels = round(FRAME * file.samplerate), []
        while len(samples := read_mono(file, path, size * round(1 / FRAME))):
            frames = np.pad(samples, (0, -len(samples) % size), "edge").reshape(-1, size)
            levels.append(levels_of(frames * (not is_silent(samples))))
        return np.concatenate(levels), size / file.samplerate, file.tell() / file.samplerate


def _even_cuts(first: int, last: int, most: int) -> list[int]:
    return np.linspace(first, last, ceil((last - first) / most) + 1).round().astype(int).tolist()


def _quiet_cuts(levels: np.ndarray, first: int, last: int, most: int) -> list[int]:
    """Sounds that run together are parted where they are quietest."""
    cuts, least = [first], most // 4
    while last - cuts[-1] > most:
        low, high = cuts[-1] + least, min(cuts[-1] + most, last - least)
        cuts.append(low + int(levels[low:high].argmin()))
    return [*cuts, last]
