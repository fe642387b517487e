"""Seeded changes to training clips: their pace, pitch and level, their ends, masks and noise."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netrunner.config import Config
from netrunner.data.audio.clips import in_steps
from netrunner.data.audio.files import resampled
from netrunner.engine.batch import Batch, Packing

_STREAM = 3  # keeps these draws apart from the others that the seed decides
_POOL = 1 << 17  # of draws, and of samples of noise
_FURTHEST_DRAW = 2.5  # deviations
_NOISE_RANGE = 100  # the loudest noise over the quietest
_NOISY_SHARE = 0.7  # the other clips show the network what digital silence is like
_MOST_TRIMMED = 0.1  # of a clip, at each end


class _Draws(NamedTuple):
    """One of each for each clip. The first three are normal, and the others from 0 to 1."""

    pace: np.ndarray
    pitch: np.ndarray
    gain: np.ndarray
    lead: np.ndarray
    tail: np.ndarray
    mask_size: np.ndarray
    mask_place: np.ndarray
    noise_level: np.ndarray
    noise_place: np.ndarray


class SoundAugmentation:
    """A clip's draws follow from its place in the run, however many processes share a batch."""

    def __init__(self, config: Config, sample_rate: int, hop: int) -> None:
        self._options, self._hop = config.data_options, hop
        self._shift = self._options.time_shift * sample_rate
        random = np.random.default_rng([config.net.seed, _STREAM])
        normal = random.standard_normal((3, _POOL), np.float32).clip(
            -_FURTHEST_DRAW, _FURTHEST_DRAW
        )
        self._draws = np.vstack([normal, random.random((6, _POOL), np.float32)])
        self._noise = sliding_window_view(random.standard_normal(_POOL + hop, np.float32), hop)

    def apply(self, batch: Batch, first: int) -> None:
        """`first` is its first example's place in the run's order."""
        if not len(batch.inputs):
            return
        old, options = batch.packing, self._options
        draws = _Draws(*self._draws[:, (first + np.arange(len(old.order))) % _POOL])
        samples, starts, lengths = self._joined(batch, draws)
        batch.packing, places = self._places(lengths, draws)
        clips, steps = batch.packing.positions
        batch.inputs = sliding_window_view(samples, self._hop)[starts[clips] + places]
        if options.noise:
            peaks = np.maximum.reduceat(samples, starts)
            quietness = draws.noise_level / _NOISY_SHARE
            levels = options.noise * peaks / _NOISE_RANGE**quietness * (quietness < 1)
            offsets = (draws.noise_place * _POOL).astype(np.intp)[clips] + steps * self._hop
            noise = self._noise[offsets % _POOL]
            noise *= levels[clips, None]
            batch.inputs += noise
        if options.gain:
            batch.inputs *= np.exp(options.gain * draws.gain)[clips, None]
        if batch.targets is not None:
            batch.targets = batch.packing.sort(old.unsort(batch.targets))

    def _joined(self, batch: Batch, draws: _Draws) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The clips end to end, each between steps of silence; their starts; their lengths."""
        packing, hop = batch.packing, self._hop
        lengths, (clips, steps) = packing.unsort(packing.lengths), packing.positions
        starts = np.cumsum(lengths + 1) - lengths
        joined = np.zeros((len(steps) + len(lengths) + 1, hop), np.float32)
        joined[starts[clips] + steps] = batch.inputs
        if self._options.pitch:
            speeds, silence = np.exp(self._options.pitch * draws.pitch), np.zeros(hop, np.float32)
            sped = [
                np.append(resampled(joined[start:][:length].ravel(), speed, 1, "LQ"), silence)
                for start, length, speed in zip(starts, lengths, speeds.tolist(), strict=True)
            ]
            joined, starts, lengths = in_steps([silence, *sped], hop)
            starts, lengths = starts[1:], lengths[1:] - 1
        return joined.ravel(), starts * hop, lengths * hop

    def _places(self, lengths: np.ndarray, draws: _Draws) -> tuple[Packing, np.ndarray]:
        """The new steps, and the sample of its clip at which each starts.

        The pace changes as whole steps are skipped or repeated, which leaves the pitch alone.
        """
        options, hop = self._options, self._hop
        # Each end is cut, or has quiet added. Most move only a little.
        trim = np.minimum(self._shift, _MOST_TRIMMED * lengths)
        lead, tail = (each**2 * (self._shift + trim) - trim for each in (draws.lead, draws.tail))
        paces = np.exp(options.warp * draws.pace)
        packing = Packing(np.ceil((lead + lengths + tail) / hop / paces))
        clips, steps = packing.positions
        places = (steps * paces[clips]).astype(np.intp) * hop - lead.astype(np.intp)[clips]
        masked = draws.mask_size * options.time_mask * lengths
        into_mask = places - (draws.mask_place * (lengths - masked))[clips]
        places[(into_mask >= 0) & (into_mask < masked[clips])] = -hop
        return packing, places.clip(-hop, lengths[clips])
