"""Sound files of any rate, depth and number of channels, as floats."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from netrunner.data.audio.damage import damage_of
from netrunner.support.errors import DataError
from netrunner.support.files import reading_errors

_LOUDEST = 1000  # floats may pass 1, but not as far as unscaled whole numbers do
_SILENT_RANGE = 2.5 / 32768  # 16-bit dither moves one step each way
_LOWEST_RATE = 1000
_FIX = "copy it again, save it from a sound editor as plain WAV, or leave it out"


@contextmanager
def opened(path: Path, check: bool = True) -> Iterator[soundfile.SoundFile]:
    """To `check` for damage may take reading the whole file."""
    with (
        reading_errors(path, DataError),
        path.open("rb") as raw,
        sound_errors(path),
        soundfile.SoundFile(os.dup(raw.fileno())) as file,
    ):
        if check and path.is_file() and (damage := damage_of(file, path)):
            raise DataError(damage, _FIX, path)
        if file.samplerate < _LOWEST_RATE:
            cause = f"a sample rate of {file.samplerate} Hz is too low for sound"
            raise DataError(cause, _FIX, path)
        yield file


@contextmanager
def sound_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        cause = f"this is not a sound file, or it is damaged: {error.error_string.rstrip('.')}"
        raise DataError(cause, _FIX, path) from None


def read_channels(file: soundfile.SoundFile, path: Path, frames: int = -1) -> np.ndarray:
    """[samples, channels], from where the file now stands."""
    channels = file.read(frames, "float32", always_2d=True)
    if not np.abs(channels).max(initial=0) <= _LOUDEST:
        cause = "this file holds samples that are not numbers, or are far outside -1 to 1"
        raise DataError(cause, "scale it to that range, or leave it out", path)
    return channels


def read_mono(file: soundfile.SoundFile, path: Path, frames: int = -1) -> np.ndarray:
    """The mean of the channels."""
    channels = read_channels(file, path, frames)
    return channels[:, 0] if file.channels == 1 else channels.mean(1)


def resampled(samples: np.ndarray, rate: float, wanted: float, quality: str = "HQ") -> np.ndarray:
    return samples if rate == wanted else soxr.resample(samples, rate, wanted, quality)


def is_silent(samples: np.ndarray) -> bool:
    return not len(samples) or np.ptp(samples) < _SILENT_RANGE
