"""Whether a log's classes can be told from the level of its inputs, or only from their changes."""

import numpy as np

from netrunner.data.columns.roles import Roles
from netrunner.data.sequences.codec import FEWEST_LOGS
from netrunner.recipes.signals import sampled_rows

_VARIANCE_SHARE = 0.25  # of the variance in level that the classes must explain, in some input
_LEAD = 0.25  # of the way from chance to a perfect score
_NEIGHBOURS = 2000


def levels_tell_classes_apart(roles: Roles, stride: int) -> bool:
    """They don't where sensors are uncalibrated, or worn differently, and only help to memorise."""
    if len(roles.edges) <= FEWEST_LOGS or any(map(roles.is_label, roles.features)):
        return True
    for target in roles.targets:
        rows = sampled_rows(roles, target)
        logs = np.searchsorted(roles.edges, rows, "right") - 1
        classes = np.unique(roles.frame.comparable(target)[rows], return_inverse=True)[1]
        subjects = roles.frame.comparable(roles.group)[rows] if roles.group else logs
        if _means_differ_by_class(roles, rows, logs, classes):
            return True
        if _neighbours_share_a_class(roles, rows, subjects, classes, stride):
            return True
    return False


def _means_differ_by_class(
    roles: Roles, rows: np.ndarray, logs: np.ndarray, classes: np.ndarray
) -> bool:
    cells, cell_of = np.unique(classes * len(roles.edges) + logs, return_inverse=True)
    class_of = cells // len(roles.edges)
    for name in roles.features:
        values = roles.frame.numbers(name)[rows]
        known = np.maximum(np.bincount(cell_of, ~np.isnan(values)), 1)
        means = np.bincount(cell_of, np.nan_to_num(values - np.nanmean(values))) / known
        by_class = (np.bincount(class_of, means) / np.bincount(class_of))[class_of]
        if by_class.var() > _VARIANCE_SHARE * means.var():
            return True
    return False


def _neighbours_share_a_class(
    roles: Roles, rows: np.ndarray, subjects: np.ndarray, classes: np.ndarray, stride: int
) -> bool:
    """Whether the nearest levels of another subject give a row's class.

    That finds what means miss: a value that is too high or too low, or a gap between two sensors.
    """
    random, sizes = np.random.default_rng(0), np.bincount(classes)
    picks = random.choice(len(rows), _NEIGHBOURS, p=1 / (sizes[classes] * len(sizes)))
    spans = np.maximum(rows[picks, None] - np.arange(stride), 0)
    values = np.stack([roles.frame.numbers(name)[spans] for name in roles.features], -1)
    known = ~np.isnan(values)
    means = np.nansum(values, (0, 1), float) / np.maximum(known.sum((0, 1)), 1)
    levels = np.nansum(values - means, 1) / np.maximum(known.sum(1), 1)
    levels /= np.maximum(np.abs(levels).max(0), 1e-30)
    # Whitened, so that what all the sensors share counts no more than what sets them apart.
    points, scales, _ = np.linalg.svd(levels, full_matrices=False)
    points = points[:, scales > 1e-6 * scales[0]]
    distances = (points**2).sum(1) - 2 * points @ points.T
    distances[subjects[picks, None] == subjects[picks]] = np.inf
    accuracy, chance = (
        np.mean(classes[picks][distances.argmin(1)] == classes[picks]),
        1 / len(sizes),
    )
    return bool(accuracy > chance + _LEAD * (1 - chance))
