"""Histograms and maps of weights."""

from collections.abc import Mapping
from math import isqrt
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from netrunner.evaluation.plots import MAX_PANELS, drawing, literal, tidy
from netrunner.inspection.statistics import sample
from netrunner.inspection.tensors import NamedTensor
from netrunner.support.wording import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BINS = 60
_MOST_NAMED_ROWS = 14
_SAMPLE = 1 << 16
_MAP_HEIGHT, _MAP_WIDTH = 128, 512  # cells, each at least a pixel


def plot_weights(tensors: Mapping[str, NamedTensor], path: Path, title: str) -> None:
    """A row for each matrix or, if there is none, for each tensor."""
    filled = [each for each in tensors.values() if each.values.size]
    wanted = [each for each in filled if each.values.ndim == 2] or filled
    plotted = wanted[:MAX_PANELS]
    rows = max(1, len(plotted))
    with drawing(path, 11, 0.6 + 2.1 * rows) as figure:
        more = f" (the first {len(plotted)} of {len(wanted)})" if len(plotted) < len(wanted) else ""
        figure.suptitle(literal(title) + more)
        grid = figure.subplots(rows, 2, width_ratios=(2, 3), squeeze=False)
        for tensor, (left, right) in zip(plotted, grid, strict=False):
            _draw_histogram(left, tensor)
            _draw_map(right, tensor)


def _draw_histogram(axes: "Axes", tensor: NamedTensor) -> None:
    samples = {each.gate: sample(np.atleast_1d(each.values), _SAMPLE) for each in tensor.by_gate()}
    every = np.concatenate(list(samples.values()))
    edges = np.histogram_bin_edges(every, min(_BINS, 5 + isqrt(len(every) // len(samples)) // 2))
    for gate, values in samples.items():
        shares = np.histogram(values, edges)[0] / max(1, len(values))
        axes.stairs(shares, edges, label=gate, fill=len(samples) == 1, linewidth=1.2)
    if len(samples) > 1:
        axes.legend(frameon=False, fontsize="small", handlelength=1, loc="upper right")
        axes.margins(x=0.2)
    axes.set_title(literal(tensor.name), loc="left", fontsize="medium")
    axes.set_ylabel("share")
    tidy(axes)


def _draw_map(axes: "Axes", tensor: NamedTensor) -> None:
    from matplotlib import colormaps

    values = np.atleast_2d(tensor.values)
    values = values.reshape(-1, values.shape[-1])
    height, width = values.shape
    cells = _extremes(values)
    finite = np.abs(cells[np.isfinite(cells)])
    limit = float(np.quantile(finite, 0.995) or finite.max()) if finite.size else 0
    image = axes.imshow(
        np.ma.masked_invalid(cells),
        colormaps["RdBu_r"].with_extremes(bad="black"),
        vmin=-(limit or 1),
        vmax=limit or 1,
        aspect="auto",
        interpolation="nearest",
        extent=(0, width, height, 0),
    )
    axes.figure.colorbar(image, ax=axes, pad=0.01, aspect=12)
    axes.locator_params(integer=True, nbins=5)
    gates = [each.gate or "" for each in tensor.by_gate()]
    if len(gates) > 1:
        borders = np.linspace(0, width, len(gates) + 1)
        axes.set_xticks((borders[1:] + borders[:-1]) / 2, gates)
        axes.vlines(borders[1:-1], 0, height, "black", linewidth=0.8)
    if 0 < len(tensor.row_names) <= _MOST_NAMED_ROWS:
        labels = [literal(shortened(name, 24)) for name in tensor.row_names]
        axes.set_yticks(np.arange(height) + 0.5, labels, fontsize="x-small")
    if tensor.values.ndim < 2:
        axes.set_yticks([])
    caption = "inputs down, units across" if tensor.parameter and tensor.values.ndim == 2 else ""
    flaws = "; black is NaN or infinite" if finite.size < cells.size else ""
    axes.set_title((caption + flaws).lstrip("; "), loc="left", fontsize="small")


def _extremes(values: np.ndarray) -> np.ndarray:
    """Each cell shows the largest of the weights that it covers, so that no outlier is lost."""
    low = high = values
    for axis, most in enumerate([_MAP_HEIGHT, _MAP_WIDTH]):
        size = values.shape[axis]
        starts = np.arange(min(size, most)) * size // min(size, most)
        low, high = np.minimum.reduceat(low, starts, axis), np.maximum.reduceat(high, starts, axis)
    return np.where(high > -low, high, low).astype(float)
