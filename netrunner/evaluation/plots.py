"""Pictures of training and of forecasts. matplotlib is imported only when one is drawn."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netrunner.support.errors import NetrunnerError
from netrunner.support.files import replacing
from netrunner.support.terminal import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from netrunner.data.series.panels import Forecast

FORMATS = ("png", "svg", "pdf")
BLUE, ORANGE = "#2a6fb0", "#d9662b"
MAX_PANELS = 12
_MAX_POINTS = 1000  # about one for each pixel across
_MAX_LABEL = 70


def picture_format(path: Path) -> str:
    """Call it before slow work, to refuse a bad name early."""
    suffix = path.suffix.lower().lstrip(".")
    if suffix not in FORMATS:
        raise NetrunnerError("can't draw this kind of file", "name it .png, .svg or .pdf", path)
    return suffix


@contextmanager
def drawing(path: Path, width: float, height: float, fit: bool = True) -> Iterator["Figure"]:
    """A figure, sized in inches, that is saved whole. `fit` spaces its panels, which is slow."""
    kind = picture_format(path)
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=110, layout="constrained" if fit else None)
    yield figure
    with replacing(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure.savefig(file, format=kind)


def literal(text: object) -> str:
    """Users' text as a label: short, on one line, and never read as mathematics."""
    shown = " ".join(plain(text).encode(errors="backslashreplace").decode().split())
    if len(shown) > _MAX_LABEL:
        shown = shown[: _MAX_LABEL - 1] + "…"
    return shown.replace("$", r"\$")


def tidy(axes: "Axes") -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.6)


def plot_losses(records: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Training and validation loss against updates, from the records of metrics.jsonl."""
    curves = {key: _curve(records, key) for key in ("loss", "valid_loss")}
    with drawing(path, 8, 4.5, fit=False) as figure:
        from matplotlib.ticker import LogLocator, MaxNLocator

        figure.subplots_adjust(0.1, 0.12, 0.97, 0.96)
        axes = figure.subplots()
        for key, name, colour in [("loss", "training", BLUE), ("valid_loss", "validation", ORANGE)]:
            steps, losses = _thinned(*curves[key])
            if len(steps):
                marker = "o" if len(steps) < 40 else ""
                axes.plot(steps, losses, color=colour, label=name, marker=marker, markersize=3)
        steps, losses = curves["valid_loss"]
        if len(steps):
            best = losses.argmin()
            label = f"best: {losses[best]:.4g} at update {steps[best]:,.0f}"
            axes.plot(steps[best], losses[best], "*", color="black", markersize=10, label=label)
        every = np.concatenate([losses for _, losses in curves.values()])
        if len(every):
            axes.legend(frameon=False, loc="upper right")
            if 0 < 10 * every.min() < every.max():
                axes.set_yscale("log")
                wide = every.max() > 1000 * every.min()
                axes.yaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_formatter("")
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=(1, 2, 5, 10)))
        axes.set(xlabel="update", ylabel="loss")
        tidy(axes)


def plot_runs(runs: Mapping[str, Sequence[Mapping[str, Any]]], path: Path) -> None:
    """The training and the validation losses of several runs, by name."""
    with drawing(path, 11, 4.5) as figure:
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, key, title in zip(
            panels, ("loss", "valid_loss"), ("training", "validation"), strict=True
        ):
            lines = [
                axes.plot(*_thinned(*_curve(each, key)), marker=".")[0] for each in runs.values()
            ]
            axes.set(xlabel="update", title=f"{title} loss")
            tidy(axes)
        low, high = panels[0].dataLim.intervaly
        panels[0].set_yscale("log" if 0 < 10 * low < high else "linear")
        panels[1].legend(lines, list(map(literal, runs)), frameon=False)


def _curve(records: Sequence[Mapping[str, Any]], key: str) -> tuple[np.ndarray, np.ndarray]:
    points = np.array([(each["step"], each.get(key)) for each in records], float).reshape(-1, 2)
    points = points[np.isfinite(points[:, 1])]
    return points[:, 0], points[:, 1]


def _thinned(steps: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means of neighbours, so that a long run is as quick to draw as a short one."""
    if len(steps) <= _MAX_POINTS:
        return steps, losses
    starts = np.arange(_MAX_POINTS) * len(steps) // _MAX_POINTS
    counts = np.diff(starts, append=len(steps))
    return np.add.reduceat(steps, starts) / counts, np.add.reduceat(losses, starts) / counts


def plot_forecast(forecasts: Iterable["Forecast"], path: Path) -> None:
    """A panel for each of the first few forecasts."""
    shown = list(islice(forecasts, MAX_PANELS + 1))
    more, shown = len(shown) > MAX_PANELS, shown[:MAX_PANELS]
    columns = 1 if len(shown) <= 4 else 2
    rows = -(-len(shown) // columns)
    with drawing(path, 4 + 4 * columns, 1.8 + 2 * rows) as figure:
        for index, forecast in enumerate(shown):
            axes = figure.add_subplot(rows, columns, index + 1)
            _draw_forecast(axes, forecast)
            if index == 0:
                axes.legend(frameon=False, ncols=4, loc="lower right", bbox_to_anchor=(1, 0.97))
        figure.supxlabel(literal(shown[0].time_label), fontsize="medium")
        if more:
            figure.suptitle(f"the first {len(shown)} forecasts; --series chooses others")


def _draw_bands(axes: "Axes", forecast: "Forecast") -> None:
    """From the outermost quantiles inward. Darker bands are the likelier."""
    levels, quantiles = sorted(forecast.quantiles), forecast.quantiles
    for low, high in zip(levels[: len(levels) // 2], reversed(levels), strict=False):
        band = (forecast.times, quantiles[low], quantiles[high])
        label = f"{high - low:.0%} band" if low == levels[0] else ""
        if len(forecast.times) == 1:
            axes.vlines(*band, color=ORANGE, alpha=0.3, linewidth=5, label=label)
        else:
            axes.fill_between(*band, color=ORANGE, alpha=0.2, linewidth=0, label=label)


def _draw_forecast(axes: "Axes", forecast: "Forecast") -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    actual = "actual" if forecast.is_backtest else "history"
    axes.plot(forecast.history_times, forecast.history, color=BLUE, linewidth=1.2, label=actual)
    _draw_bands(axes, forecast)
    marker = "o" if len(forecast.times) < 40 else ""
    axes.plot(
        forecast.times, forecast.values, color=ORANGE, marker=marker, markersize=3, label="forecast"
    )
    if len(forecast.history) and not forecast.is_backtest:
        start, end = forecast.history_times[-1], forecast.times[0]
        if start < end:
            axes.plot([start, end], [forecast.history[-1], forecast.values[0]], ":", color=ORANGE)
    if np.asarray(forecast.times).dtype.kind == "M":
        locator = AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.set_title(literal(forecast.title), loc="left", fontsize="medium")
    tidy(axes)
