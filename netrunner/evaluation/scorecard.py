"""The sums of a model and of its naive baselines, block by block, and the report that they give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

Sums = dict[str, np.ndarray]
Scores = dict[str, Any]

MODEL = "model"
# The first of these that a report has is the one that it is judged by.
HEADLINES = ("esr", "mase", "f1", "bits_per_symbol", "mse", "accuracy")
SHARES = ("accuracy", "balanced_accuracy", "f1", "coverage")
_ONLY_THE_MODELS: tuple[str, ...] = (
    "labels",
    "confusion",
    "examples",
    "recall",
    "precision",
    "coverage",
    "scored",
)
_ONLY_THE_MODELS += ("band", "steps", "worst_series")
_STUDENT = {1: 12.71, 2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571}  # by degrees of freedom, for 95%


def higher_is_better(metric: str) -> bool:
    return metric in SHARES


def jackknife_error(left_out: np.ndarray) -> float:
    """A score's standard error, from its values with each block left out in turn."""
    values = left_out[np.isfinite(left_out)]
    return float(np.sqrt((len(values) - 1) * values.var())) if len(values) > 1 else np.inf


def margin(error: float, blocks: int) -> float:
    """Half of a 95% range."""
    return error * _STUDENT.get(blocks - 1, 1.96 + 2.7 / max(blocks - 1, 1))


@dataclass
class Scorecard:
    scores_of: Callable[[Sums], Scores]
    metric: str | None = None  # to judge by, if not the usual one
    blocks: dict[str, list[Sums]] = field(default_factory=dict)  # by MODEL, or a baseline's name

    def add_block(self, sums: dict[str, Sums]) -> None:
        for name, each in sums.items():
            self.blocks.setdefault(name, []).append(each)

    def add_fold(self, other: Self) -> None:
        shared = [name for name in self.blocks if name in other.blocks]
        self.blocks = {name: self.blocks[name] + other.blocks[name] for name in shared}

    def report(self) -> Scores:
        """`baseline` is the best of the naive guesses on this data."""
        scores = {name: self.scores_of(added(blocks)) for name, blocks in self.blocks.items()}
        report = scores.pop(MODEL)
        metric = self.headline(report)
        sign = 1 if higher_is_better(metric) else -1
        best, *others = sorted(scores, key=lambda name: -sign * scores[name][metric])
        left_out = self._left_out(MODEL)
        ranges = {key: _range(key, report, values) for key, values in left_out.items()}
        gain = sign * (report[metric] - scores[best][metric])
        beats = False
        if left_out:
            gains = left_out[metric] - self._left_out(best)[metric]
            error = max(jackknife_error(gains), (metric in SHARES) / max(report["scored"], 1))
            beats = bool(gain > margin(error, len(gains)))
        return report | {
            "metric": metric,
            "ranges": {key: ends for key, ends in ranges.items() if np.isfinite(ends).all()},
            "blocks": len(self.blocks[MODEL]),
            "beats_baseline": beats,
            "baseline": _baseline(best, scores[best]),
            "other_baselines": [_baseline(name, scores[name]) for name in others],
        }

    def headline(self, scores: Scores) -> str:
        metric = self.metric or next(each for each in HEADLINES if each in scores)
        # For one target these rank alike, and rmse is in the data's units.
        return "rmse" if metric == "mse" and len(scores["columns"]) == 1 else metric

    def model_scores(self, ranges: bool = True) -> tuple[Scores, dict[str, np.ndarray]]:
        """And each one's values with each block left out in turn, if there are several."""
        return self.scores_of(added(self.blocks[MODEL])), self._left_out(MODEL) if ranges else {}

    def _left_out(self, name: str) -> dict[str, np.ndarray]:
        blocks = self.blocks[name]
        total = added(blocks)
        keys = [key for key, value in self.scores_of(total).items() if isinstance(value, float)]
        rests = ({key: total[key] - block[key] for key in total} for block in blocks)
        scores = list(map(self.scores_of, rests)) if len(blocks) > 1 else []
        return {key: np.array([x.get(key, np.nan) for x in scores]) for key in keys if scores}


def added(parts: Sequence[Sums]) -> Sums:
    return {key: sum((part[key] for part in parts[1:]), parts[0][key]) for key in parts[0]}


def _range(metric: str, report: Scores, left_out: np.ndarray) -> list[float]:
    value, half = report[metric], margin(jackknife_error(left_out), len(left_out))
    low, high = value - half, value + half
    if metric in SHARES:  # a few examples, all right, vary less than new ones will
        count, squared = max(report["scored"], 1), 1.96**2
        middle = (value * count + squared / 2) / (count + squared)
        half = np.sqrt(squared * (value * (1 - value) * count + squared / 4)) / (count + squared)
        low, high = min(low, middle - half), min(max(high, middle + half), 1)  # Wilson's interval
    return [float(low if metric == "bias" else max(low, 0)), float(high)]


def _baseline(name: str, scores: Scores) -> Scores:
    for each in [scores, *scores.get("columns", {}).values()]:
        for key in _ONLY_THE_MODELS:
            each.pop(key, None)
    return {"name": name, **scores}
