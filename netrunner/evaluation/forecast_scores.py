"""The scores that forecasters use: overall, for each step ahead, and for the worst series."""

from typing import Any

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch
from netrunner.data.series.window_codec import WindowCodec
from netrunner.data.series.windows import ForecastBatch
from netrunner.evaluation.metrics import NumberTally, Sums
from netrunner.layers.cost import quantile_weights
from netrunner.layers.loss import Loss
from netrunner.tables.labels import Labels

_DECILES = np.arange(1, 10) / 10
_WORST = 10


class ForecastTally(NumberTally):
    """Absolute errors are the median's, and the bias is the mean's.

    With several targets a score is the mean of theirs, since they may be in any units.
    """

    def __init__(self, codec: WindowCodec, loss: Loss, outputs: slice, targets: slice) -> None:
        super().__init__(codec, loss, outputs, targets)
        self._horizon, self._ids = codec.window.horizon, tuple[Labels, ...]()
        written, levels = sorted(codec.quantiles or loss.levels), loss.levels or [0.5]
        self._band = (written[0], written[-1]) if len(written) > 1 else None
        wanted = [*_DECILES, *(self._band or (0.5, 0.5))]
        self._weights = np.array([quantile_weights(levels, level) for level in wanted])

    def sums(self, cases: EvaluationBatch, outputs: np.ndarray) -> Sums:
        assert isinstance(cases, ForecastBatch)
        guessed, truth = self.values(cases, outputs)
        sums, count = self.error_sums(guessed, truth), truth.shape[1]
        present, quantiles = ~np.isnan(truth), guessed.reshape(len(truth), -1, count)
        *deciles, low, high = (_mixed(quantiles, weights) for weights in self._weights)
        median, changes = deciles[4], cases.units.for_each_step(cases.usual_changes)
        errors, sizes = np.abs(truth - median), np.abs(truth)
        pinball: Any = sum(
            np.maximum(level * (truth - each), (level - 1) * (truth - each))
            for level, each in zip(_DECILES, deciles, strict=True)
        )
        # Ties stay ties, such as those at 0, although the truth has been scaled and rounded.
        slack = np.where(changes > 0, 1e-4 * changes, [1e-6 * x.deviation for x in self._columns])
        terms: list[np.ndarray] = [
            present,
            changes > 0,
            errors / np.where(changes > 0, changes, np.inf),
            200 * errors * (errors > slack) / np.maximum(sizes + np.abs(median), 1e-300),
            sizes,
            errors,
            self._loss.decode(guessed) - truth,
            pinball * 2 / len(_DECILES),
            (low - slack <= truth) & (truth <= high + slack),
        ]
        table = np.where(present, terms, 0).reshape(len(terms), -1, self._horizon, count)
        sums["by step"] = table.sum(1)
        if cases.ids:
            self._ids, series = cases.ids, cases.series[:: cases.units.group]
            by_forecast = table[[1, 2]].sum((2, 3))
            sums["by series"] = np.array(
                [np.bincount(series, each, len(cases.ids[0])) for each in by_forecast], np.float32
            )
        return sums

    def report(self, sums: Sums) -> dict[str, Any]:
        if not (report := super().report(sums)):
            return {}
        by_step, total = sums["by step"], sums["by step"].sum(1)
        for scores in [report, *report["columns"].values()]:
            scores.pop("coverage", None)  # of the widest band, not of the one that is written
        for at, column in enumerate(self._columns):
            report["columns"].get(column.name, {}).update(
                _first(self._scores(total[:, None, [at]]))
            )
        report |= _first(self._scores(total[:, None]))
        steps = {name: each.tolist() for name, each in self._scores(by_step).items()}
        report["steps"] = [
            {"step": at + 1} | {name: x[at] for name, x in steps.items() if x[at] == x[at]}
            for at in np.flatnonzero(by_step[0].any(1)).tolist()
        ]
        report |= {"band": list(self._band)} if self._band else {}
        return report | ({"worst_series": self._worst(*sums["by series"])} if self._ids else {})

    def _scores(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """From [terms, steps, targets] to each step's, with NaN where there is none."""
        count, scalable, scaled, relative, sizes, errors, excess, pinball, covered = sums
        pairs = {"mase": (scaled, scalable), "smape": (relative, count), "wape": (errors, sizes)}
        pairs |= {"bias": (excess, sizes), "wql": (pinball, sizes)}
        pairs |= {"coverage": (covered, count)} if self._band else {}
        scores = {}
        for name, (total, divisor) in pairs.items():
            usable = divisor > 0
            ratios = np.divide(total, divisor, out=np.zeros(total.shape), where=usable)
            scores[name] = ratios.sum(1) / np.where(usable.any(1), usable.sum(1), np.nan)
        return scores

    def _worst(self, counts: np.ndarray, errors: np.ndarray) -> list[dict[str, Any]]:
        scored = np.flatnonzero(counts > 0)
        mase = errors[scored] / counts[scored]
        if len(mase) < 2:
            return []
        worst = np.argpartition(-mase, min(_WORST, len(mase)) - 1)[:_WORST]
        return [
            {"series": self._name(scored[at]), "mase": float(mase[at])}
            for at in sorted(worst, key=lambda at: -mase[at])
        ]

    def _name(self, series: int) -> str:
        codes = [(labels, labels.codes[series]) for labels in self._ids]
        return ", ".join(labels.names[code] if code >= 0 else "" for labels, code in codes)


def _mixed(quantiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sum([weights[at] * quantiles[:, at] for at in np.flatnonzero(weights)], 0)


def _first(scores: dict[str, np.ndarray]) -> dict[str, float]:
    return {name: float(values[0]) for name, values in scores.items() if np.isfinite(values[0])}
