"""Which files hold each input and its target, and where the knobs stood."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.audio.clips import paths_in
from netrunner.data.sources import DataSource, SoundPair
from netrunner.support.errors import DataError
from netrunner.support.wording import listed, shortened
from netrunner.tables.reader import Kind
from netrunner.tables.sources.sound_folder import is_named_like_sound
from netrunner.tables.table import Table

_NAME_THE_TARGET = "name the amplifier's recording of it with --target, or valid_target= in [data]"


class PairColumns(NamedTuple):
    """Of a table with a row for each pair of files."""

    audio: str
    target_audio: str
    knobs: tuple[str, ...]


def sound_columns(table: Table) -> list[str]:
    def names_sound(name: str) -> bool:
        cells = [cell for cell in table.first_cells(name) if cell.strip()]
        return bool(cells) and all(map(is_named_like_sound, cells))

    return list(filter(names_sound, table.names))


def decide_columns(source: DataSource, options: DataOptions) -> tuple[PairColumns, list[str]]:
    """Without `static`, every other column of numbers that varies is a knob. Gives notes too."""
    table = _table(source, options)
    target = table.names[table.index(str(options.target_audio))]
    others = [name for name in sound_columns(table) if name != target]
    if not options.audio and len(others) != 1:
        fix = "name it with --audio, or audio= in [data]"
        raise DataError("it isn't clear which column holds the input files", fix, table.name)
    audio = table.names[table.index(options.audio or others[0])]
    if options.static:
        named = () if options.static == ("none",) else table.find(options.static)
        return PairColumns(audio, target, tuple(named)), []
    knobs, notes = _find_knobs(table, audio, target)
    return PairColumns(audio, target, knobs), notes


def _find_knobs(table: Table, audio: str, target: str) -> tuple[tuple[str, ...], list[str]]:
    rest = [name for name in table.names if name not in (audio, target)]
    numeric = [name for name in rest if table.profile(name).numeric]
    frame = table.read({name: "number" if name in numeric else "text" for name in [audio, *rest]})

    def combinations(*names: str) -> int:
        return len(set(zip(*(map(str, frame.comparable(name)) for name in names), strict=True)))

    varying = [name for name in rest if combinations(name) > 1]
    knobs = [name for name in varying if name in numeric]
    # A take's number would otherwise be credited with part of what the real knobs do.
    others = [name for name in knobs if (np.diff(frame.numbers(name)) != 1).any()]
    if frame.rows > 2 and combinations(*others) == frame.rows:
        knobs = others
    unused = [name for name in varying if name not in knobs]
    if combinations(audio, *knobs, *unused) > combinations(audio, *knobs):
        raise DataError(
            f"some rows have the same input and knobs, and differ only in {listed(unused)}",
            "if that is a setting of the amplifier, write it as plain numbers, such as 0 and 1; "
            f"if not, set static={','.join(map(shortened, knobs)) or 'none'} in [data]",
            table.name,
        )
    reason = "a knob must be written as numbers, and not just count the rows"
    return tuple(knobs), [f"left out {listed(unused)}: {reason}"] * bool(unused)


def listed_pairs(
    source: DataSource, options: DataOptions, columns: PairColumns | None
) -> Sequence[SoundPair]:
    if isinstance(source, SoundPair):
        return [source]
    table = _table(source, options)
    if columns is None:
        fix = "name an input file and its target, or set target_audio= in [data]"
        raise DataError(
            "this model was trained on one pair of files, not on a table", fix, table.name
        )
    audio, target, knobs = columns
    kinds: dict[str, Kind] = {audio: "text", target: "text"}
    frame = table.read(kinds | dict.fromkeys(knobs, "number"))
    for name in knobs:
        if (unset := ~np.isfinite(frame.numbers(name))).any():
            cause, where = f"'{shortened(name)}' has no value", frame.where(unset.argmax())
            raise DataError(cause, "give every knob's setting in every row", where)
    files = zip(paths_in(frame, audio), paths_in(frame, target), strict=True)
    return [
        SoundPair(*pair, {name: float(frame.numbers(name)[row]) for name in knobs})
        for row, pair in enumerate(files)
    ]


def _table(source: DataSource, options: DataOptions) -> Table:
    if isinstance(source, Path) and is_named_like_sound(source):
        raise DataError("this sound has no target", _NAME_THE_TARGET, source)
    return Table(source, options)
