"""The first bytes of a darknet weight file, and what they say about who wrote it."""

import struct
from dataclasses import dataclass, replace
from typing import BinaryIO, Self

from netrunner.support.errors import WeightsError

MARKER = int.from_bytes(b"NETR", "little")  # in the revision field, which darknet ignores
VERSIONS = {"pjreddie": (0, 2, 0), "alexeyab": (0, 2, 5), "old": (0, 1, 0)}
DIALECTS = tuple(VERSIONS)
_VERSION = struct.Struct("<3i")


@dataclass(frozen=True)
class Header:
    major: int
    minor: int
    revision: int
    seen: int = 0  # rows trained on

    @property
    def marked(self) -> bool:
        """Whether netrunner wrote the file, so that a trailer must follow."""
        return self.revision == MARKER

    @property
    def transposed(self) -> bool:
        """Until December 2015 these fields held floats, and matrices were [inputs, outputs]."""
        return self.major > 1000 or self.minor > 1000

    @property
    def dialect(self) -> str:
        """The fork that most likely wrote a bare file."""
        if self._seen_bytes == 4:
            return "old"
        return "alexeyab" if self.revision == VERSIONS["alexeyab"][2] else "pjreddie"

    @property
    def size(self) -> int:
        return _VERSION.size + self._seen_bytes

    @property
    def _seen_bytes(self) -> int:
        return 8 if self.major * 10 + self.minor >= 2 and max(self.major, self.minor) < 1000 else 4

    def to_bytes(self) -> bytes:
        seen = self.seen.to_bytes(8, "little")[: self._seen_bytes]
        return _VERSION.pack(self.major, self.minor, self.revision) + seen

    @classmethod
    def read(cls, file: BinaryIO, source: object) -> Self:
        """Leaves the file at the first weight."""
        file.seek(0)
        raw = file.read(_VERSION.size)
        if len(raw) == _VERSION.size:
            header = cls(*_VERSION.unpack(raw))
            raw += file.read(header._seen_bytes)
            if len(raw) == header.size:
                return replace(header, seen=int.from_bytes(raw[_VERSION.size :], "little"))
        cause = f"the file has {len(raw)} bytes, too few even for a weight file's header"
        raise WeightsError(cause, "it is cut short: copy or download it again", source)
