"""A model of an amplifier or a pedal, run on sound in its own units."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from netrunner.api.arrays import finite, numbers, wrong_shape
from netrunner.data.audio.files import opened
from netrunner.data.codec import Codec
from netrunner.data.effect.codec import EffectCodec
from netrunner.data.effect.knobs import range_notes
from netrunner.engine.arena import Arena
from netrunner.evaluation.effects import EffectRunner, processed_blocks, write_processed
from netrunner.support.errors import NetrunnerError
from netrunner.support.files import FilePath
from netrunner.support.terminal import note_once_each

Knobs = Mapping[str, float] | None
_MOST_CHANNELS = 64


class HasWeights(Protocol):
    @property
    def codec(self) -> Codec | None: ...

    def arena(self, rows: float = 0) -> Arena: ...


class Effect:
    """Processes sound block by block at `sample_rate`, and keeps its state, as a plug-in does."""

    def __init__(self, model: HasWeights, knobs: Knobs = None, channels: int = 1) -> None:
        self._knobs, self._codec = dict(knobs or {}), _codec_of(model, knobs)
        self.sample_rate = self._codec.sample_rate
        self._runner = EffectRunner(model.arena(), self._codec, self._knobs, channels)

    def __call__(self, block: ArrayLike) -> np.ndarray:
        """(samples,) or (samples, channels), from -1 to 1. The result has the same shape."""
        samples, channels = _samples(block), self._runner.channels
        if samples.shape[1] != channels:
            raise wrong_shape("block", np.shape(block), f"(samples, {channels})")
        return self._runner(samples).reshape(np.shape(block))

    def turn(self, knobs: Mapping[str, float]) -> None:
        """Set some of the knobs, from the next block on."""
        self._runner.turn(self._knobs | dict(knobs))
        self._knobs |= knobs


def predict_sound(
    model: HasWeights,
    sound: Any,
    knobs: Knobs = None,
    sample_rate: int | None = None,
    output: FilePath | None = None,
) -> Any:
    """The samples, from a file or from an array that has `sample_rate`; or with `output`, None."""
    codec, knobs, is_file = _codec_of(model, knobs), knobs or {}, isinstance(sound, str | PathLike)
    if (output and not is_file) or (sample_rate and is_file):
        raise NetrunnerError(
            "output is for a sound file, and sample_rate for an array", "leave it out"
        )
    if output:
        return write_processed(model.arena(), codec, knobs, Path(sound), Path(output))
    if is_file:
        with opened(Path(sound)) as file:
            blocks = processed_blocks(model.arena(), codec, knobs, file, Path(sound))
            result = np.concatenate([np.zeros((0, file.channels), np.float32), *blocks])
        return result[:, 0] if result.shape[1] == 1 else result
    if sample_rate is not None and not 1000 <= sample_rate <= 1e6:
        raise NetrunnerError(
            f"{sample_rate} Hz is not a usable sample rate", "give one such as 44100"
        )
    samples = _samples(sound)
    runner = EffectRunner(model.arena(), codec, knobs, samples.shape[1])
    blocks = runner.at_rate([samples], int(sample_rate or codec.sample_rate))
    return np.concatenate(list(blocks)).reshape(np.shape(sound))


def _codec_of(model: HasWeights, knobs: Knobs) -> EffectCodec:
    if not isinstance(model.codec, EffectCodec):
        raise NetrunnerError("this model doesn't turn sound into sound", "use predict or stream")
    note_once_each(range_notes(model.codec.knobs, knobs or {}))
    return model.codec


def _samples(sound: ArrayLike) -> np.ndarray:
    samples = finite("sound", numbers("sound", sound))
    if samples.dtype.kind != "f":
        raise NetrunnerError("the samples are whole numbers", "scale them to floats from -1 to 1")
    if not (samples.ndim == 1 or (samples.ndim == 2 and 0 < samples.shape[1] <= _MOST_CHANNELS)):
        raise wrong_shape("sound", samples.shape, "(samples,) or (samples, channels)")
    return np.ascontiguousarray(samples[:, None] if samples.ndim == 1 else samples, np.float32)
