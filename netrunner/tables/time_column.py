"""A column of cells to times."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from netrunner.support.growing import GrowingArray
from netrunner.support.wording import shortened
from netrunner.tables.numbers import is_missing
from netrunner.tables.sources.base import (
    Block,
    PartlyRead,
    Request,
    ZonedTimes,
    texts_of,
)
from netrunner.tables.times.date_order import settle_dates
from netrunner.tables.times.days import DAY, MICROSECONDS, NO_TIME
from netrunner.tables.times.text import NO_OFFSET, WrittenTimes, match_date, parse_times
from netrunner.tables.times.values import TimeForm, Times
from netrunner.tables.times.zones import offsets_in

_ISO = re.compile(r"[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?", re.ASCII)
_SIMPLE_ZONE = re.compile(r"[ A-Z0-9:+-]*")
_WHOLE = re.compile(r"\s*-?[0-9]{1,19}\s*")
_BLOCK = 1 << 16
_FIRST_FIELDS = {"d": "the day", "m": "the month", "y": "the year"}

REWRITE_OR_KEEP_ORDER = (
    "write the times like 2024-01-31 17:30, 2024-01, 2024-W05 or 2024; "
    "or put the oldest row first and set time=none in [data]"
)


class Unreadable(NamedTuple):
    """What is wrong with the first row that holds no usable time."""

    row: int
    choices: Sequence[str] = ()  # the date orders, or formats of numbers, that could all read it
    odd_zone: bool = False  # it alone has an offset from UTC, or lacks one

    def explained(self, cell: str, column: str, times: Times) -> tuple[str, str]:
        """The cause and the fix."""
        subject = f"'{shortened(cell)}' in column '{shortened(column)}'"
        if self.choices:
            firsts = " or ".join(_FIRST_FIELDS[choice[0]] for choice in self.choices)
            key = "time_format" if times.form.number_format else "date_order"
            keys = " or ".join(f"{key}={choice}" for choice in self.choices)
            fix = f"write the dates like 2024-01-31, or set {keys} in [data]"
            return f"{subject} could have {firsts} first", fix
        if self.odd_zone:
            cause = f"{subject} can't be compared with the others: only some have a time zone"
            return cause, "give every time its offset from UTC, or none"
        if (match := match_date(cell)) and match.groupdict().get("week") == "53":
            fix = "if weeks run from Sunday, write them all like 201453; otherwise correct it"
            return f"{subject} is week 53 of a year that has 52 weeks in ISO 8601", fix
        unread = int(times.absent.sum())
        if unread > max(len(times) / 10, 3) or unread == len(times):
            share = f"{unread:,} of its {len(times):,} rows have no time that can be read"
            return (
                f"{subject} is not in a known date or time format: {share}",
                REWRITE_OR_KEEP_ORDER,
            )
        return f"{subject} is not a valid date or time", "correct it, or delete the line"


@dataclass
class DateCells:
    written: WrittenTimes
    unreadable: np.ndarray  # rows
    typed: Times | None = None


def date_request(column: int, example: str, marks: Collection[str]) -> Request:
    convert = partial(_read_dates, example=example, marks=marks)
    return Request(column, convert, _iso_sql(example), "BIGINT", DateCollector)


def _iso_sql(example: str) -> str | None:
    """In a large file, SQL reads the cells that have the very shape of an ISO example."""
    iso, match = _ISO.match(example), match_date(example)
    if not (iso and match and not match["half"] and _SIMPLE_ZONE.fullmatch(example, iso.end())):
        return None
    if iso.end() != max(map(match.end, ("day", "hour", "minute", "second", "fraction"))):
        return None
    shape = re.sub(r"\d", r"\\d", re.escape(iso[0][1:])) + re.escape(example[iso.end() :])
    local = "{0}" if iso[0] == example else f"{{0}}[:{iso.end()}]"
    cast = f"epoch_us(try_cast({local} AS TIMESTAMP))"
    return f"if(regexp_full_match({{0}}, '[1-9]{shape}'), {cast}, NULL)"


def whole_number_request(column: int) -> Request:
    """For numbers too long for a float, such as Unix times in nanoseconds."""
    sql = "if(regexp_full_match({0}, '-?[0-9]+'), try_cast({0} AS BIGINT), NULL)"
    return Request(column, _read_whole_numbers, sql, "BIGINT", partial(GrowingArray, np.int64))


def _read_whole_numbers(cells: Block) -> np.ndarray:
    """NO_TIME where a cell holds none."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
        return cells.astype(np.int64)
    if isinstance(cells, PartlyRead):
        cells.values[cells.unread] = _read_whole_numbers(cells.others)
        return cells.values
    values = (int(text) if _WHOLE.fullmatch(text) else NO_TIME for text in texts_of(cells))
    return np.array([each if abs(each) < 1 << 63 else NO_TIME for each in values], np.int64)


def _read_dates(cells: Block, example: str, marks: Collection[str]) -> list[DateCells]:
    if isinstance(cells, ZonedTimes) or getattr(cells, "dtype", np.dtype(object)).kind == "M":
        typed = _typed(cells)  # type: ignore[arg-type]
        return [DateCells(WrittenTimes(typed.ticks, None, typed.offsets), np.zeros(0, int), typed)]
    if isinstance(cells, PartlyRead):
        return [_with_others(cells, parse_times([example]), marks)]
    texts = texts_of(cells)
    return [_parsed(texts[start : start + _BLOCK], marks) for start in range(0, len(texts), _BLOCK)]


