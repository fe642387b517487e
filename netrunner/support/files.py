"""Reading and writing files, so that nothing is lost and failures say what to do."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from netrunner.support.errors import NetrunnerError

FilePath = str | os.PathLike[str]

_MOVE_ATTEMPTS, _MOVE_PAUSE_SECONDS = 40, 0.05


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all. A device or pipe is written to directly."""
    with writing_errors(path):
        if path.exists() and not path.is_file():
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        temporary = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            with temporary.open("wb") as file:
                if target.exists():  # a private file stays private
                    with suppress(OSError):  # some file systems have no modes
                        temporary.chmod(target.stat().st_mode & 0o777)
                yield file
                file.flush()
                os.fsync(file.fileno())
            _move_over(temporary, target)
        finally:
            if temporary.exists():
                temporary.unlink()


def _move_over(source: Path, target: Path) -> None:
    """Windows refuses while the target is open, as it briefly is for a reader or a virus scan."""
    for _ in range(_MOVE_ATTEMPTS if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(_MOVE_PAUSE_SECONDS)
    source.replace(target)


def relative_path(path: Path, folder: Path) -> str:
    """With forward slashes, which every system reads. On another drive, it stays absolute."""
    path, folder = path.absolute().parent.resolve() / path.name, folder.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


@contextmanager
def writing_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "check that the folder exists, can be written and has room"
        if isinstance(error, PermissionError) and sys.platform == "win32":
            fix = f"close the file in other programs, such as Excel, or {fix}"
        raise NetrunnerError(f"can't write it: {error.strerror}", fix, path) from None


@contextmanager
def reading_errors(path: Path | str, kind: type[NetrunnerError]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(f"can't read it: {error.strerror}", "check the path", path) from None
