"""Progress on standard error: a bar on a terminal, and occasional plain lines anywhere else."""

import os
import sys
from contextlib import suppress
from datetime import timedelta
from time import monotonic
from typing import Self

from netrunner.support.terminal import note
from netrunner.training.checkpoint import Progress
from netrunner.training.fit import Callback, Fitting

_LINE_SECONDS = (2, 60)  # the gap grows with the run, so that a log stays short


class Display(Callback):
    """Shows nothing. A terminal or pipe that has closed never ends a run."""

    pause_seconds = 0.25  # between looks at the loss, each of which waits for the device

    def __init__(self, total: int, unit: str) -> None:
        self._total, self._unit, self._next_look = total, unit, 0.0
        self._start: tuple[float, int, int] | None = None  # time, step, units

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def on_pause(self, fitting: Fitting) -> None:
        if monotonic() >= self._next_look or fitting.finished:
            self._next_look = monotonic() + self.pause_seconds
            units = fitting.members.rows * fitting.world.share.ranks
            self._show(fitting.progress, fitting.recent_loss, units, fitting.finished)

    def _show(self, progress: Progress, loss: float, units: int, last: bool) -> None:
        now, step = monotonic(), progress.step
        parts = [f"loss {loss:.4g}"]
        if progress.valid_loss is not None:
            parts.append(f"valid {progress.valid_loss:.4g}")
        if self._start is None:  # the first update includes compiling, so the clock starts now
            self._start = (now, step, units)
        started, first_step, first_units = self._start
        if step > first_step and now > started:
            parts.append(f"{_short((units - first_units) / (now - started))} {self._unit}/s")
            left = (now - started) / (step - first_step) * (self._total - step)
            parts.append(f"in {_clock(progress.seconds)}" if last else f"{_clock(left)} left")
        with suppress(OSError):
            self._draw(step, "  ".join(parts), now - started, last)

    def _draw(self, step: int, figures: str, elapsed: float, last: bool) -> None:
        pass


class _Lines(Display):
    _next = 0.0

    def _draw(self, step: int, figures: str, elapsed: float, last: bool) -> None:
        if last or elapsed >= self._next:
            shortest, longest = _LINE_SECONDS
            self._next = elapsed + min(max(shortest, elapsed / 10), longest)
            note(f"step {step:,}/{self._total:,}  {figures}")


class _Bar(Display):
    def __enter__(self) -> Self:
        from rich import progress  # slow to import
        from rich.console import Console
        from rich.table import Column

        self._bar = progress.Progress(
            progress.BarColumn(bar_width=None, table_column=Column(ratio=1)),
            progress.TextColumn("{task.description}"),
            console=Console(stderr=True),
            auto_refresh=False,  # its thread would compete with the loop
            expand=True,
        )
        self._task = self._bar.add_task("", total=self._total)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._bar.stop()

    def _draw(self, step: int, figures: str, elapsed: float, last: bool) -> None:
        text = f"{step:,}/{self._total:,}  {figures}"
        self._bar.update(self._task, completed=step, description=text, refresh=True)
        self._bar.start()  # only now, below any notes about compiling


def open_display(total: int, unit: str, speaks: bool) -> Display:
    if not speaks:
        return Display(total, unit)
    terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return (_Bar if terminal else _Lines)(total, unit)


def _short(number: float) -> str:
    for size, letter in [(1e6, "M"), (1e3, "k")]:
        if number >= 0.9995 * size:
            return f"{number / size:.3g}{letter}"
    return f"{number:.3g}"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e12)))).removeprefix("0:")
