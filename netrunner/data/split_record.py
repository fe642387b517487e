"""What a weight file remembers of its split: enough to keep trained rows from validating."""

from base64 import b64decode, b64encode
from typing import Self

import numpy as np
from pydantic import Field

from netrunner.support.stored import Stored

_MOST_CELLS = 1 << 16
_SURE = 4  # standard deviations


class Fingerprint(Stored):
    """Recognises some examples, in any order, and also after more were added at either end."""

    count: int = Field(ge=0)
    checksum: int = Field(ge=0, lt=1 << 64)  # the sum of their hashes

    @classmethod
    def of(cls, hashes: np.ndarray) -> Self:
        return cls(count=len(hashes), checksum=int(hashes.sum(dtype=np.uint64)))

    def find(self, hashes: np.ndarray, order: np.ndarray | None) -> np.ndarray:
        """True for those examples, if they come first or last by `order`, or else as they stand."""
        known = np.zeros(len(hashes), bool)
        if 0 < self.count <= len(hashes):
            ranked = np.arange(len(hashes)) if order is None else np.argsort(order, kind="stable")
            for end in (ranked[: self.count], ranked[-self.count :]):
                if Fingerprint.of(hashes[end]) == self:
                    known[end] = True
                    break
        return known


class Sieve(Stored):
    """A Bloom filter with one hash. Two in five strangers pass it too, so it names no one."""

    cells: int = Field(ge=1, lt=1 << 63)
    bits: str = Field(pattern="^([A-Za-z0-9+/]{4})*$")  # of the first cells, in Base64

    @classmethod
    def of(cls, hashes: np.ndarray) -> Self:
        cells = 2 * len(hashes) + 1
        places, bits = (
            hashes % np.uint64(cells),
            np.zeros(-(-min(cells, _MOST_CELLS) // 24) * 24, bool),
        )
        bits[places[places < len(bits)]] = True
        return cls(cells=cells, bits=b64encode(np.packbits(bits).tobytes()).decode())

    def look_up(self, hashes: np.ndarray) -> np.ndarray:
        """0 for those that it lacks, 1 for those that it may hold, and NaN if it can't say."""
        bits = np.append(self._unpacked(), np.nan)
        return bits[np.minimum(hashes % np.uint64(self.cells), len(bits) - 1)]

    def share_held(self, hashes: np.ndarray) -> float:
        """An estimate for distinct hashes. It is 0 unless far more pass than strangers would."""
        passes, bits = self.look_up(hashes), self._unpacked()[: self.cells]
        if not len(passes := passes[~np.isnan(passes)]):
            return 0
        chance = bits.mean()
        excess = passes.mean() - chance
        is_sure = excess > _SURE * np.sqrt(chance * (1 - chance) / len(passes))
        return float(excess / (1 - chance)) if is_sure else 0

    def _unpacked(self) -> np.ndarray:
        return np.unpackbits(np.frombuffer(b64decode(self.bits), np.uint8))


class WholeFile(Stored):
    """A file that trained whole. Once it is edited, only the sieve can tell what is new."""

    examples: Fingerprint
    sieve: Sieve
    last_second: float | None = None  # of a file of series
    longest: int = Field(0, ge=0)  # of those series, in rows


class SplitRecord(Stored):
    examples: Fingerprint  # of the whole training file; for series, of its rows
    fraction: float = Field(ge=0, le=1)  # of them that was held back
    seed: int = Field(0, ge=0)
    # By class: an example was held back if its position was below this, or else below `fraction`.
    cuts: dict[str, float] = Field(default_factory=dict)
    held_from: float | None = None  # in seconds, if the latest examples were held back
    all_trained: WholeFile | None = None  # in this run, or in one that it was fine-tuned from
