"""Writing files so that nothing is lost."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from netrunner.errors import NetrunnerError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file appears whole or not at all. A device or pipe is written to directly."""
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    temporary = target.with_name(f".{target.name}.{os.getpid()}.partial")
    with writing_errors(path):
        try:
            with temporary.open("wb") as file:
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


def refuse_overwriting(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output is None or not output.is_file():
        return
    if any(each is not None and each.exists() and output.samefile(each) for each in inputs):
        raise NetrunnerError("this output is also an input", "choose another name", output)
