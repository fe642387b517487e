"""Notices the row of totals that spreadsheets and reports end with."""

import numpy as np

from netrunner.data.reading.sources import Cells
from netrunner.support.errors import DataError

_TOTALS = {"total", "totals", "grand total", "sum", "average", "summe", "gesamt", "totale", "合计"}


def ends_in_totals(cells: Cells, amounts: list[np.ndarray], rows: int, rule: str | None) -> bool:
    """`rule` is `totals_row`, without which such a row is refused."""
    if rule == "keep" or rows < 2:
        return False
    *earlier, last = cells.sample
    named = cells.small and any(
        cell.strip(" :").lower() in _TOTALS and all(row[at] != cell for row in earlier)
        for at, cell in enumerate(last)
    )
    if not (named or (rows > 8 and any(map(_ends_in_its_sum, amounts)))):
        return False
    if rule is None:
        fix = "delete the line, or set totals_row=skip in [data]; totals_row=keep if it is data"
        raise DataError("the last row looks like totals", fix, cells.where(rows - 1))
    return True


def _ends_in_its_sum(values: np.ndarray) -> bool:
    last, rest = float(values[-1]), values[:-1]
    if not (np.isfinite(last) and last > np.fmax.reduce(rest) > 0 and np.sum(rest > 0) > 4):
        return False
    return bool(abs(rest.sum(dtype=float, where=np.isfinite(rest)) - last) < 1e-6 * last)
