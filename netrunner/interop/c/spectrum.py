"""[mel]'s bands by a fast Fourier transform, which suits one window better than products do."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from netrunner.graph.builder import Signal
from netrunner.graph.tensor import Rows, View
from netrunner.interop.c.memory import MemoryMap
from netrunner.layers import Layer
from netrunner.layers.mel import Mel
from netrunner.layers.parts.scope import Scope
from netrunner.layers.parts.spectrum import hann_window, mel_triangles, turns


@dataclass(eq=False)
class MelBands:
    layer: Mel
    samples: View
    transform: View
    out: View
    rows = Rows.STEP

    @property
    def reads(self) -> list[View]:
        return [self.samples]

    @property
    def writes(self) -> list[View]:
        return [self.out, self.transform]

    @property
    def operations(self) -> int:
        """Additions and multiplications, roughly."""
        return self.layer.window * (5 * self.layer.window.bit_length() // 2 + 3)


def forward_with_fft(layer: Layer, scope: Scope, x: Signal) -> Signal:
    if type(layer) is Mel and layer.window.bit_count() == 1:
        return layer.forward_with(scope, x, partial(_trace_bands, layer))
    return layer.forward(scope, x)


def _trace_bands(layer: Mel, scope: Scope, samples: View) -> View:
    transform = scope.graph.tensor("transform", Rows.STEP, layer.window).view
    out = scope.graph.tensor("bands", Rows.STEP, layer.bands).view
    scope.graph.ops.append(MelBands(layer, samples, transform, out))  # type: ignore[arg-type]
    return out


class SpectrumWriter:
    def __init__(self, memory: MemoryMap) -> None:
        self._memory, self._tables = memory, dict[tuple[int, int, int], list[str]]()

    def bands(self, op: MelBands) -> str:
        layer = op.layer
        if (sizes := (layer.bands, layer.window, layer.sample_rate)) not in self._tables:
            tables = _tables(*sizes).items()
            self._tables[sizes] = [self._memory.constant(f"mel.{key}", x) for key, x in tables]
        taper, roots, spans, weights = self._tables[sizes]
        out, transform, samples = map(self._memory.address, op.writes + op.reads)
        return (
            f"model_power({transform}, {samples}, {layer.window}, {taper}, {roots});\n"
            f"model_filter({out}, {layer.bands}, {transform}, {spans}, {weights});"
        )


def _tables(bands: int, size: int, sample_rate: int) -> dict[str, np.ndarray]:
    """No band holds the frequency 0 or the highest, which the transform leaves out."""
    filters = mel_triangles(bands, np.arange(1, size // 2) / size, sample_rate).T
    spans = [np.flatnonzero(each)[[0, -1]] + (1, 2) for each in filters]
    return {
        "taper": (hann_window(size) / 2).astype(np.float32),
        "turns": turns(np.arange(size // 2) / size).T.astype(np.float32),
        "spans": np.array(spans, np.uint16),
        "filters": filters[filters > 0].astype(np.float32),
    }
