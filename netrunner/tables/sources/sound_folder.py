"""Sound files as a table: each one's path, and the name of its folder as its label."""

from collections.abc import Iterator
from itertools import islice
from mimetypes import guess_type
from pathlib import Path

from netrunner.support.errors import DataError, Location
from netrunner.support.wording import counted
from netrunner.tables.sources.base import ColumnsInMemory
from netrunner.tables.sources.listing import listed_files
from netrunner.tables.sources.opening import is_named_like_a_table, is_pattern, numbers_by_value

SOUND_SUFFIXES = (".wav", ".wave", ".flac", ".ogg")
PATH_COLUMN, LABEL_COLUMN = "file", "label"
_JUDGED_FILES = 1000


def is_named_like_sound(name: str | Path) -> bool:
    return str(name).strip().lower().endswith(SOUND_SUFFIXES)


def is_any_sound(path: Path) -> bool:
    """Also of a format that can't be read, such as MP3."""
    return str(guess_type(path)[0]).startswith("audio/")


def holds_sound(path: Path) -> bool:
    """Whether it is a sound file, or a folder or a pattern with more of them than tables."""
    files = list(islice(_files(path), _JUDGED_FILES))
    return sum(map(is_named_like_sound, files)) > sum(map(is_named_like_a_table, files))


def sound_files(path: Path) -> list[Path]:
    return sorted(filter(is_named_like_sound, _files(path)), key=numbers_by_value)


def _files(path: Path) -> Iterator[Path]:
    return listed_files(path) if path.is_dir() or is_pattern(path) else iter([path])


class SoundFolder(ColumnsInMemory):
    def __init__(self, path: Path, path_column: str, label_column: str) -> None:
        self.name, self.names = str(path), [path_column, label_column]
        self._path, self._paths = path, sound_files(path)
        if not (self._paths and self._paths[0].exists()):
            cause = "there is no WAV, FLAC or Ogg file here"
            raise DataError(cause, "check the path, or convert the files", path)
        self.labels = labels = [each.absolute().parent.name for each in self._paths]
        self.columns, self.rows = [list(map(Path.as_posix, self._paths)), labels], len(labels)
        self.notes, folders = [], {each.parent for each in self._paths}
        others = (each for each in _files(path) if not is_named_like_sound(each))
        if skipped := [each for each in others if each.parent in folders or is_any_sound(each)]:
            files = counted(len(skipped), "file")
            self.notes.append(
                f"{skipped[0]}: skipped, since it is not WAV, FLAC or Ogg ({files} in all)"
            )

    def refuse_unclear_labels(self) -> None:
        """In train/yes/1.wav and yes/anna/1.wav, either folder could be the class."""
        for path in self._paths if self._path.is_dir() else ():
            if len(path.relative_to(self._path).parts) != 2:
                cause = f"this file is not directly in a subfolder of {self.name}, so its class"
                fix = "move it; or list the files and their classes in a table; or label each by "
                fix += "the folder that it lies in, with a pattern in quotes like 'all/*/*/*.wav'"
                raise DataError(f"{cause} is unclear", fix, path)

    def last_row(self) -> list[str]:
        return []

    def where(self, row: int) -> Location:
        return Location(str(self._paths[row]))
