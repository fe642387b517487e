"""Pairs of recordings in memory: one channel each, at one rate, and then in step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zlib import crc32

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.audio.files import is_silent, opened, read_channels, resampled
from netrunner.data.effect.latency import Response, best_match, measure_response, overlap
from netrunner.data.sources import SoundPair
from netrunner.support.errors import DataError
from netrunner.support.wording import counted

# Samples of the latency that stay. The response may begin unseen, and a network does better with
# a few steps to work in.
HEADROOM = 8
# A delay of up to this many samples is shorter than an audio interface's, so it is the device's.
# The network learns it, and its output then lines up with the recording.
OWN_DELAY = 32
_EARLY_ERROR = 2  # samples by which heavy distortion can make a response seem to start sooner
_FULL_SCALE, _CLIPPED_RUN = 0.98, 3
_UNUSED_CHANNEL = 10 ** (-30 / 20)  # of the loudest one's level
_COPY = 0.99995  # a correlation
_ALIKE, _SAME_LATENCY = 0.5, 8  # a correlation of two responses, and samples between them


@dataclass
class Take:
    pair: SoundPair
    dry: np.ndarray
    wet: np.ndarray
    checksum: int  # of the whole input
    response: Response | None  # unless the latency was given
    latency: int  # to remove; or in an aligned take, that was removed
    first: int = 0  # the samples before this are only history

    @property
    def name(self) -> str:
        return str(self.pair.target)

    def aligned(self, latency: int, sign: float = 1) -> "Take":
        dry, wet = overlap(self.dry, self.wet, latency)
        if not len(dry):
            cause = f"a latency of {latency:,} samples leaves nothing of the recording"
            raise DataError(cause, "lower latency in [data]", self.name)
        return replace(self, dry=dry, wet=wet if sign > 0 else -wet, latency=latency)

    def part(self, start: int, end: int, history: int) -> "Take":
        kept = slice(max(start - history, 0), end)
        return replace(self, dry=self.dry[kept], wet=self.wet[kept], first=start - kept.start)


def read_take(
    pair: SoundPair, rate: int, options: DataOptions, notes: list[str], measure: bool
) -> Take:
    dry = _read_sound(pair.input, rate, options.channel, "channel", notes)
    wet = _read_sound(pair.target, rate, options.target_channel, "target_channel", notes)
    if abs(len(dry) - len(wet)) > rate:
        lengths = f"{len(wet) / rate:.1f} s long, and its input {len(dry) / rate:.1f} s"
        notes.append(f"{pair.target}: it is {lengths}; only what both hold is used")
    response, latency = None, options.latency or 0
    if measure or options.latency is None:
        try:
            response = measure_response(dry, wet)
        except DataError as error:
            if options.latency is None:
                raise DataError(error.cause, error.fix, f"{pair.input} and {pair.target}") from None
    if response:
        are_in_step = -_EARLY_ERROR <= response.latency <= OWN_DELAY
        latency = 0 if are_in_step else response.latency - HEADROOM
        if not measure:
            _refuse_a_copy(*overlap(dry, wet, response.latency), pair)
    return Take(pair, dry, wet, crc32(dry.data), response, latency)


def in_step(takes: Sequence[Take], training: int, notes: list[str]) -> list[Take]:
    """All with one timing and polarity, which cuts into none of the first `training` responses."""
    placed = [(takes[0].latency, 1.0)]
    for take in takes[1:]:
        nearest = min(range(len(placed)), key=lambda at: _knob_distance(takes[at], take))
        placed.append(_placed_like(take, takes[nearest], *placed[nearest]))
    excess = max(
        each[0] - take.latency for take, each in zip(takes[:training], placed, strict=False)
    )
    for take, (latency, sign) in zip(takes, placed, strict=True):
        if take.response:
            notes.append(f"{take.name}: {_timing(take.response.latency, latency - excess, sign)}")
    return [take.aligned(at - excess, sign) for take, (at, sign) in zip(takes, placed, strict=True)]


def describe_move(latency: int, sign: float) -> str:
    """What `Take.aligned` does, to follow the word "was"."""
    moved = f"moved {counted(abs(latency), 'sample')} {'earlier' if latency > 0 else 'later'}"
    return " and ".join([moved] * bool(latency) + ["flipped in polarity"] * bool(sign < 0))


def _timing(measured: int, removed: int, sign: float) -> str:
    change = describe_move(removed, sign) or "left as it is"
    text = f"its latency is {measured:,} samples; it was {change}"
    if measured < -HEADROOM:
        return f"{text}. It starts before its input, so check that the two files aren't swapped"
    return text


def _knob_distance(one: Take, other: Take) -> float:
    return sum(abs(value - other.pair.knobs[name]) for name, value in one.pair.knobs.items())


def _placed_like(take: Take, other: Take, latency: int, sign: float) -> tuple[int, float]:
    """Its latency and sign, given the other's."""
    if not (take.response and other.response):
        return take.latency, sign
    lag, correlation = best_match(other.response.values, take.response.values, 256)
    matched = latency + lag + take.response.first - other.response.first
    if abs(correlation) < _ALIKE:
        matched, correlation = take.latency, 1
    # Turning a knob moves the response a little, which is for the network to learn.
    if _knob_distance(take, other) and abs(matched - latency) <= _SAME_LATENCY:
        matched = latency
    return matched, sign if correlation > 0 else -sign


