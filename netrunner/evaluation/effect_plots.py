"""What `eval --plot` draws for sound: waveforms and spectra of the target and the model."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from netrunner.evaluation.effect_scores import Rendering
from netrunner.evaluation.plots import BLUE, ORANGE, drawing, tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLOSE_UP_SECONDS = 0.02
_FRAME, _MOST_FRAMES = 4096, 2000
_COLOURS = {"target": BLUE, "model": ORANGE, "error": "grey"}


def plot_sound(rendered: list[Rendering], rate: int, esr: float, path: Path) -> None:
    """Several takes follow one another."""
    _, wet, output = map(np.concatenate, zip(*rendered, strict=True))
    signals = {"target": wet, "model": output, "error": output - wet}
    size = min(round(_CLOSE_UP_SECONDS * rate), len(wet))
    errors, powers = (np.square(_frames(signals[x], size)).sum(1) for x in ("error", "target"))
    loud = np.flatnonzero(powers >= np.median(powers))
    typical = loud[np.argsort(errors[loud])[len(loud) // 2]]
    with drawing(path, 12, 9) as figure:
        panels = figure.subplot_mosaic([["all"] * 2, ["typical", "worst"], ["spectra"] * 2])
        _draw_peaks(panels["all"], signals, rate)
        panels["all"].set_title(f"error-to-signal ratio {esr:.4g}", loc="left")
        for name, frame in [("typical", typical), ("worst", errors.argmax())]:
            steps = np.arange(frame * size, (frame + 1) * size)
            for label in ("target", "model"):
                milliseconds = (steps - steps[0]) * 1000 / rate
                panels[name].plot(milliseconds, signals[label][steps], color=_COLOURS[label], lw=1)
            panels[name].set_title(f"{name} error, at {steps[0] / rate:.2f} s", loc="left")
            panels[name].set(xlabel="milliseconds")
        _draw_spectra(panels["spectra"], signals, rate)
        for axes in panels.values():
            tidy(axes)


def _frames(samples: np.ndarray, size: int) -> np.ndarray:
    return samples[: len(samples) // size * size].reshape(-1, size)


def _draw_peaks(axes: "Axes", signals: dict[str, np.ndarray], rate: int) -> None:
    size = len(signals["target"]) // 1000 + 1
    for label in ("target", "error"):
        frames = _frames(signals[label], size)
        seconds = np.arange(len(frames)) * size / rate
        axes.fill_between(seconds, frames.min(1), frames.max(1), color=_COLOURS[label], lw=0)
    axes.set(xlabel="seconds")


def _draw_spectra(axes: "Axes", signals: dict[str, np.ndarray], rate: int) -> None:
    size = min(_FRAME, len(signals["target"]))
    window = np.hanning(size + 2)[1:-1]
    for label, samples in signals.items():
        frames = _frames(samples, size)[:: len(samples) // size // _MOST_FRAMES + 1]
        power = np.mean(np.abs(np.fft.rfft(frames * window) * 2 / window.sum()) ** 2, 0)
        hertz, decibels = np.fft.rfftfreq(size, 1 / rate), 10 * np.log10(power + 1e-14)
        axes.semilogx(hertz[1:], decibels[1:], color=_COLOURS[label], label=label, lw=1)
    axes.set(xlabel="hertz", ylabel="decibels", xlim=(20, rate / 2))
    axes.legend(frameon=False)
