"""Finds inputs that all but state the target, and so may not be known when predicting."""

import numpy as np

from netrunner.data.columns.roles import Roles
from netrunner.support.wording import shortened

_SAMPLE, _FEWEST_ROWS = 2000, 30
_AGREEMENT = 0.998


def giveaways(roles: Roles) -> list[str]:
    """A line for each. A forecast reads only the past of its inputs, so it has none."""
    if roles.kind == "series" and roles.options.horizon:
        return []
    rows, lines = slice(None, None, roles.frame.rows // _SAMPLE + 1), []
    for target in roles.targets[:10]:
        for name in roles.features + roles.statics:
            if _gives_away(roles, name, target, rows):
                lines.append(
                    f"'{shortened(name)}' alone predicts '{shortened(target)}' almost exactly, "
                    "which may be a leak; remove it from features unless it is known at the time "
                    "of a prediction"
                )
    return lines


def _gives_away(roles: Roles, name: str, target: str, rows: slice) -> bool:
    pair = np.array([roles.frame.comparable(each)[rows] for each in (name, target)], float)
    for values, each in zip(pair, (name, target), strict=True):
        values[(values < 0) & roles.is_label(each)] = np.nan
    given, wanted = pair[:, ~np.isnan(pair).any(0)]
    if len(given) < _FEWEST_ROWS or not (np.ptp(given) and np.ptp(wanted)):
        return False
    if not (roles.is_label(name) or roles.is_label(target)):
        ranks = np.array([np.searchsorted(np.sort(each), each) for each in (given, wanted)])
        return bool(abs(np.corrcoef(ranks)[0, 1]) > _AGREEMENT)
    # Sorted by this input, the target changes no more often than it must.
    changes = np.count_nonzero(np.diff(wanted[np.argsort(given, kind="stable")]))
    order = np.lexsort((wanted, given))
    mixed = np.count_nonzero((np.diff(given[order]) == 0) & (np.diff(wanted[order]) != 0))
    levels = len(np.unique(given if roles.is_label(name) else wanted))
    return bool(not mixed and changes < levels <= len(given) / 10)
