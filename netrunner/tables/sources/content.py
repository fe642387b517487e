"""The bytes of a file, a pipe or standard input, gzipped or not."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from netrunner.support.decoding import decode
from netrunner.support.errors import DataError
from netrunner.support.files import reading_errors

STANDARD_INPUT = Path("-")


class Content:
    """It can be read any number of times."""

    def __init__(self, path: Path) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else str(path)
        self.location: Path | bytes = path
        self.gzipped = False
        with reading_errors(path, DataError):
            if path == STANDARD_INPUT:
                self.location = sys.stdin.buffer.read()
            elif not path.is_file():  # a pipe can be read only once
                self.location = path.read_bytes()
            self.gzipped = self.read(2) == b"\x1f\x8b"

    def read(self, size: int = -1) -> bytes:
        with self._opened() as file:
            return file.read(size)

    def read_at_most(self, limit: int, what: str) -> bytes:
        plain_file = isinstance(self.location, Path) and not self.gzipped
        too_large = plain_file and cast(Path, self.location).stat().st_size > limit
        if too_large or len(raw := self.read(limit + 1)) > limit:
            cause = f"{what} may be {limit >> 20} MiB, and this is larger"
            raise DataError(cause, "save it as CSV or Parquet, which have no limit", self.name)
        return raw

    @contextmanager
    def lines(self) -> Iterator[IO[str]]:
        """Raises UnicodeDecodeError where it meets bytes that are not UTF-8: then call `decode`."""
        with self._opened() as file:
            yield io.TextIOWrapper(file, "utf-8-sig")

    def decode(self) -> None:
        """From here on, the content is UTF-8 in memory."""
        self.location, self.gzipped = decode(self.read(), self.name).encode(), False

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        location = self.location
        try:
            with location.open("rb") if isinstance(location, Path) else io.BytesIO(location) as raw:
                yield cast(IO[bytes], gzip.open(raw)) if self.gzipped else raw  # noqa: SIM115
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataError(f"can't unpack it: {error}", "copy it again", self.name) from None
