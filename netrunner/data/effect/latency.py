"""Measures how late a recording of an amplifier is, from ordinary playing and with no test signal.

A whitened cross-correlation finds the delay roughly. The amplifier's impulse response is then
estimated, mostly from the quiet moments in which it is nearly linear, and its start is the latency.
"""

from typing import NamedTuple

import numpy as np
from numpy.fft import irfft, rfft
from numpy.lib.stride_tricks import sliding_window_view

from netrunner.data.effect.levels import BLOCK, block_levels, sounding
from netrunner.support.errors import DataError

_EXCERPT = 1 << 21  # samples, of which the delay may be up to a quarter
_RELATED, _CLEARLY_RELATED = 10, 60  # a correlation's peak, in deviations of its other values
_COHERENT = 0.2
_FRAME, _MOST_FRAMES = 4096, 1500
_LONGEST_RISE = 100  # samples from the start of a response to its peak
_SURE, _LIKELY = (6, 0.25), (3, 0.08)  # a value counts above so many deviations, and of the peak
_SMOOTHING = 64  # frequencies
_FAINTEST = 1e-6  # of the target's mean power at a frequency
_CEPSTRUM = 24  # terms, which follow a spectrum's shape but not its notes
_LEAST_SLIP = 8  # samples; other playing alone may move a correlation's peak by a few
_SHORTEST_PART = 1 << 16


class Response(NamedTuple):
    """`values` have an impulse response's phases, and begin at a delay of `first` samples."""

    values: np.ndarray
    first: int
    latency: int


