"""The power spectrum of a window of samples, traced, and the mel filters that follow it.

The Fourier transform is Cooley and Tukey's in two stages: sums of the window's 16 parts, then one
small product for each sum. That takes far less arithmetic and storage than a whole matrix.
"""

import numpy as np

from netrunner.graph.expr import ZERO, Expr, load
from netrunner.graph.tensor import View
from netrunner.layers.parts.scope import Scope

PARTS = 16
_RESIDUES = range(PARTS // 2 + 1)  # of a frequency's number; the others mirror these
_LOWEST_HERTZ = 60  # below this lie offsets and hum


def power_spectrum(scope: Scope, samples: View) -> Expr:
    """Under a Hann window, in the order of `_frequencies`. A full-scale tone has a power near 1."""
    graph, size, length = scope.graph, samples.width, samples.width // PARTS
    tapers = scope.constant("window", hann_window(size)).value.split(PARTS)
    parts = [
        load(part) * load(taper) for part, taper in zip(samples.split(PARTS), tapers, strict=True)
    ]
    sums = []
    for residue in _RESIDUES:
        real, imaginary = (
            sum((part * weight for part, weight in zip(parts, row, strict=True) if weight), ZERO)
            for row in turns(residue * np.arange(PARTS) / PARTS).round(12).tolist()
        )
        twiddles = scope.constant(f"twiddles{residue}", turns(residue * np.arange(length) / size))
        cosine, sine = map(load, twiddles.value.split(2))
        sums += [real * cosine - imaginary * sine, real * sine + imaginary * cosine]
    cosines, sines = turns(np.outer(np.arange(length), np.arange(length)) / length)
    transform = scope.constant_matrix("fourier", np.block([[cosines, sines], [-sines, cosines]]))
    powers = []
    for pair in graph.concatenate(sums, "sums").value.split(len(_RESIDUES)):
        real, imaginary = map(load, graph.product(load(pair), transform, "spectrum").split(2))
        powers.append(real * real + imaginary * imaginary)
    return graph.concatenate(powers, "power")


def hann_window(size: int) -> np.ndarray:
    return (1 - np.cos(2 * np.pi * np.arange(size) / size)) * 2 / size


def mel_filters(bands: int, size: int, sample_rate: int) -> np.ndarray:
    """[frequencies, bands]: triangles of height 1, for what `power_spectrum` gives."""
    numbers = _frequencies(size)
    triangles = mel_triangles(bands, numbers / size, sample_rate)
    return triangles / np.bincount(numbers)[numbers, None]  # some frequencies come twice


def mel_triangles(bands: int, frequencies: np.ndarray, sample_rate: int) -> np.ndarray:
    """The same, for any frequencies in cycles a sample."""
    mels = _mels(frequencies * sample_rate)
    low, high = _mels(np.array([_LOWEST_HERTZ, sample_rate / 2]))
    places = (mels - low) / (high - low) * (bands + 1) - 1
    return np.maximum(1 - np.abs(places[:, None] - np.arange(bands)), 0)


def _frequencies(size: int) -> np.ndarray:
    """In cycles for each window."""
    numbers = (np.array(_RESIDUES)[:, None] + np.arange(0, size, PARTS)).ravel()
    return np.minimum(numbers, size - numbers)


def _mels(hertz: np.ndarray) -> np.ndarray:
    return 2595 * np.log10(1 + hertz / 700)


def turns(fractions: np.ndarray) -> np.ndarray:
    """The real and the imaginary parts of exp(-2 pi i x)."""
    return np.array([np.cos(2 * np.pi * fractions), -np.sin(2 * np.pi * fractions)])
