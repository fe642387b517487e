"""Which windows are scored, and which train and how often."""

from functools import cached_property

import numpy as np

from netrunner.data.batching.augmentation import hashed_fractions
from netrunner.data.series.encoded import Series
from netrunner.data.series.windows import Places, Windows

_LONGEST_PAUSE = 12  # rows of zeros after which an item may still come back

Bounds = tuple[np.ndarray, np.ndarray]  # for each series, a first row and the row after the last


class WindowedSeries(Series):
    def select(self, bounds: Bounds | None) -> Windows:
        """The windows whose targets lie within the bounds; or none, if no target there is known.

        A series' first look-back is only history, unless that is over half of it. Windows with
        part of a horizon are used only where no whole one fits.
        """
        return Windows(self, *self._origins(bounds))

    def to_train_on(self, bounds: Bounds | None) -> Windows:
        """With `center=season`, which marks the rows that are filled in, every cut is one."""
        shape, (firsts, stops, ends) = self.shape, self._origins(bounds)
        if shape.center == "season":
            firsts, stops = self._next_values((bounds or [self.edges[:-1]])[0]) + 1, ends
        drawn = shape.balance or shape.recency > 1 or shape.truncate or shape.stockouts
        return (DrawnWindows if drawn else Windows)(self, firsts, stops, ends)

    def _origins(self, bounds: Bounds | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape, starts = self.shape, self.edges[:-1]
        begins, ends = bounds or (starts, self.edges[1:])
        ends = ends if (self._next_values(begins) < ends).any() else begins
        history = np.clip((ends - starts) // 2, 1, shape.look_back) if shape.horizon else 0
        firsts = np.where(begins > starts, begins, starts + history)
        stops = ends - (shape.ahead - 1)
        return firsts, np.where(stops > firsts, stops, ends), ends

    def _next_values(self, rows: np.ndarray) -> np.ndarray:
        """The first row with a target value, from each of these on."""
        if self.absent is None:
            return rows
        known = np.append(np.flatnonzero(~self.absent.all(0)), self.edges[-1])
        return known[np.searchsorted(known, rows)]


class DrawnWindows(Windows):
    """For training: `balance` and `recency` share the numbers of windows out unevenly."""

    def _origins_of(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        along = (positions + 0.5) / self._ends[-1] * self._share_ends[-1]
        series = np.searchsorted(self._share_ends, along, "right") - 1
        age = (along - self._share_ends[series]) / self._shares[series]
        counts = self._counts[series]
        back = np.minimum((age**self._shape.recency * counts).astype(np.int64), counts - 1)
        return series, self._firsts[series] + counts - 1 - back

    def _places(self, picks: np.ndarray) -> Places:
        """Some windows are altered to look like those of a new item, or of one that is sold out."""
        places, shape = super()._places(picks), self._shape
        draws = hashed_fractions(picks // self.group + 1)
        if shape.truncate:
            kept = self._lengths(draws / shape.truncate)
            firsts = np.maximum(places.origins - kept, places.lows)
            if (absent := self._series.absent) is not None:  # a series begins with a value
                kept[absent[:, firsts].any(0)] = 0
            places = places._replace(lows=np.where(kept, firsts, places.lows))
        if shape.stockouts:
            zeros = self._lengths((1 - draws) / shape.stockouts)
            zeros[2 * zeros > places.origins - places.lows] = 0  # too little history would be left
            if (absent := self._series.absent) is not None:  # or a gap would pass for a stockout
                zeros[absent[:, places.origins - 1].all(0)] = 0
            pauses = _LONGEST_PAUSE ** hashed_fractions(~picks)
            places = places._replace(zeros=zeros, ended=zeros > pauses)
        return places

    def _lengths(self, draws: np.ndarray) -> np.ndarray:
        """Draws below 1 give 1 row as often as 2 or 3, as 4 to 7, and so on. The others give 0."""
        return (self._shape.look_back ** np.minimum(draws, 1)).astype(np.int64) * (draws < 1)

    @cached_property
    def _shares(self) -> np.ndarray:
        """A series of a few rows doesn't get a full share, or they would be learned by heart."""
        counts = self._counts
        return np.minimum(counts, np.median(counts[counts > 0])) if self._shape.balance else counts

    @cached_property
    def _share_ends(self) -> np.ndarray:
        return np.append(0, np.cumsum(self._shares))