def _refuse_a_copy(dry: np.ndarray, wet: np.ndarray, pair: SoundPair) -> None:
    if abs(np.corrcoef(dry[::7], wet[::7])[0, 1]) > _COPY:
        fix = "name the amplifier's recording, or its channel with target_channel= in [data]"
        raise DataError(
            "this is a copy of the input, so there is nothing to learn", fix, pair.target
        )


def _read_sound(
    path: Path, rate: int, channel: int | None, key: str, notes: list[str]
) -> np.ndarray:
    with opened(path) as file:
        channels, recorded_rate = read_channels(file, path), file.samplerate
    samples = np.ascontiguousarray(_one_channel(channels, channel, key, path, notes))
    if is_silent(samples):
        raise DataError("this recording is silent", "check the file, and its channels", path)
    if (clipped := _clipped(samples)).size:
        place = f"{clipped.size:,} samples, the first at {clipped[0] / recorded_rate:.2f} s"
        lesson = (
            "the model can't hear those peaks" if key == "channel" else "the model will clip too"
        )
        notes.append(f"{path}: it is clipped in {place}, so {lesson}; record it at a lower level")
    if recorded_rate != rate:
        notes.append(f"{path}: its sample rate is {recorded_rate:,} Hz; resampled to {rate:,} Hz")
    return resampled(samples, recorded_rate, rate)


def _one_channel(
    channels: np.ndarray, channel: int | None, key: str, path: Path, notes: list[str]
) -> np.ndarray:
    """They are never mixed, since two microphones or a stereo effect may cancel."""
    count = channels.shape[1]
    if count == 1 or not len(channels):
        return channels[:, 0]
    if channel:
        if channel > count:
            raise DataError(f"{key}={channel}, but it has {count} channels", f"lower {key}", path)
        return channels[:, channel - 1]
    levels = np.array([each.std() for each in channels.T])
    chosen = int(np.argmax(levels > _UNUSED_CHANNEL * levels.max()))
    if not (channels == channels[:, :1]).all():
        notes.append(f"{path}: using channel {chosen + 1} of {count}; {key}= in [data] picks one")
    return channels[:, chosen]


def _clipped(samples: np.ndarray) -> np.ndarray:
    """Where the signal stays flat at its extremes, if those are about full scale."""
    extremes = [each for each in (samples.min(), samples.max()) if abs(each) > _FULL_SCALE]
    places = np.flatnonzero(np.isin(samples, extremes))
    reach = _CLIPPED_RUN - 1
    return places if (places[reach:] - places[:-reach] == reach).any() else places[:0]
