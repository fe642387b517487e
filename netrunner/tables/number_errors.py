"""What to say about a column of numbers that can't be read, or can be read in two ways."""

from collections.abc import Callable

import numpy as np

from netrunner.support.errors import DataError, Location
from netrunner.support.wording import shortened
from netrunner.tables.number_column import NumberCells
from netrunner.tables.numbers import WrittenNumber, has_mark, parse_number
from netrunner.tables.options import ReadingOptions, setting
from netrunner.tables.sources.base import Source, texts_of


def not_a_number(
    source: Source,
    options: ReadingOptions,
    column: int,
    row: int,
    cell: str,
    unit: str,
    trained: bool,
) -> DataError:
    """`unit` is the column's: that of training if `trained`, or else that of most of its cells."""
    name, number = source.names[column], parse_number(cell)
    if trained and number and number.unit:
        was = f"in '{unit}'" if unit else "plain numbers"
        cause = f"'{shortened(name)}' is in '{number.unit}' here, but was {was} in training"
        return DataError(cause, "write it as in training", source.where(row))
    cause = f"'{shortened(cell)}' in column '{shortened(name)}' is not a usable number"
    if unit and number and number.unit not in ("", unit):
        fix = f"write it in '{unit}', as the others are"
    else:
        others = (at for at in range(len(source.names)) if at != column)
        scope = name if any(_is_a_label(cell, source, at) for at in others) else None
        missing = setting("missing", options.missing, [shortened(cell)], scope)
        fix = f"correct it, or set {missing} in [data] if it means a missing value"
    fix += "; if the column holds labels, list it in categorical"
    return DataError(cause, fix, source.where(row))


def ask_decimal(source: Source, column: int, cells: NumberCells) -> DataError:
    subject, where = _first(source, column, cells, lambda number: has_mark(number.digits))
    fix = "save it without thousands marks, or set decimal=point or decimal=comma in [data]"
    return DataError(f"{subject} could hold a decimal or a thousands mark", fix, where)


def ask_suffix(
    source: Source, options: ReadingOptions, column: int, cells: NumberCells, suffix: str
) -> DataError:
    subject, where = _first(source, column, cells, lambda number: number.suffix == suffix)
    multiple = {"K": "thousands", "M": "millions", "B": "billions"}[suffix]
    return DataError(
        f"{subject} could be in {multiple}, or have the unit {suffix}",
        f"set {setting('multipliers', options.multipliers, [suffix])} in [data] for {multiple}, "
        f"or {setting('units', options.units, [suffix])} for a unit; write COLUMN:{suffix} if "
        "columns differ; if the column holds labels, list it in categorical",
        where,
    )


def _first(
    source: Source, column: int, cells: NumberCells, is_wanted: Callable[[WrittenNumber], bool]
) -> tuple[str, Location]:
    """The first such cell, in words, and where it is."""
    assert cells.others is not None
    wanted = np.array([bool(each and is_wanted(each)) for each in cells.written()])
    first = int(wanted[cells.others.codes].argmax())
    cell, name = cells.others.names[cells.others.codes[first]], source.names[column]
    row = int(np.flatnonzero(np.isinf(cells.values))[first])
    return f"'{cell.strip()}' in column '{shortened(name)}'", source.where(row)


def _is_a_label(cell: str, source: Source, column: int) -> bool:
    """Whether this other column holds the cell too, and no numbers."""
    cells = {each.strip().lower() for each in texts_of(source.sample(column))}
    return cell.strip().lower() in cells and not any(map(parse_number, cells))
