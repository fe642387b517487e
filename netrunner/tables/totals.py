"""Notices the row of totals that spreadsheets and reports end with."""

from collections.abc import Iterable, Sequence

import numpy as np

_SUM_WORDS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "合计"}
_MEAN_WORDS = {"average", "mean"}


def is_totals_word(cell: str) -> bool:
    return _word(cell) in _SUM_WORDS | _MEAN_WORDS


def ends_in_totals(words: Iterable[str], amounts: Sequence[np.ndarray], unreadable: bool) -> bool:
    """`words` are those in the last row that no other row has, and that are not known labels.

    `unreadable` says that one of them stands among numbers or times.
    """
    named = set(map(_word, words))
    if named & _SUM_WORDS or (
        named & _MEAN_WORDS and (unreadable or any(map(_ends_in_mean, amounts)))
    ):
        return True
    return any(map(_ends_in_sum, amounts))


def _word(cell: str) -> str:
    return cell.strip(" :").lower()


def _ends_in_sum(values: np.ndarray) -> bool:
    last, rest = float(values[-1]), values[:-1]
    if len(rest) < 8 or not (np.isfinite(last) and last > np.fmax.reduce(rest) > 0):
        return False
    return bool(
        np.sum(rest > 0) > 4 and abs(rest.sum(where=np.isfinite(rest)) - last) < 1e-6 * last
    )


def _ends_in_mean(values: np.ndarray) -> bool:
    rest = values[:-1][np.isfinite(values[:-1])]
    return len(rest) > 2 and bool(abs(rest.mean() - values[-1]) < 0.005 * rest.std())
