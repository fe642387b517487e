"""A column of cells to times."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from netrunner.tables.numbers import is_missing
from netrunner.tables.sources.base import Block, PartlyRead, Request, ZonedTimes, texts_of
from netrunner.tables.times.date_order import settle_dates
from netrunner.tables.times.days import DAY, MICROSECONDS, NO_TIME
from netrunner.tables.times.text import NO_OFFSET, WrittenTimes, match_date, parse_times
from netrunner.tables.times.values import TimeForm, Times
from netrunner.tables.times.zones import offsets_in

_ISO = re.compile(r"[1-9]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?", re.ASCII)
_SIMPLE_ZONE = re.compile(r"[ A-Z0-9:+-]*")
_WHOLE = re.compile(r"\s*-?[0-9]{1,19}\s*")
_BLOCK = 1 << 16


class Unreadable(NamedTuple):
    """What is wrong with the first row that holds no usable time."""

    row: int
    choices: Sequence[str] = ()  # the date orders between which it leaves a doubt
    odd_zone: bool = False  # it alone has an offset from UTC, or lacks one


@dataclass
class DateCells:
    written: WrittenTimes
    unreadable: np.ndarray  # rows
    typed: Times | None = None


def date_request(column: int, example: str, marks: Collection[str]) -> Request:
    """In a large file, SQL reads the cells that have the very shape of an ISO `example`."""
    iso, match = _ISO.match(example), match_date(example)
    convert = partial(_read_dates, example=example, marks=marks)
    if not (iso and match and not match["half"] and _SIMPLE_ZONE.fullmatch(example, iso.end())):
        return Request(column, convert)
    if iso.end() != max(
        match.end(name) for name in ("day", "hour", "minute", "second", "fraction")
    ):
        return Request(column, convert)
    shape = "[1-9]" + re.sub(r"\d", r"\\d", re.escape(iso[0][1:])) + re.escape(example[iso.end() :])
    cast = (
        f"epoch_us(try_cast({'{0}' if iso[0] == example else f'{{0}}[:{iso.end()}]'} AS TIMESTAMP))"
    )
    return Request(
        column, convert, f"if(regexp_full_match({{0}}, '{shape}'), {cast}, NULL)", "BIGINT"
    )


def whole_number_request(column: int) -> Request:
    """For numbers too long for a float, such as Unix times in nanoseconds."""
    sql = "if(regexp_full_match({0}, '-?[0-9]+'), try_cast({0} AS BIGINT), NULL)"
    return Request(column, _read_whole_numbers, sql, "BIGINT")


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
        utc = cells.utc.astype("M8[us]").view(np.int64)
        offsets = offsets_in(cells.zone, utc // MICROSECONDS)
        times = Times(utc, TimeForm(zone=cells.zone, zone_names={0: "Z"}, separator="T"), offsets)
        return replace(times, ticks=np.where(times.absent, NO_TIME, times.local))
    if np.datetime_data(cells.dtype)[0] == "ns":
        return Times(cells.view(np.int64).copy(), TimeForm(resolution=1000 * MICROSECONDS))
    return Times(cells.astype("M8[us]").view(np.int64))


def finish_dates(
    blocks: list[list[DateCells]], date_order: str | None
) -> tuple[Times, Unreadable | None]:
    """Joins the blocks, and settles what only the whole column can."""
    parts = [part for block in blocks for part in block]
    blocks.clear()  # a large file would otherwise be held twice
    written = [part.written for part in parts]
    starts = np.cumsum([0, *(len(each.ticks) for each in written)])
    wrong = [start + part.unreadable[:1] for start, part in zip(starts, parts, strict=False)]
    problems = [Unreadable(int(row)) for row in np.concatenate(wrong)[:1]]
    form = _form_of(parts)
    ticks = np.concatenate(
        [each.typed.at_resolution(form.resolution).ticks if each.typed else each.written.ticks
         for each in parts]
    )  # fmt: skip
    pairs = zip(starts.tolist(), written, strict=False)
    waiting = [(start, each.dates) for start, each in pairs if each.dates is not None]
    if any(dates.any() for _, dates in waiting):
        form = replace(form, date_order=_add_dates(ticks, waiting, date_order, problems))
    times = Times(ticks, form)
    if any(each.offsets is not None for each in written):
        times, odd_rows = _in_utc(times, np.concatenate(list(map(_offsets, written))))
        problems += [Unreadable(int(row), odd_zone=True) for row in odd_rows[:1]]
    return times, min(problems, key=lambda each: each.row, default=None)


def _add_dates(
    ticks: np.ndarray,
    waiting: list[tuple[int, np.ndarray]],
    preferred: str | None,
    problems: list[Unreadable],
) -> str | None:
    """`waiting` has each block's first row and its dates. Gives the order that they settle on."""
    distinct = np.unique(np.concatenate([np.unique(dates) for _, dates in waiting]))
    distinct = distinct[distinct > 0]
    settled = settle_dates(distinct, preferred)
    for start, dates in waiting:
        rows = np.flatnonzero((dates > 0) & (ticks[start : start + len(dates)] != NO_TIME))
        places, rows = np.searchsorted(distinct, dates[rows]), start + rows
        valid, days = settled.valid[places], settled.days[places]
        ticks[rows] = np.where(valid, ticks[rows] + days * (DAY * MICROSECONDS), NO_TIME)
        problems += [Unreadable(int(row)) for row in rows[~valid][:1]]
        doubtful = rows[settled.doubtful[places]][:1]
        problems += [Unreadable(int(row), settled.choices) for row in doubtful]
    return settled.order


def _form_of(parts: list[DateCells]) -> TimeForm:
    if all(part.typed for part in parts):
        return min(
            (part.typed.form for part in parts if part.typed), key=lambda each: each.resolution
        )
    periods = {period for part in parts for period in part.written.periods}
    return TimeForm(
        period=periods.pop() if len(periods) == 1 else None,  # type: ignore[arg-type]
        separator="T" if any("T" in part.written.separators for part in parts) else " ",
        zone_names={key: name for part in parts for key, name in part.written.zone_names.items()},
    )


def _in_utc(local: Times, offsets: np.ndarray) -> tuple[Times, np.ndarray]:
    """And the rows that have an offset if most don't, or that lack one if most have."""
    present, naive = ~local.absent, offsets == NO_OFFSET
    mostly_naive = 2 * np.sum(naive & present) > np.sum(present)
    odd_rows = np.flatnonzero(present & (naive != mostly_naive))
    offsets[naive | ~present] = 0
    ticks = local.ticks - offsets.astype(np.int64) * local.form.resolution
    return Times(ticks, local.form, offsets), odd_rows
