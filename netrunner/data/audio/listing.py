"""Which files hold the sound, and what their targets are: from folders, or from a table."""

import os
from pathlib import Path

from netrunner.config.data_options import DataOptions
from netrunner.data.columns.judgement import judge_columns
from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.sources import DataSource
from netrunner.support.errors import DataError
from netrunner.tables.labels import like_missing
from netrunner.tables.sources.sound_folder import (
    LABEL_COLUMN,
    PATH_COLUMN,
    SoundFolder,
    holds_sound,
    is_named_like_sound,
)
from netrunner.tables.table import Table


def audio_column(table: Table) -> str | None:
    """The first whose cells name sound files."""
    for name in table.names:
        cells = [cell for cell in table.first_cells(name) if cell.strip()]
        if cells and all(map(is_named_like_sound, cells)):
            return name
    return None


def located(cell: str, table: str) -> Path | None:
    """A relative path starts from the table's folder, or else from the working folder."""
    folders = [Path(table).parent, Path()] if Path(table).is_file() else [Path()]
    return next(filter(os.path.isfile, (folder / cell.strip() for folder in folders)), None)


def lists_sound(table: Table) -> bool:
    """A table of measurements may name the files that they came from, which are not at hand."""
    column = audio_column(table)
    return bool(column and any(located(cell, table.name) for cell in table.first_cells(column)))


def clip_roles(source: DataSource, options: DataOptions, classes: bool | None) -> Roles:
    """The column of paths is its `text`, which is read as it stands."""
    settled: dict[str, object] = {"features": ()}
    if isinstance(source, Path) and holds_sound(source):
        if source.is_file():
            fix = "name a folder with a subfolder for each class, or a table of paths and classes"
            fix += "; or for an amplifier, add --target with its recording of this file"
            raise DataError("one sound file has no classes to learn", fix, source)
        settled["target"] = targets = options.target or (LABEL_COLUMN,)
        source = SoundFolder(source, options.audio or PATH_COLUMN, targets[0])
        source.refuse_unclear_labels()
        classes = options.task != "regress" if classes is None else classes
    table = source if isinstance(source, Table) else Table(source, options)
    if isinstance(table.source, SoundFolder):
        settled["not_missing"] = tuple(like_missing(table.source.labels))
    if not (column := options.audio or audio_column(table)):
        fix = "name the column of paths with --audio, or audio= in [data]"
        raise KeyConflict(f"no column of {table.name} names WAV, FLAC or Ogg files", fix, "audio")
    settled["text"] = table.names[table.index(column)]
    return judge_columns(table, options.model_copy(update=settled), "sequences", classes)
