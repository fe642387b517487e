"""Predictions in the user's names, units and labels, and their CSV."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from netrunner.data.columns import Column, unscaled
from netrunner.data.examples import Examples
from netrunner.data.reading.labels import FORMULA_STARTS
from netrunner.data.reading.numbers import written
from netrunner.data.scores import probabilities
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.support.errors import WeightsError
from netrunner.support.terminal import plain

_BLOCK = 1 << 14


@dataclass(frozen=True)
class Forecast:
    """One column of one series. Times are numbers or datetime64."""

    title: str
    history_times: np.ndarray
    history: np.ndarray
    times: np.ndarray
    values: np.ndarray


class Predictions(dict[str, np.ndarray]):
    """Columns by name, which `pandas.DataFrame` takes as they are."""

    panels: Callable[[], list["Forecast"]] = list  # for `plots.plot_forecast`
    time_label = "row"
    digits: dict[str, int]  # significant ones, of the columns that need more than usual

    def __init__(self, *parts: dict[str, np.ndarray]) -> None:
        self.digits = {}
        for name, values in (pair for part in parts for pair in part.items()):
            while name in self:
                name += "_"
            self[name] = values

    def write_csv(self, file: BinaryIO) -> None:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(inert, self))
        for start in range(0, len(next(iter(self.values()))), _BLOCK):
            block = (self._cells(name, slice(start, start + _BLOCK)) for name in self)
            writer.writerows(zip(*block, strict=True))
            file.write(text.getvalue().encode(errors="replace"))
            text.seek(0)
            text.truncate()

    def _cells(self, name: str, rows: slice) -> Iterator[str]:
        values = self[name][rows].tolist()
        if self[name].dtype.kind in "fi":
            return map(f"%.{self.digits.get(name, 7)}g".__mod__, values)
        return map({value: inert(value) for value in set(values)}.__getitem__, values)


def inert(text: str) -> str:
    """A spreadsheet shows it as text, not as a formula, and a terminal obeys none of it."""
    text = plain(text)
    formula = len(text) > 1 and text.lstrip().startswith(FORMULA_STARTS) and not written(text)
    return f"'{text}" if formula else text


def predict_targets(
    weights: Arena, examples: Examples, targets: Sequence[Column]
) -> dict[str, np.ndarray]:
    """A row for each output row of the examples, in order. Classes come with probabilities."""
    predictor = Predictor(weights)
    outcomes = (examples.outcome(predictor, picks) for picks in examples.chunks())
    outputs = np.concatenate([outcome.restore(outcome.outputs) for outcome in outcomes])
    if not targets[0].labels:
        values = unscaled(targets, outputs.reshape(-1, len(targets)))
        if not np.isfinite(values).all():
            raise WeightsError("a prediction is not finite", "look for huge values in the input")
        return {column.name: own for column, own in zip(targets, values.T, strict=True)}
    chosen, chances = {}, {}
    for column, shares in zip(targets, probabilities(outputs, targets), strict=True):
        chosen[column.name] = np.array(column.labels, object)[shares.argmax(1)]
        prefix = f"{column.name}=" * (len(targets) > 1)
        for label, own in zip(column.labels, shares.T, strict=True):
            chances[f"P({prefix}{label})"] = own
    return chosen | chances


def significant_digits(targets: Sequence[Column]) -> dict[str, int]:
    """Enough to show the variation of a column whose level is far above it."""
    return {
        column.name: min(7 + int(np.log10(max(abs(column.mean) / column.deviation / 10, 1))), 15)
        for column in targets
    }
