"""What a weight file remembers of its split: enough to tell which rows trained, and no row."""

from typing import Self

import numpy as np
from pydantic import Field

from netrunner.support.stored import Stored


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


class SplitRecord(Stored):
    examples: Fingerprint  # of the whole training file; for series, of its rows
    fraction: float = Field(ge=0, le=1)  # of them that was held back
    seed: int = Field(0, ge=0)
    # By class: an example was held back if its position was below this, or else below `fraction`.
    cuts: dict[str, float] = Field(default_factory=dict)
    held_from: float | None = None  # in seconds, if the latest examples were held back
    # Examples that all trained, in this run or in one that it was fine-tuned from.
    all_trained: Fingerprint | None = None
