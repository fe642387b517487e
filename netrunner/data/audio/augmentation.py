"""Seeded changes to training clips: their speed, their ends, their level, noise and masks."""

from math import exp

import numpy as np
import soxr

from netrunner.config import Config
from netrunner.data.audio.clips import in_steps
from netrunner.engine.batch import Batch, Packing

_STREAM = 3  # keeps these draws apart from the others that the seed decides
_DRAWS, _NOISE_SAMPLES = 1 << 16, 1 << 18
_NOISE_RANGE = 100  # the loudest noise over the quietest
_MOST_TRIMMED = 0.1  # of a clip, at each end


class SoundAugmentation:
    """An example's draws follow from its place in the run, however many processes share a batch."""

    def __init__(self, config: Config, sample_rate: int) -> None:
        self._options = options = config.data_options
        self._shift = options.time_shift * sample_rate
        self._is_on = any(
            [options.warp, options.gain, options.noise, self._shift, options.time_mask]
        )
        random = np.random.default_rng([config.net.seed, _STREAM])
        self._draws = np.hstack([random.standard_normal((_DRAWS, 2)), random.random((_DRAWS, 6))])
        self._noise = random.standard_normal(_NOISE_SAMPLES, np.float32)

    def apply(self, batch: Batch, first: int) -> None:
        """`first` is its first example's place in the run's order."""
        packing = batch.packing
        if not (self._is_on and len(batch.inputs)):
            return
        padded, lengths = packing.unpack(batch.inputs), packing.unsort(packing.lengths)
        draws = self._draws[(first + np.arange(len(lengths))) % _DRAWS].tolist()
        clips = [
            self._changed(steps[:length].ravel(), *row)
            for steps, length, row in zip(padded, lengths, draws, strict=True)
        ]
        steps, starts, lengths = in_steps(clips, padded.shape[2])
        batch.packing = Packing(lengths)
        batch.inputs = batch.packing.pack_joined(steps, starts)
        if batch.targets is not None:
            batch.targets = batch.packing.sort(packing.unsort(batch.targets))

    def _changed(
        self, samples: np.ndarray, speed: float, gain: float, *uniform: float
    ) -> np.ndarray:
        options, (before, after, mask_size, mask_place, noise_level, noise_place) = (
            self._options,
            uniform,
        )
        if options.warp:
            samples = soxr.resample(samples, exp(options.warp * min(max(speed, -3), 3)), 1, "QQ")
        # Each end is cut, or has quiet added.
        trim = min(self._shift, _MOST_TRIMMED * len(samples))
        lead, tail = (round(draw**2 * (self._shift + trim) - trim) for draw in (before, after))
        kept = samples[max(-lead, 0) : len(samples) + min(tail, 0)]
        changed = np.zeros(lead + len(samples) + tail, np.float32)
        inner = changed[max(lead, 0) :][: len(kept)]
        np.multiply(kept, exp(options.gain * gain), out=inner)
        level = options.noise * float(inner.max(initial=0)) / _NOISE_RANGE**noise_level
        masked = int(mask_size * options.time_mask * len(inner))
        inner[int(mask_place * (len(inner) - masked)) :][:masked] = 0
        if level:
            start = int(noise_place * _NOISE_SAMPLES / 2)
            noise = self._noise[start : start + len(changed)]
            changed += level * (
                noise if len(noise) == len(changed) else np.resize(noise, len(changed))
            )
        return changed
