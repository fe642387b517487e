"""Reading into arrays, and summing the bytes while they are still in the cache."""

from typing import BinaryIO
from zlib import crc32

import numpy as np

from netrunner.support.errors import WeightsError

_CHUNK = 1 << 19


class Reader:
    def __init__(self, file: BinaryIO, source: object, summed: bool = True) -> None:
        self._file, self._source, self._summed = file, source, summed
        self.checksum = 0

    def fill(self, array: np.ndarray) -> None:
        raw = array.reshape(-1).view(np.uint8)
        for start in range(0, len(raw), _CHUNK):
            chunk = raw[start : start + _CHUNK].data
            if self._file.readinto(chunk) != len(chunk):  # type: ignore[attr-defined]
                raise WeightsError("the file shrank while it was read", "try again", self._source)
            if self._summed:
                self.checksum = crc32(chunk, self.checksum)

    def skip(self, count: int) -> None:
        scratch = np.empty(min(count, _CHUNK), np.uint8)
        for start in range(0, count, _CHUNK):
            self.fill(scratch[: count - start])
