"""Where series are cut for validation: each before its own end, or else whole ones held back."""

from typing import NamedTuple

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.facts import ExampleFacts
from netrunner.data.batching.hashing import row_hashes
from netrunner.data.batching.splitting import (
    BLOCKS,
    latest_fraction,
    split_examples,
    trained_examples,
)
from netrunner.data.codec import DataSplit
from netrunner.data.columns.grouping import once_per_group
from netrunner.data.series.timeline import Timeline
from netrunner.data.split_record import Fingerprint, Sieve, SplitRecord, WholeFile

_MOST_OF_A_SHORT_SERIES = 1 / 3
_SIEVE_SHARE = 0.55  # well above that of strangers
_ENOUGH_SERIES = 10  # to give a score's range by series, rather than by stretches of time


class SeriesSplitter(NamedTuple):
    timeline: Timeline
    targets: list[str]
    group: str | None  # the column by which whole series are held back, if they are

    def split(self, config: Config, earlier: SplitRecord | None) -> DataSplit:
        """`earlier` is the record of the weights that training starts from."""
        timeline, starts, ends = self.timeline, self.timeline.starts, self.timeline.ends
        if self.group:
            _, held, blocks, record = split_examples(config, self._facts(), earlier)
            cuts = np.where(held, starts, ends)
            return DataSplit(timeline, (starts, cuts), (cuts, ends), None, blocks, record)
        known, fraction, fold = self._known(), latest_fraction(config), config.fold or 0
        known_ends = self._ends_of(known)
        lengths = held_lengths(known_ends - starts, fraction)
        stops = np.maximum(known_ends - fold * lengths, starts)
        cuts = np.maximum(stops - lengths, np.minimum(starts + 1, stops))
        hashes = self._hashes(known)
        examples = Fingerprint.of(hashes)
        record = SplitRecord(examples=examples, fraction=fraction)
        if earlier:
            cuts = np.maximum(cuts, self.likely_trained_ends(earlier))
            record = record.updated(all_trained=earlier.all_trained)
        if not (cuts < stops).any():
            last = float(self._seconds()[known].max()) if timeline.time and known.any() else None
            sizes = {"last_second": last, "longest": int((known_ends - starts).max())}
            whole = WholeFile(examples=examples, sieve=Sieve.of(hashes)).updated(**sizes)
            record = record.updated(fraction=0, all_trained=whole)
        return DataSplit(timeline, (starts, cuts), (cuts, stops), record=record)

    def trained_ends(self, record: SplitRecord) -> np.ndarray:
        """For each series, the row after the last that is known to have trained."""
        timeline, starts = self.timeline, self.timeline.starts
        if self.group:
            return np.where(trained_examples(record, self._facts()), timeline.ends, starts)
        known, ends = self._known(), starts
        hashes, rows = self._hashes(known), np.flatnonzero(known)
        in_file = timeline.frame.in_file(rows)
        orders = [timeline.times.ticks[rows], in_file] if timeline.time else [in_file]
        files = [(record.examples, record.fraction)]
        files += [(record.all_trained.examples, 0)] if record.all_trained else []
        for fingerprint, fraction in files:
            for order in orders:
                old = np.zeros(len(known), bool)
                old[rows] = fingerprint.find(hashes, order)
                old_ends = self._ends_of(old)
                ends = np.maximum(ends, old_ends - held_lengths(old_ends - starts, fraction))
        return ends

    def likely_trained_ends(self, record: SplitRecord) -> np.ndarray:
        """If all rows trained, this also knows a part of their file, or a revised copy."""
        ends = self.trained_ends(record)
        if self.group or not record.all_trained or (ends > self.timeline.starts).any():
            return ends
        return self._ends_if_revised(record.all_trained)

    def _ends_if_revised(self, whole: WholeFile) -> np.ndarray:
        """Where the old rows end, if these are the series that trained with some values changed."""
        timeline, known = self.timeline, self._known()
        if timeline.time and whole.last_second is not None:
            ends = self._ends_of(self._seconds() <= whole.last_second)
        else:
            ends = np.minimum(timeline.starts + whole.longest, timeline.ends)
        passes = whole.sieve.look_up(self._hashes(known)[timeline.before(ends)[known]])
        is_the_same = np.nansum(passes) > _SIEVE_SHARE * np.count_nonzero(~np.isnan(passes))
        return ends if is_the_same else timeline.starts

    def _seconds(self) -> np.ndarray:
        return self.timeline.times.ticks / self.timeline.times.form.resolution

    def _known(self) -> np.ndarray:
        """True for the rows with a target."""
        return ~np.logical_and.reduce([self.timeline.frame.absent(each) for each in self.targets])

    def _ends_of(self, chosen: np.ndarray) -> np.ndarray:
        """For each series, the row after its last chosen one."""
        timeline = self.timeline
        run_ends = np.append(0, np.flatnonzero(chosen[:-1] > chosen[1:]) + 1)
        latest = run_ends[np.searchsorted(run_ends, timeline.ends, "right") - 1]
        return np.where(
            chosen[timeline.ends - 1], timeline.ends, np.maximum(latest, timeline.starts)
        )

    def _hashes(self, known: np.ndarray) -> np.ndarray:
        time = self.timeline.time
        hashes = row_hashes(self.timeline.frame, [*self.targets, *([time] if time else [])])
        return hashes if known.all() else hashes[known]

    def _facts(self) -> ExampleFacts:
        timeline, fix = self.timeline, "give each series one group"
        assert self.group is not None
        named = once_per_group(timeline.frame, [self.group], timeline.edges, fix)
        return ExampleFacts(
            np.add.reduceat(row_hashes(timeline.frame, self.targets), timeline.starts),
            self._ends_of(self._known()) > timeline.starts,
            groups=row_hashes(named, [self.group]),
            file_order=timeline.frame.in_file(timeline.starts),
        )


def held_lengths(lengths: np.ndarray, fraction: float) -> np.ndarray:
    """As many rows of each series, so that those which end together are cut at one time."""
    usual: float = int(lengths.sum()) / max(int(np.count_nonzero(lengths)), 1)
    most: float = max(fraction, _MOST_OF_A_SHORT_SERIES)
    wanted = np.minimum(fraction * usual, lengths * most)
    return np.minimum(np.ceil(wanted - 1e-9), np.maximum(lengths - 1, 0)).astype(np.int64)


def window_blocks(counts: np.ndarray, ahead: int, of_series: np.ndarray | None) -> np.ndarray:
    """Each window's block, given how many each series has. Overlapping forecasts share one."""
    present = int(np.count_nonzero(counts))
    if of_series is not None:
        return np.repeat(of_series, counts)
    if present >= _ENOUGH_SERIES or (present > 1 and counts.max() <= 2 * ahead):
        ranks = np.cumsum(counts > 0) - 1
        return np.repeat((ranks * min(present, BLOCKS) // present).astype(np.int8), counts)
    stretches = int(np.clip((counts.max() + ahead - 1) // ahead, 1, _ENOUGH_SERIES))
    sizes = np.diff(counts[counts > 0, None] * np.arange(stretches + 1) // stretches)
    return np.repeat(np.tile(np.arange(stretches, dtype=np.int8), present), sizes.ravel())