def measure_response(dry: np.ndarray, wet: np.ndarray) -> Response:
    """Raises a DataError, which names no file, if the two don't keep in step."""
    start = int(sounding(dry).argmax()) * BLOCK
    start = max(min(start, len(dry) - _EXCERPT), 0)
    correlation = _whitened_correlation(*(x[start : start + _EXCERPT] for x in (dry, wet)))
    delay, strength = int(correlation.argmax()) - len(correlation) // 2, correlation.max()
    if strength > _RELATED:
        values, _, coherence = _impulse_response(*overlap(dry, wet, delay))
    # Two pieces in one tempo correlate a little, as their notes begin together.
    if strength <= _RELATED or (strength < _CLEARLY_RELATED and coherence < _COHERENT):
        raise DataError(
            "the target doesn't follow the input, so the two files don't belong together",
            "use the amplifier's recording of this very input, starting within a few seconds of "
            "it; or to skip this check, set latency= in [data]",
        )
    _refuse_slipping(*overlap(dry, wet, delay))
    first = delay + int(np.abs(values).argmax()) - _FRAME  # of the response centred on its peak
    values, phases, _ = _impulse_response(*overlap(dry, wet, first + _FRAME // 2))
    return Response(phases, first, first + _onset(values))


def overlap(dry: np.ndarray, wet: np.ndarray, latency: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples that both have, once the target is moved this much earlier."""
    dry, wet = dry[max(-latency, 0) :], wet[max(latency, 0) :]
    return dry[: len(wet)], wet[: len(dry)]


def best_match(reference: np.ndarray, other: np.ndarray, reach: int) -> tuple[int, float]:
    """How much later `other` is, within `reach`, and its correlation there, from -1 to 1."""
    size = 1 << (max(len(reference), len(other)) + reach).bit_length()
    products = irfft(rfft(other, size) * rfft(reference, size).conj())[np.arange(-reach, reach + 1)]
    best, scale = int(np.abs(products).argmax()), np.linalg.norm(reference) * np.linalg.norm(other)
    return best - reach, float(products[best] / scale) if scale else 0.0


def _whitened_correlation(dry: np.ndarray, wet: np.ndarray) -> np.ndarray:
    """Its size in deviations, with no delay in the middle. Every frequency counts alike."""
    if min(len(dry), len(wet)) < _FRAME:
        return np.zeros(1)
    size = 1 << (max(len(dry), len(wet)) * 3 // 2).bit_length()
    cross = rfft(_levelled(wet), size) * rfft(_levelled(dry), size).conj()
    sizes = np.abs(irfft(cross / (np.abs(cross) + np.float32(1e-20))))
    reach = min(size // 4, _EXCERPT // 4)
    sizes = np.roll(sizes, reach)[: 2 * reach]
    peak = int(sizes.argmax())
    return sizes / (_deviation(sizes[max(peak - 2 * _FRAME, 0) : peak + 2 * _FRAME]) or 1)


def _levelled(samples: np.ndarray) -> np.ndarray:
    """At an even level, and faded at each end so that two cuts don't pass for a match."""
    levels = block_levels(samples)
    gains = 1 / (levels + 0.03 * levels.max() + 1e-12)
    gains[[0, -1]] = 0
    middles = (np.arange(len(gains)) + 0.5) * BLOCK
    gains = np.interp(np.arange(len(samples)), middles, gains).astype(np.float32)
    return (samples - samples.mean()) * gains


def _deviation(values: np.ndarray) -> float:
    """Of noise about 0, whatever a few of the values are."""
    return 1.48 * float(np.median(np.abs(values)))


def _refuse_slipping(dry: np.ndarray, wet: np.ndarray) -> None:
    """Two clocks drift apart, and a dropped buffer moves all that follows it."""
    both = np.flatnonzero(sounding(dry) & sounding(wet)) * BLOCK
    size = min(len(both) * BLOCK // 3, 4 * _SHORTEST_PART)
    if size < _SHORTEST_PART:
        return
    early, late = (
        _whitened_correlation(dry[start : start + size], wet[start : start + size])
        for start in (both[0], both[-1] - size)
    )
    weaker, stronger = sorted([early.max(), late.max()])
    fix = "play and record through one interface in one pass, or cut both files before the fault"
    if weaker < _RELATED and stronger > _CLEARLY_RELATED:
        raise DataError("the target follows the input at only one end of the recording", fix)
    first, last = int(early.argmax()), int(late.argmax())
    crossed = max(early[last] / early[first], late[first] / late[last])
    if weaker > _RELATED and abs(last - first) > _LEAST_SLIP and crossed < 0.5:
        cause = f"the target slips by {last - first:+,} samples between the start and the end"
        raise DataError(cause, fix)


def _impulse_response(dry: np.ndarray, wet: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """By weighted least squares at each frequency, with no delay in the middle.

    Then the same with its phases alone, which compare between recordings; and the share of
    the target that it explains, in the band where that is greatest.
    """
    starts = np.flatnonzero(sounding(dry)) * BLOCK
    starts = starts[starts <= len(dry) - _FRAME]
    starts, window = starts[:: len(starts) // _MOST_FRAMES + 1], np.hanning(_FRAME) ** 2
    if not len(starts):
        return np.zeros(_FRAME), np.zeros(_FRAME), 0.0
    x, y = (
        rfft(sliding_window_view(each, _FRAME)[starts] * window.astype(np.float32))[:, 1:]
        for each in (dry, wet)
    )
    # Distortion is this estimate's noise, and is strong where the target is.
    powers = np.abs(y) ** 2
    powers += _FAINTEST * powers.mean() + 1e-20
    smoothed = powers.reshape(len(y), -1, _SMOOTHING).mean(2)
    weights = np.repeat(1 / (smoothed + 1e-3 * smoothed.mean(0)), _SMOOTHING, 1)
    cross, heard = np.sum(weights * x.conj() * y, 0), np.sum(weights * powers, 0)
    given = np.sum(weights * np.abs(x) ** 2, 0) + 1e-20
    coherence = np.abs(cross) ** 2 / given / heard
    # Causal filters, which leave the start where it is, even out the estimate's own noise and
    # fade the highest frequencies, where a converter's filter rings ahead of its sound.
    evening = _minimum_phase(np.log(given / heard / np.maximum(1 - coherence, 1e-3)) / 2)
    evening *= rfft([1, 2, 1], _FRAME)
    response = np.roll(irfft(np.append(0, cross / given) * evening), _FRAME // 2)
    phases = np.roll(irfft(np.append(0, cross / np.sqrt(given * heard))), _FRAME // 2)
    return response, phases, float(coherence.reshape(-1, _SMOOTHING).mean(1).max())


def _minimum_phase(log_gains: np.ndarray) -> np.ndarray:
    """The spectrum of the quickest causal filter with about these gains, smoothed."""
    cepstrum = irfft(np.append(log_gains[0], log_gains))
    return np.exp(rfft(cepstrum[:_CEPSTRUM] * np.linspace(2, 0, _CEPSTRUM), _FRAME) - cepstrum[0])


def _onset(response: np.ndarray) -> int:
    """The first large value, or the start of the slope that leads up to it."""
    sizes = np.abs(response)
    peak = int(sizes.argmax())
    earliest = max(peak - _LONGEST_RISE, 0)
    noise = _deviation(response[max(earliest - 4 * _LONGEST_RISE, 0) : earliest + 1])
    sure, likely = (max(n * noise, share * sizes[peak]) for n, share in (_SURE, _LIKELY))
    onset = earliest + int(np.argmax(sizes[earliest:] >= min(sure, sizes[peak])))
    while (
        onset > earliest and likely < response[onset - 1] * np.sign(response[onset]) < sizes[onset]
    ):
        onset -= 1
    return onset
