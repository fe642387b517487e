"""Settles what a column's dates leave open: the order of their numbers, and their century."""

from datetime import date
from typing import NamedTuple

import numpy as np

from netrunner.tables.times.days import days_of
from netrunner.tables.times.text import DAY_FIRST, EITHER_ORDER, SHORT_YEAR, unpack_dates

_YEARS_AHEAD = 10  # a year of two digits lies no further in the future
_FEWEST_TO_JUDGE = 5  # distinct dates
_EVEN = 4.5  # the longest wait over the shortest, which allows for a few missing dates


class Dates(NamedTuple):
    days: np.ndarray
    valid: np.ndarray
    order: str | None  # None if no date needs one
    doubtful: np.ndarray  # true where another order is as likely, and gives another day
    choices: list[str]


def settle_dates(packed: np.ndarray, preferred: str | None) -> Dates:
    """From distinct dates. The order that reads the most of them wins, and `preferred` a tie."""
    style, first, second, year = unpack_dates(packed.astype(np.int64))
    short, style = style > SHORT_YEAR, style % SHORT_YEAR
    is_open = style > DAY_FIRST

    def reading(order: str) -> tuple[np.ndarray, np.ndarray]:
        swapped, reversed_ = is_open & (order == "mdy"), is_open & short & (order == "ymd")
        day = np.where(swapped, second, np.where(reversed_, year, first))
        years = np.where(reversed_, first, year)
        years[short] = with_century(years[short])
        return days_of(years, np.where(swapped, first, second), day)

    if not is_open.any():
        return Dates(*reading("dmy"), None, is_open, [])
    orders = ["dmy", "mdy"]
    # Years change more slowly than days do, so 24-01-31 can start with one only if those do.
    slow_start = len(np.unique(first[is_open])) < len(np.unique(year[is_open]))
    if short[is_open].all() and (slow_start or preferred == "ymd"):
        orders.append("ymd")
    readings = {order: reading(order) for order in orders}
    most = max(valid.sum() for _, valid in readings.values())
    orders = [order for order, (_, valid) in readings.items() if valid.sum() == most]
    if preferred in orders:
        orders = [str(preferred)]
    elif orders == ["dmy", "mdy"] and not (style == EITHER_ORDER).any():
        orders = ["dmy"]
    elif len(orders) > 1 and len(packed) > _FEWEST_TO_JUDGE:
        # The first of each month, year after year, is likelier than twelve days of each January.
        ratios = {order: _longest_to_shortest_wait(*readings[order]) for order in orders}
        if min(ratios.values()) < _EVEN:
            orders = [order for order in orders if ratios[order] < 2 * _EVEN]
    days, valid = readings[orders[0]]
    doubtful = np.logical_or.reduce([valid & (readings[order][0] != days) for order in orders])
    return Dates(days, valid, orders[0] if len(orders) == 1 else None, doubtful, orders)


def _longest_to_shortest_wait(days: np.ndarray, valid: np.ndarray) -> float:
    waits = np.diff(np.unique(days[valid]))
    return float(waits.max() / waits.min()) if len(waits) else np.inf


def with_century(years: np.ndarray) -> np.ndarray:
    """The years run on without a break of a century, and end as late as is likely."""
    if not len(years):
        return years
    distinct = np.unique(years)
    last = int(distinct[np.diff(distinct, append=distinct[0] + 100).argmax()])
    limit = date.today().year + _YEARS_AHEAD
    return limit - (limit - last) % 100 - (last - years) % 100
