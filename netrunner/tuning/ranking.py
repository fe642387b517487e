"""Which trial leads, and whether its lead over the given config is more than noise."""

from math import log, sqrt
from typing import NamedTuple

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from netrunner.evaluation.scorecard import higher_is_better, jackknife_error
from netrunner.tuning.trial import FoldScore

_FEWEST_ERRORS = 1.645  # standard errors, which chance exceeds one time in twenty
_CONTENDERS = 10


class Ranking(NamedTuple):
    given: FrozenTrial | None  # None until it has been scored
    best: FrozenTrial
    chosen: FrozenTrial
    hopeless: list[FrozenTrial]  # which no later trial can make the chosen one


def fold_scores(trial: FrozenTrial) -> list[FoldScore]:
    return [FoldScore(*each) for each in trial.user_attrs.get("outcome", {}).get("folds", ())]


def is_given(trial: FrozenTrial) -> bool:
    return bool(trial.user_attrs.get("given"))


def rank(trials: list[FrozenTrial], metric: str) -> Ranking | None:
    complete = [each for each in trials if each.state == TrialState.COMPLETE]
    if not complete:
        return None
    sign = 1 if higher_is_better(metric) else -1
    complete.sort(key=lambda each: -sign * (each.value or 0))
    given = next(filter(is_given, complete), None)
    # The more trials, the further the luckiest of them is ahead.
    errors = max(_FEWEST_ERRORS, sqrt(1.5 * log(len(complete))))
    winners = (x for x in complete[:_CONTENDERS] if not given or sign * _lead(x, given) > errors)
    hopeless = [each for each in complete[_CONTENDERS:] if not is_given(each)]
    return Ranking(given, complete[0], next(winners, given or complete[0]), hopeless)


def _lead(trial: FrozenTrial, given: FrozenTrial) -> float:
    """The difference of their scores, in standard errors. Both were scored on the same blocks."""
    errors = []
    for ours, theirs in zip(fold_scores(trial), fold_scores(given), strict=True):
        one, other = np.array(ours.left_out), np.array(theirs.left_out)
        paired = len(one) == len(other)
        errors.append(jackknife_error(one - other) if paired else np.inf)
    differences = [
        a.value - b.value for a, b in zip(*map(fold_scores, (trial, given)), strict=True)
    ]
    error = float(np.linalg.norm(errors)) / len(errors)
    if len(errors) > 2 and not np.isfinite(error):  # folds too small for blocks stand in for them
        error = float(np.std(differences, ddof=1)) / len(errors) ** 0.5
    return float(np.mean(differences)) / max(error, 1e-12)