def readable_times(cells: Sequence[str]) -> Times:
    """Those of a sample's cells that can be read, for a first look at them."""
    collector = DateCollector()
    collector.append([_parsed(cells, ())])
    times, _ = collector.finish(None)
    return times[~times.absent]


def _parsed(texts: Sequence[str], marks: Collection[str]) -> DateCells:
    written = parse_times(texts)
    rows = np.flatnonzero(written.ticks == NO_TIME).tolist()
    return DateCells(
        written, np.array([at for at in rows if not is_missing(texts[at], marks)], int)
    )


def _with_others(cells: PartlyRead, example: WrittenTimes, marks: Collection[str]) -> DateCells:
    rows, others = np.flatnonzero(cells.unread), _parsed(cells.others, marks)
    written, count = replace(example, ticks=cells.values, dates=None), len(cells.values)
    if example.offsets is not None or others.written.offsets is not None:
        written.offsets = np.full(count, _offsets(example)[0], np.int32)
        written.offsets[rows] = _offsets(others.written)
    if len(rows):
        written.ticks[rows], written.dates = others.written.ticks, np.zeros(count, np.int32)
        written.dates[rows] = others.written.dates
        written.periods |= others.written.periods
        written.zone_names |= others.written.zone_names
    return DateCells(written, rows[others.unreadable])


def _offsets(written: WrittenTimes) -> np.ndarray:
    if written.offsets is None:
        return np.full(len(written.ticks), NO_OFFSET, np.int32)
    return written.offsets


def _typed(cells: np.ndarray | ZonedTimes) -> Times:
    """With the ticks of the clock on the wall, as text gives them."""
    if isinstance(cells, ZonedTimes):
        utc = _typed(cells.utc)
        offsets = offsets_in(cells.zone, utc.ticks // utc.form.resolution)
        form = replace(utc.form, zone=cells.zone, zone_names={0: "Z"}, separator="T")
        times = Times(utc.ticks, form, offsets)
        return replace(times, ticks=np.where(times.absent, NO_TIME, times.local))
    if np.datetime_data(cells.dtype)[0] == "ns":
        return Times(cells.view(np.int64).copy(), TimeForm(resolution=1000 * MICROSECONDS))
    return Times(cells.astype("M8[us]").view(np.int64))


class DateCollector:
    """Joins a column's blocks, and settles what only the whole of it can."""

    def __init__(self) -> None:
        self._ticks, self._problems = GrowingArray(np.int64), list[Unreadable]()
        self._dates: dict[int, np.ndarray] = {}  # by each block's first row
        self._offsets: dict[int, np.ndarray] = {}
        self._periods, self._form = set[Any](), TimeForm()

    def append(self, parts: list[DateCells]) -> None:
        for part in parts:
            start, written, form = len(self._ticks), part.written, self._form
            if part.typed:
                self._form = form if start else part.typed.form
                self._ticks.append(part.typed.at_resolution(self._form.resolution).ticks)
            else:
                separator = "T" if "T" in written.separators else form.separator
                self._form = replace(
                    form, separator=separator, zone_names=form.zone_names | written.zone_names
                )
                self._ticks.append(written.ticks)
            self._periods |= written.periods
            self._problems += [Unreadable(start + int(row)) for row in part.unreadable[:1]]
            if written.dates is not None and written.dates.any():
                self._dates[start] = written.dates
            if written.offsets is not None:
                self._offsets[start] = written.offsets

    def finish(self, preferred_order: str | None) -> tuple[Times, Unreadable | None]:
        ticks, period = (
            self._ticks.array(),
            self._periods.pop() if len(self._periods) == 1 else None,
        )
        order = self._add_dates(ticks, preferred_order) if self._dates else None
        times = Times(ticks, replace(self._form, period=period, date_order=order))
        if self._offsets:
            offsets = np.full(len(ticks), NO_OFFSET, np.int32)
            for start, block in self._offsets.items():
                offsets[start : start + len(block)] = block
            times, odd_rows = _in_utc(times, offsets)
            self._problems += [Unreadable(int(row), odd_zone=True) for row in odd_rows[:1]]
        return times, min(self._problems, key=lambda each: each.row, default=None)

    def _add_dates(self, ticks: np.ndarray, preferred_order: str | None) -> str | None:
        """Gives the order that they settle on."""
        distinct = np.unique(np.concatenate([np.unique(each) for each in self._dates.values()]))
        distinct = distinct[distinct > 0]
        settled = settle_dates(distinct, preferred_order)
        for start, dates in self._dates.items():
            rows = np.flatnonzero((dates > 0) & (ticks[start : start + len(dates)] != NO_TIME))
            places, rows = np.searchsorted(distinct, dates[rows]), start + rows
            valid, days = settled.valid[places], settled.days[places]
            ticks[rows] = np.where(valid, ticks[rows] + days * (DAY * MICROSECONDS), NO_TIME)
            self._problems += [Unreadable(int(row)) for row in rows[~valid][:1]]
            doubtful = rows[settled.doubtful[places]][:1]
            self._problems += [Unreadable(int(row), settled.choices) for row in doubtful]
        return settled.order


def _in_utc(local: Times, offsets: np.ndarray) -> tuple[Times, np.ndarray]:
    """And the rows that have an offset if most don't, or that lack one if most have."""
    present, naive = ~local.absent, offsets == NO_OFFSET
    mostly_naive = 2 * np.sum(naive & present) > np.sum(present)
    odd_rows = np.flatnonzero(present & (naive != mostly_naive))
    offsets[naive | ~present] = 0
    if offsets.any():
        local.ticks[:] -= offsets * np.int64(local.form.resolution)
    return Times(local.ticks, local.form, offsets), odd_rows
