"""Runs sound through a model of an amplifier or a pedal, in as many pieces as it comes in."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import soundfile
import soxr

from netrunner.data.audio.files import opened, read_channels, sound_errors
from netrunner.data.effect.codec import EffectCodec
from netrunner.data.effect.knobs import scaled_knobs
from netrunner.data.effect.splitting import SETTLING_SECONDS
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, even_packing
from netrunner.engine.predictor import Predictor, require_finite
from netrunner.support.errors import NetrunnerError
from netrunner.support.files import replacing
from netrunner.support.terminal import note

_CALL_ROWS = 1024  # few enough for their gates to stay in cache
_BLOCK = 1 << 16  # samples read from a file at a time
_FORMATS = {".wav": ("WAV", "FLOAT"), ".flac": ("FLAC", "PCM_24")}
_LARGEST_WAV = (1 << 32) - 4096


class EffectRunner:
    """Each channel is a stream of its own, and starts as if silence had come before it."""

    def __init__(
        self, weights: Arena, codec: EffectCodec, knobs: Mapping[str, float], channels: int = 1
    ) -> None:
        self._predictor, self._codec, self.channels = Predictor(weights), codec, channels
        self._carry = np.ones(channels, np.float32)
        self.turn(knobs)
        self(np.zeros((round(SETTLING_SECONDS * codec.sample_rate), channels), np.float32))

    def turn(self, knobs: Mapping[str, float]) -> None:
        self._static = np.tile(scaled_knobs(self._codec.knobs, knobs), (self.channels, 1))

    def state(self) -> dict[str, np.ndarray]:
        return self._predictor.state()

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """[samples, channels] at the model's rate, going on from the last call."""
        inputs, steps = samples / self._codec.input_level, -(-_CALL_ROWS // self.channels)
        outputs = np.empty(samples.shape, np.float32)
        for start in range(0, len(samples), steps):
            part = inputs[start : start + steps]
            packing = even_packing(self.channels, len(part))
            batch = Batch(packing, part.reshape(-1, 1), static=self._static, carry=self._carry)
            outputs[start : start + steps] = self._predictor(batch).reshape(part.shape)
        require_finite(outputs)
        return outputs * self._codec.target_level

    def at_rate(self, blocks: Iterable[np.ndarray], rate: int) -> Iterator[np.ndarray]:
        """A whole sound of any rate. What comes out has that rate, and the same length."""
        if rate == self._codec.sample_rate:
            yield from map(self, blocks)
            return
        rates, owed = (rate, self._codec.sample_rate), 0
        inward, outward = (soxr.ResampleStream(*x, self.channels) for x in (rates, rates[::-1]))
        for block in blocks:
            result = outward.resample_chunk(self(inward.resample_chunk(block)))
            owed += len(block) - len(result)
            yield result
        padding = np.zeros((rate // 100, self.channels), np.float32)  # against rounding down
        yield outward.resample_chunk(self(inward.resample_chunk(padding, True)), True)[:owed]


def processed_blocks(
    weights: Arena,
    codec: EffectCodec,
    knobs: Mapping[str, float],
    file: soundfile.SoundFile,
    path: Path,
) -> Iterator[np.ndarray]:
    def blocks() -> Iterator[np.ndarray]:
        with sound_errors(path):
            while len(block := read_channels(file, path, _BLOCK)):
                yield block

    runner = EffectRunner(weights, codec, knobs, file.channels)
    if file.samplerate != codec.sample_rate:
        rates = f"from {file.samplerate:,} Hz to the model's {codec.sample_rate:,} Hz, and back"
        note(f"{path}: resampled {rates}")
    return runner.at_rate(blocks(), file.samplerate)


def write_processed(
    weights: Arena, codec: EffectCodec, knobs: Mapping[str, float], source: Path, output: Path
) -> None:
    """With the input's rate, length and channels."""
    if output.suffix.lower() not in _FORMATS:
        raise NetrunnerError(
            "can't write sound to this kind of file", "name it .wav or .flac", output
        )
    (kind, subtype), peak = _FORMATS[output.suffix.lower()], 0.0
    with opened(source) as file:
        blocks = processed_blocks(weights, codec, knobs, file, source)
        kind = "RF64" if kind == "WAV" and 4 * file.frames * file.channels > _LARGEST_WAV else kind
        with replacing(output) as raw:
            try:
                with soundfile.SoundFile(
                    os.dup(raw.fileno()), "w", file.samplerate, file.channels, subtype, format=kind
                ) as written:
                    for block in blocks:
                        peak = max(peak, np.abs(block).max(initial=0))
                        written.write(block)
            except soundfile.LibsndfileError as error:
                raise NetrunnerError(
                    f"can't write it: {error.error_string}", "check the disk", output
                ) from None
    if peak > 1 and kind == "FLAC":
        note(f"{output}: peaks of up to {peak:.2f} were clipped; a .wav file would keep them")
