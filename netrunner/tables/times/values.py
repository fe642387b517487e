"""A column of times, and how they were written."""

from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Literal, Self

import numpy as np

from netrunner.tables.options import TimeFormat
from netrunner.tables.times.days import MICROSECONDS, NO_TIME

Period = Literal["week", "month", "quarter", "half_year"]


@dataclass(frozen=True)
class TimeForm:
    """All that it takes to write other times as these were written."""

    number_format: TimeFormat | None = None  # None unless they were written as numbers
    resolution: int = MICROSECONDS  # ticks in a second, or in 1 for plain numbers
    period: Period | None = None  # if each names a whole one, such as 2024-Q1
    separator: str = " "  # between the date and the time of day
    zone_names: dict[int, str] = field(default_factory=dict)  # by offset, such as Z or EST
    zone: tzinfo | None = None  # of a typed column
    date_order: str | None = None  # if the dates needed one
    weeks_from_sunday: bool = False

    @property
    def dated(self) -> bool:
        return self.number_format != "number"


@dataclass(frozen=True)
class Times:
    """Whole ticks from 1970, in UTC if they have offsets. A missing one is NO_TIME."""

    ticks: np.ndarray
    form: TimeForm = field(default_factory=TimeForm)
    offsets: np.ndarray | None = None  # in seconds east of UTC

    def __getitem__(self, rows: np.ndarray | slice) -> "Times":
        offsets = None if self.offsets is None else self.offsets[rows]
        return Times(self.ticks[rows], self.form, offsets)

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def absent(self) -> np.ndarray:
        return self.ticks == NO_TIME

    @property
    def in_utc(self) -> bool:
        """Whether they say nothing of the local time, as Unix times and those that end in Z."""
        if self.offsets is None:
            return (self.form.number_format or "").startswith("unix")
        named = str(self.form.zone) == "UTC" if self.form.zone else 0 in self.form.zone_names
        return named and not self.offsets.any()

    @property
    def local(self) -> np.ndarray:
        """The ticks that a clock on the wall shows."""
        if self.offsets is None:
            return self.ticks
        return self.ticks + self.offsets.astype(np.int64) * self.form.resolution

    def at_resolution(self, resolution: int) -> "Times":
        if resolution == self.form.resolution:
            return self
        finer, coarser = resolution // self.form.resolution, self.form.resolution // resolution
        ticks = self.ticks * finer if finer else (self.ticks + coarser // 2) // coarser
        form = replace(self.form, resolution=resolution)
        return Times(np.where(self.absent, NO_TIME, ticks), form, self.offsets)

    @classmethod
    def joined(cls, first: Self, second: Self) -> Self:
        resolution = min(first.form.resolution, second.form.resolution)
        parts = [each.at_resolution(resolution) for each in (first, second)]
        offsets = None
        if first.offsets is not None and second.offsets is not None:
            offsets = np.concatenate([first.offsets, second.offsets])
        ticks = [each.local if offsets is None else each.ticks for each in parts]
        return cls(np.concatenate(ticks), parts[0].form, offsets)
