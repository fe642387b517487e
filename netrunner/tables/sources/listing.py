"""The files that a folder or a pattern stands for."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from netrunner.support.errors import DataError

MAX_FOLDER_ENTRIES = 1_000_000


def listed_files(path: Path) -> Iterator[Path]:
    """Those in a folder and below it, or those that match a pattern, without hidden ones."""
    if path.is_dir():
        return _files_below(path)
    matches = map(Path, glob.iglob(str(path), recursive=True))  # noqa: PTH207
    return (match for match in matches if not match.is_dir())


def _files_below(top: Path) -> Iterator[Path]:
    """A folder that links lead to again is read once, or its rows would count several times."""
    seen, entries = {top.resolve()}, 0
    for parent, folders, files in os.walk(top, followlinks=True):
        if (entries := entries + len(folders) + len(files)) > MAX_FOLDER_ENTRIES:
            cause = f"this folder holds over {MAX_FOLDER_ENTRIES:,} files and folders"
            raise DataError(cause, "name the subfolder that holds the data", top)
        candidates = [Path(parent, name) for name in folders if not name.startswith(".")]
        folders.clear()
        for folder in sorted(candidates, key=lambda each: (each.is_symlink(), each)):
            if (real := folder.resolve()) not in seen:
                seen.add(real)
                folders.append(folder.name)
        yield from (Path(parent, name) for name in files if not name.startswith("."))
