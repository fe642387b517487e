"""What a window holds, as the keys of [data] set it."""

from typing import Literal

import numpy as np
from pydantic import Field

from netrunner.support.stored import Stored

Cycles = tuple[Literal["day", "week", "year"], ...]


class WindowShape(Stored):
    """The keys of the same names in [data], and `time_steps`."""

    look_back: int = Field(ge=1, le=1 << 30)
    horizon: int = Field(ge=0, le=100_000)
    rows_per_step: int = Field(1, ge=1)
    center: Literal["last", "mean", "season", "none"] = "none"
    separate: bool = False
    calendar: Cycles = ()
    season: int | None = Field(None, ge=1)
    # With rescale, the least deviation of each target, then of each feature.
    floors: tuple[float, ...] | None = None
    known: tuple[int, ...] = ()  # places among the features
    known_history: int = Field(0, ge=0, le=100_000)
    holidays: str | None = None
    future_calendar: Cycles = ()
    balance: bool = False
    # So many floors are added to MASE's scale. Weights that favour the least sold spoil a mean.
    added_scale: float = Field(0.0, ge=0)
    recency: float = Field(1.0, ge=1, le=100)
    truncate: float = Field(0.0, ge=0, le=1)
    stockouts: float = Field(0.0, ge=0, le=1)
    differences: bool = False

    @property
    def steps(self) -> int:
        return self.look_back // self.rows_per_step

    @property
    def ahead(self) -> int:
        """Rows that a window predicts."""
        return max(self.horizon, 1)

    @property
    def lag(self) -> int:
        """The season that `center=season` goes by, which a window must hold twice."""
        return self.season if self.season and 2 * self.season <= self.look_back else 1

    @property
    def needs_dates(self) -> bool:
        return bool(self.calendar or self.future_calendar or self.holidays)

    @property
    def reads_ahead(self) -> bool:
        """Whether anything about the rows being forecast is an input."""
        return bool(self.known or self.holidays or self.future_calendar)

    def input_columns(self, targets: int, features: int) -> np.ndarray:
        """For each series that a window position gives, its inputs among targets + features."""
        others = [targets + place for place in range(features) if place not in self.known]
        if self.separate:
            return np.array([[target, *others] for target in range(targets)])
        return np.array([[*range(targets if self.horizon else 0), *others]])
