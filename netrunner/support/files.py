"""Reading and writing files, so that nothing is lost and failures say what to do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from netrunner.support.errors import NetrunnerError

FilePath = str | os.PathLike[str]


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
            temporary.replace(target)
        finally:
            if temporary.exists():
                temporary.unlink()


@contextmanager
def writing_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "check that the folder exists, can be written and has room"
        raise NetrunnerError(f"can't write it: {error.strerror}", fix, path) from None


@contextmanager
def reading_errors(path: Path | str, kind: type[NetrunnerError]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(f"can't read it: {error.strerror}", "check the path", path) from None
