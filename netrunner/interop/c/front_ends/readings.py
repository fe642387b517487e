"""Raw readings: missing values, glitches and categories."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

import numpy as np

from netrunner.data.columns.codec import ColumnCodec
from netrunner.data.columns.column import UNSEEN, Column
from netrunner.interop.c.front_ends.base import FrontEnd
from netrunner.interop.c.syntax import block, literal, string_literal, strings
from netrunner.interop.columns import unscaled
from netrunner.tables.options import entries_for

_MOST_SHOWN = 12  # columns or labels, in the opening comment


def add_readings(front: FrontEnd, codec: ColumnCodec, row: Sequence[Column]) -> None:
    """`row` are the columns of each row. The static ones are numbered after them."""
    columns, number = [*row, *codec.statics], front.network.number
    labels = [label for column in columns for label in column.labels]
    marks = [
        f"(column == {at} && value == {literal(mark, number)})"
        for at, column in enumerate(columns)
        for mark in _marks(codec, column)
    ]
    front.enable(labels=labels, marks=marks, static_columns=codec.statics)
    front.enable(outliers=front.network.rules.mends)
    front.define("COLUMNS", len(row), "readings in each row")
    front.define("ALL_COLUMNS", len(columns), "with the static ones, which come last")

    entries, firsts = [], accumulate((len(column.labels) for column in columns), initial=0)
    for column, first in zip(columns, firsts, strict=False):
        numbers = [UNSEEN if column.labels else unscaled(column, 0)]
        numbers += (column.limits or (-np.inf, np.inf)) * ("OUTLIERS" in front.features)
        counts = [len(column.labels), first, int(bool(column.embedding))] * bool(labels)
        fields = ", ".join([*(literal(each, number) for each in numbers), *map(str, counts)])
        entries.append(f"{{{fields}}}, /* {_quoted(column.name)} */")
    front.add(
        "readings",
        columns=block(f"static const model_column model_columns[{len(columns)}] =", entries) + ";",
        labels=strings("model_label_names", labels),
        is_mark="\n        || ".join(marks),
    )
    front.description.append("A row has these readings, in the data's own units:")
    front.description += _listing(row, 0)
    if codec.statics:
        front.description.append("model_start takes these, which hold for every row:")
        front.description += _listing(codec.statics, len(row))
    front.description.append("Give MODEL_MISSING, or any NaN, for a reading that you lack.")


def static_parameter(front: FrontEnd) -> str:
    return f", const {front.network.number} *statics" * ("STATIC_COLUMNS" in front.features)


def _marks(codec: ColumnCodec, column: Column) -> list[float]:
    """The numbers that `missing=` says are no value."""
    missing, real = (
        set(entries_for(column.name, each))
        for each in (codec.reading.missing, codec.reading.not_missing)
    )
    marks = []
    for text in [] if column.labels else sorted(missing - real):
        with suppress(ValueError):
            marks.append(float(text))
    return [mark for mark in marks if np.isfinite(mark)]


def _listing(columns: Sequence[Column], first: int) -> list[str]:
    lines = []
    for at, column in enumerate(columns[:_MOST_SHOWN], first):
        lines.append(f"  {at}: {_quoted(column.name)}")
        if column.labels:
            shown = (f"{n} for {_quoted(x)}" for n, x in enumerate(column.labels[:3]))
            lines[-1] += f": {', '.join(shown)}, or as model_category({at}, label) gives"
    return lines + ["  and more: see model_columns."] * (len(columns) > _MOST_SHOWN)


def _quoted(text: str) -> str:
    """Safe within a comment."""
    return string_literal(text[:60])
