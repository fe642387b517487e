"""A few mistyped times beyond the end of a series would take over its forecast."""

import numpy as np

from netrunner.data.series.timeline import Timeline
from netrunner.support.errors import DataError

_FAR_STEPS = 20
_LONG_WEEKEND = 4  # steps
_NEAREST_ROWS = 2000
_FEWEST_WAITS = 8
_IN_ORDER = 0.8  # the share of lines that follow their neighbour, in a file that was sorted


def refuse_mistyped_times(timeline: Timeline) -> None:
    ticks = timeline.times.ticks
    latest, earliest = ticks[timeline.ends - 1].argmax(), ticks[timeline.starts].argmin()
    for series, direction in [(latest, -1), (earliest, 1)]:
        start, end = timeline.edges[series : series + 2]
        rows = np.array(range(start, end)[::direction][:_NEAREST_ROWS])  # from that end inward
        waits = np.abs(np.diff(ticks[rows].astype(np.float64)))
        if len(waits) < _FEWEST_WAITS:
            continue
        span = float(ticks[end - 1]) - float(ticks[start])
        if strays := _out_of_place(timeline.frame.in_file(rows).astype(np.int64), waits):
            remedy = "if it is right, sort the file by time"
        elif direction < 0 and (strays := _far_ahead(waits, span)):
            remedy = "if it is right, train with gaps=missing in [data]"
        else:
            continue
        row, nearest = rows[strays - 1 : strays + 1]
        cause = f"the time {timeline.spell(row)} lies far from the others of its series"
        fix = f"the nearest is {timeline.spell(nearest)}; correct it, or delete the line; {remedy}"
        raise DataError(cause, fix, timeline.frame.where(row))


def _out_of_place(lines: np.ndarray, waits: np.ndarray) -> int:
    """How many rows lie past a gap, and beyond the row with which a sorted file ends."""
    rising = np.mean(np.diff(np.argsort(lines)) > 0)
    beyond = int(lines.argmin() if rising > 0.5 else lines.argmax())
    if max(rising, 1 - rising) < _IN_ORDER or not 0 < beyond < len(lines) / 4:
        return 0
    gaps = np.flatnonzero(waits[:beyond] > _LONG_WEEKEND * np.median(waits))
    return int(gaps[-1]) + 1 if len(gaps) else 0


def _far_ahead(waits: np.ndarray, span: float) -> int:
    """How many last rows lie further from the others than those reach."""
    strays = int(waits[:3].argmax()) + 1
    gap, others = waits[strays - 1], waits[strays:]
    least = max(_FAR_STEPS * np.median(others), 3 * others.max(), span - waits[:strays].sum())
    return strays if gap > least else 0
