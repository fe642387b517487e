"""A frame's rows as sequences, with a target for each sequence or for each step."""

from dataclasses import dataclass, replace

import numpy as np

from netrunner.data.columns.grouping import once_per_group
from netrunner.tables.frame import Frame


@dataclass
class Grouped:
    """Sequence s is the frame's rows from edges[s] to edges[s + 1]."""

    frame: Frame
    edges: np.ndarray
    targets: Frame  # a row for each sequence, or the frame itself for a target at each step
    places: np.ndarray | None = None  # if these are stretches: each one's place in its sequence

    @classmethod
    def of(cls, frame: Frame, edges: np.ndarray, targets: list[str], per_step: bool) -> "Grouped":
        if per_step:
            return cls(frame, edges, frame)
        fix = "correct it; or for a target at each step, remove [pool] and last=1"
        present = [name for name in targets if name in frame.columns]
        return cls(frame, edges, once_per_group(frame, present, edges, fix))

    def in_stretches(self, count: int) -> "Grouped":
        """Each sequence cut into so many. They must have a target at each step."""
        if count == 1:
            return self
        starts = self.edges[:-1, None] + np.diff(self.edges)[:, None] * np.arange(count) // count
        starts, firsts = np.unique(starts, return_index=True)
        return replace(self, edges=np.append(starts, self.edges[-1]), places=firsts % count)

    def rejoined(self, chosen: np.ndarray) -> tuple["Grouped", np.ndarray]:
        """With each run of chosen stretches as one; and which stretch each sequence starts at."""
        assert self.places is not None
        firsts = np.flatnonzero((self.places == 0) | ~(chosen & np.roll(chosen, 1)))
        edges = np.append(self.edges[firsts], self.edges[-1])
        return replace(self, edges=edges, places=None), firsts

    @property
    def notes(self) -> list[str]:
        return self.frame.notes

    def first_file_rows(self) -> np.ndarray:
        """Where each sequence first appears."""
        starts, file_rows = self.edges[:-1], self.frame.file_rows
        return starts if file_rows is None else np.minimum.reduceat(file_rows, starts)

    def usable_and_class(self, targets: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Whether each sequence has a target, and its first target's class, or -1 if several."""
        usable = ~np.logical_and.reduce([self.targets.absent(name) for name in targets])
        values = self.targets.comparable(targets[0])
        if self.targets is not self.frame:
            return usable, values
        starts, highest = self.edges[:-1], np.maximum.reduceat(values, self.edges[:-1])
        lowest = np.minimum.reduceat(np.where(values < 0, values.max(), values), starts)
        return np.logical_or.reduceat(usable, starts), np.where(lowest == highest, highest, -1)
