"""Seeded changes to training batches: time warping, and gains, offsets and noise on the inputs."""

from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netrunner.config import Config
from netrunner.engine.batch import Batch
from netrunner.layers.parts.data_shape import DataShape
from netrunner.support.errors import ConfigError

_STREAM = 2  # keeps these draws apart from the split's and the order's
_POOL_BITS = 17
_KNOTS = 6  # speed changes in a straight line from each to the next
_UNWARPED_EVERY = 4  # interpolation smooths a signal, so some examples are left as they are
_END_SHIFT = 0.2  # the deviation of each end, as a share of the length, for warp=1


class BatchChanger(Protocol):
    """Sound and tagged words have changes of their own."""

    def apply(self, batch: Batch, first: int) -> None: ...


class Augmentation:
    """Draws are cut from one pool of normal values, at a hash of the example's place in the run.

    That is cheaper than drawing them, and the same however many processes share a batch.
    """

    def __init__(self, config: Config, shape: DataShape) -> None:
        options, width = config.data_options, shape.inputs or 0
        keys = [key for key in ("noise", "shift", "gain", "warp") if getattr(options, key)]
        if keys and shape.symbols:
            fix = "remove it, and use symbol_dropout in [embedding]"
            raise ConfigError(
                f"{keys[0]} can't be applied to symbols", fix, config.where("data", keys[0])
            )
        self._ids = [each.position for each in shape.label_columns if each.feed == "input"]
        self._rows_per_step, self._draws = options.rows_per_step, dict[str, np.ndarray]()
        self._per_step = not config.topology.per_sequence
        if keys:
            random = np.random.default_rng([config.net.seed, _STREAM])
            pool = random.standard_normal((1 << _POOL_BITS) + width, np.float32)
            pools = {"noise": pool, "shift": pool[::-1]}
        for key in keys:
            size = _KNOTS + 2 if key == "warp" else width
            if key not in pools:
                pools[key] = random.standard_normal((1 << _POOL_BITS) + size, np.float32)
            scaled = pools[key] * np.float32(getattr(options, key))
            self._draws[key] = sliding_window_view(scaled, size)

    def apply(self, batch: Batch, first: int) -> None:
        """`first` is its first example's place in the run's order, in which no place repeats."""
        if not self._draws:
            return
        draws, packing = self._draws, batch.packing
        places = first + packing.order
        rows, (streams, steps) = _hashed(places), packing.stream_positions
        if "warp" in draws:
            self._warp(batch, draws["warp"][rows] * (rows % _UNWARPED_EVERY > 0)[:, None])
        ids = batch.inputs[:, self._ids]
        if "gain" in draws:  # the rows of a step are one signal, so they share a gain
            gains = 1 + draws["gain"][rows, : batch.inputs.shape[1] // self._rows_per_step]
            batch.inputs *= np.tile(gains, self._rows_per_step).take(streams, 0)
        if "noise" in draws:
            batch.inputs += draws["noise"][_hashed((places << 20)[streams] + steps)]
        if "shift" in draws:
            batch.inputs += draws["shift"][rows].take(streams, 0)
        batch.inputs[:, self._ids] = ids

    def _warp(self, batch: Batch, draws: np.ndarray) -> None:
        """Inputs are interpolated. Ids, and targets at each step, come from the nearest row."""
        packing, stacked = batch.packing, self._rows_per_step
        streams, steps = packing.stream_positions
        if stacked > 1:
            streams, steps = (
                streams.repeat(stacked),
                (steps[:, None] * stacked + np.arange(stacked)).ravel(),
            )
        lasts = (packing.lengths * stacked - 1).astype(np.float32).take(streams)
        times = _warped(steps.astype(np.float32) / np.maximum(lasts, 1), streams, draws) * lasts
        earlier = times.astype(np.intp)
        # Where a step of the first stream lies among the rows, unstacked.
        counts = packing.extent.counts
        firsts = ((np.cumsum(counts) - counts)[:, None] * stacked + np.arange(stacked)).ravel()
        offsets, later = streams * stacked, np.ceil(times).astype(np.intp)
        before, after = firsts.take(earlier) + offsets, firsts.take(later) + offsets
        share, source = times - np.floor(times), batch.inputs.reshape(len(steps), -1)
        inputs, change = source.take(before, 0), source.take(after, 0)
        change -= inputs
        change *= share[:, None]
        inputs += change
        if self._ids or self._per_step:
            nearest = np.where(share < 0.5, before, after)
            ids = self._ids[: len(self._ids) // stacked]
            inputs[:, ids] = source[:, ids].take(nearest, 0)
            if self._per_step and batch.targets is not None:
                batch.targets = batch.targets.take(nearest, 0)
        batch.inputs = inputs.reshape(batch.inputs.shape)


def _warped(times: np.ndarray, streams: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Times run from 0 to 1 along a sequence. `draws` has a row for each stream."""
    speeds, shifts = np.exp(draws[:, :_KNOTS]), _END_SHIFT * draws[:, _KNOTS:]
    spans = (speeds[:, :-1] + speeds[:, 1:]) / 2
    scale = (1 + shifts[:, 1:] - shifts[:, :1]) / spans.sum(1, keepdims=True)
    starts = shifts[:, :1] + (spans.cumsum(1) - spans) * scale
    slopes, bends = speeds[:, :-1] * scale, np.diff(speeds) * scale / 2
    along = times * np.float32(_KNOTS - 1)
    knots = np.minimum(np.floor(along), _KNOTS - 2)
    along -= knots
    at = streams * (_KNOTS - 1) + knots.astype(np.intp)
    return (starts.take(at) + along * (slopes.take(at) + along * bends.take(at))).clip(0, 1)


def hashed_fractions(keys: np.ndarray) -> np.ndarray:
    """In [0, 1)."""
    return _hashed(keys) / (1 << _POOL_BITS)


def _hashed(keys: np.ndarray) -> np.ndarray:
    mixed = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    return (mixed * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(64 - _POOL_BITS)).astype(np.intp)
