"""A wide table, with a row for each series and a column for each time, read as a long one."""

from collections.abc import Sequence

import numpy as np

from netrunner.support.errors import DataError, Location
from netrunner.tables.labels import Labels
from netrunner.tables.names import distinct_names, named_like_a_time
from netrunner.tables.numbers import is_missing, parse_number
from netrunner.tables.reader import ColumnReader, Kind
from netrunner.tables.sources.base import (
    Cells,
    ColumnsInMemory,
    Source,
    as_array,
    labels_of,
    texts_of,
)
from netrunner.tables.time_headers import are_calendar_times, time_columns
from netrunner.tables.times.text import is_date

VALUE_COLUMN, ROW_COLUMN = "value", "series"


class WideTable(ColumnsInMemory):
    """Empty cells before a series' first value and after its last are no part of it.

    Its last three columns are each row's number in the file, the time and the value.
    """

    def __init__(self, source: Source, reader: ColumnReader, value_name: str) -> None:
        self.name, self.notes, self.sheet, self._source = (
            source.name,
            source.notes,
            source.sheet,
            source,
        )
        self.separator, times = source.separator, time_columns(source.names)
        if not times:
            cause = "layout=wide needs columns that are named by dates or numbered"
            raise DataError(
                cause, "remove layout=wide, or name the columns like 2024-01 or t1, t2", self.name
            )
        others = [at for at in range(len(source.names)) if at not in times]
        if 0 in times and not all(map(parse_number, reader.sample(0))):  # ids under V1, say
            del times[0]
            others.insert(0, 0)
        kinds: list[tuple[int, Kind, None]] = [(at, "number", None) for at in times]
        read = reader.read(kinds + [(at, "text", None) for at in others])
        for column in read:
            if column.error:
                raise column.error()
        values = np.column_stack([np.asarray(column.values) for column in read[: len(times)]])
        present = ~np.isnan(values)
        within = (
            np.maximum.accumulate(present, 1) & np.maximum.accumulate(present[:, ::-1], 1)[:, ::-1]
        )
        self._rows, steps = np.nonzero(within)
        self.rows = len(steps)
        if not self.rows:
            raise DataError("every series is empty", "check that the file is complete", self.name)
        names = [source.names[at] for at in others]
        texts = [labels_of(column.values) for column in read[len(times) :]]  # type: ignore[arg-type]
        columns: list[Cells] = [*(column[self._rows] for column in texts), self._rows + 1]
        labels = list(times.values())
        dated = all(is_date(each) or len(each) >= 4 for each in labels)
        self.columns = [*columns, Labels(steps, labels), values[within]]
        self.names = distinct_names([*names, ROW_COLUMN, "time" if dated else "step", value_name])
        self.added_names = [self.names[-3], *source.added_names]
        # A total or a growth rate is made of the values to come, and would give them away.
        amounts = [_amounts(column) for column in texts]
        summaries = [each is not None and _summarises(each, values) for each in amounts]
        self.summary_names = [
            name
            for name, at, each, is_summary in zip(names, others, amounts, summaries, strict=True)
            if is_summary or (each is not None and at > min(times))
        ]
        keys = {name: texts[at] for at, name in enumerate(names) if not summaries[at]}
        self.id_names = _identifying(list(keys), list(keys.values())) or self.names[-3:-2]
        if source.given is not None:
            self.given = [as_array(source.given[at])[self._rows] for at in others]

    def last_row(self) -> Sequence[object]:
        return ()

    def where(self, row: int) -> Location:
        return self._source.where(int(self._rows[row]))


def looks_wide(source: Source, reader: ColumnReader) -> bool:
    """Dates and years leave no doubt. x1, x2, x3 are steps only if rows end at different ones."""
    times = time_columns(source.names)
    if 2 * len(times) <= len(source.names):
        return False
    if are_calendar_times(times.values()):
        return True
    places = list(times)[:: len(times) // 30 + 1]
    filled = np.array(
        [[not is_missing(cell) for cell in texts_of(source.sample(at))] for at in places]
    )
    ragged = (filled[1:] <= filled[:-1]).all(0).mean() > 0.9 and len(set(filled.sum(0))) > 1
    counted_in_time = (
        named_like_a_time(source.names[places[-1]]) or source.names[places[-1]].isdecimal()
    )
    return bool(ragged) or (counted_in_time and len(times) > 7)


def _amounts(column: Labels) -> np.ndarray | None:
    """Its numbers, if it holds nothing else."""
    numbers = {text: parse_number(text) for text in column.names if not is_missing(text)}
    if not (numbers and all(numbers.values())):
        return None
    values = {
        text: each.value("point", each.unit) or each.value("comma", each.unit)
        for text, each in numbers.items()
        if each
    }
    return np.array([values.get(text) for text in column.spelled()], float)


def _summarises(amounts: np.ndarray, values: np.ndarray) -> bool:
    """Whether in most rows it is the sum, the mean, the least or the greatest of the values."""
    sums, counts = np.nansum(values, 1), np.maximum(np.isfinite(values).sum(1), 1)
    summaries = sums, sums / counts, np.fmin.reduce(values, 1), np.fmax.reduce(values, 1)
    return any(np.isclose(amounts, each, rtol=0.01).mean() > 0.8 for each in summaries)


def _identifying(names: list[str], columns: list[Labels]) -> list[str]:
    """The first column that tells the rows apart, or else the fewest leading ones that do."""
    candidates = [[at] for at in range(len(names))] + [
        list(range(end + 1)) for end in range(len(names))
    ]
    for places in candidates:
        keys = set(zip(*(columns[at].spelled() for at in places), strict=True))
        if len(keys) == len(columns[0]) and all(all(map(str.strip, key)) for key in keys):
            return [names[at] for at in places]
    return []
