"""Several files with the same columns, read as one table that also has each file's name."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from netrunner.support.errors import DataError, Location
from netrunner.support.wording import shortened
from netrunner.tables.labels import Labels
from netrunner.tables.names import name_key
from netrunner.tables.sources.base import (
    SAMPLE_ROWS,
    Cells,
    Request,
    Source,
    labels_of,
    texts_of,
)

FILE_COLUMN, FOLDER_COLUMN = "file", "folder"


class SeveralFiles(Source):
    """`file` is each file's path without its suffix, from the folder that they all share.

    Where they lie in different folders, `folder` is the name of each one's.
    """

    def __init__(self, name: str, paths: Sequence[Path], sources: Sequence[Source]) -> None:
        self.name, self._sources, self.separator = name, sources, sources[0].separator
        self.is_text, self.sheet = all(each.is_text for each in sources), sources[0].sheet
        self.notes = [note for source in sources for note in source.notes][:3]
        self.index_columns, self._ends = sources[0].index_columns, list[int]()
        self.rows = sum(each.rows for each in sources)
        self._places = [
            {name_key(name): at for at, name in enumerate(each.names)} for each in sources
        ]
        names: dict[str, str] = {}
        for column in (column for source in sources for column in source.names):
            names.setdefault(name_key(column), column)
        root = os.path.commonpath([path.absolute().parent for path in paths])
        relative = [path.absolute().relative_to(root) for path in paths]
        files = [Path(each.as_posix().removesuffix(".gz")).with_suffix("") for each in relative]
        files = files if len(set(files)) == len(files) else relative
        self._added = {FILE_COLUMN: [each.as_posix() for each in files]}
        if len({path.parent for path in relative}) > 1:
            self._added[FOLDER_COLUMN] = [path.parent.name for path in relative]
        self._added = {key: values for key, values in self._added.items() if key not in names}
        self.names = [*names.values(), *self._added]
        self.added_names = list(self._added)

    def sample(self, column: int) -> Cells:
        chosen = range(0, len(self._sources), len(self._sources) // 100 + 1)
        cells: list[str] = []
        for file in chosen:
            place = self._places[file].get(name_key(self.names[column]))
            texts = texts_of(self._sources[file].sample(place or 0))
            if place is None:
                added = self._added.get(self.names[column])
                texts = [added[file] if added else ""] * len(texts)
            cells += texts[:: len(texts) * len(chosen) // SAMPLE_ROWS + 1]
        return cells

    def read(self, requests: Sequence[Request]) -> list[Any]:
        converted = [request.collector() for request in requests]
        stored = [each for each in requests if self.names[each.column] not in self._added]
        self._ends = []
        for file, source in enumerate(self._sources):
            moved = [
                each._replace(column=self._place(file, each.column), collector=list)
                for each in stored
            ]
            counting = Request(0, lambda cells: len(labels_of(cells)))
            *results, counts = source.read([*moved, counting])
            self._ends.append(sum(counts) + (self._ends[-1] if self._ends else 0))
            for parts, request in zip(converted, requests, strict=True):
                if added := self._added.get(self.names[request.column]):
                    parts.append(
                        request.convert(Labels(np.zeros(sum(counts), np.int8), [added[file]]))
                    )
                else:
                    for block in results.pop(0):
                        parts.append(block)
        return converted

    def where(self, row: int) -> Location:
        file = min(bisect_right(self._ends, row), len(self._sources) - 1)
        return self._sources[file].where(row - (self._ends[file - 1] if file else 0))

    def _place(self, file: int, column: int) -> int:
        name = self.names[column]
        if name_key(name) not in self._places[file]:
            cause = f"there is no column '{shortened(name)}', as there is in other files"
            fix = "add it, or leave the file out with a pattern such as 'logs/2024-*.csv'"
            raise DataError(cause, fix, self._sources[file].name)
        return self._places[file][name_key(name)]
