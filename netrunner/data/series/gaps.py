"""Adds a row for each moment that a series skips."""

from collections.abc import Sequence

import numpy as np

from netrunner.data.columns.column import blocks
from netrunner.data.series.frequencies import latest_counts, rule_of_each, usual_waits
from netrunner.data.series.timeline import Timeline
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, shortened
from netrunner.tables.labels import Labels
from netrunner.tables.times.frequency import Frequency
from netrunner.tables.times.inference import follows, ticks_for
from netrunner.tables.times.values import Times
from netrunner.tables.times.zones import offsets_in

_MOST_GROWTH = 20  # rows after opening gaps, for each row of the file
_MOST_ROWS_OF_ZEROS = 50_000_000


def open_gaps(
    timeline: Timeline,
    frequencies: Sequence[Frequency],
    longest: int,
    kept: Sequence[str],
    zeros: Sequence[str],
) -> None:
    """The new rows repeat the `kept` columns, hold 0 in `zeros`, and have no other values.

    Nothing has sold yet after the file's last target value, so no 0 is added there.
    No window spans a gap of more than `longest` rows, so more would change nothing, unless of 0.
    """
    frame = timeline.frame
    before, steps = _uneven_steps(timeline, frequencies)
    _refuse_other_frequencies(timeline, frequencies, before, steps, sparse=bool(zeros))
    if zeros:  # a log has no row for the days since an item last sold, either
        before = np.append(before, timeline.ends - 1)
        steps = np.append(steps, _steps_to_the_end(timeline, frequencies[0], zeros) + 1)
        order = np.argsort(before)
        before, steps = before[order], steps[order]
    before, skipped = before[steps > 1], steps[steps > 1] - 1
    skipped = skipped if zeros else np.minimum(skipped, longest)
    if not len(before):
        return
    most = _MOST_GROWTH * frame.rows + 100 * longest
    if frame.rows + skipped.sum() > max(most, _MOST_ROWS_OF_ZEROS * bool(zeros)):
        cause = f"nearly all of its rows would be gaps, at a row {frequencies[0]}"
        fix = "set frequency=none in [data] to take the rows as they come"
        raise DataError(cause, fix, frame.source)
    gaps, rows = counted(len(before), "gap"), counted(int(skipped.sum()), "row")
    fill = "of 0" if zeros else "without values"
    place = frame.where(min(before[0] + 1, frame.rows - 1))
    frame.notes.append(f"{place}: the first of {gaps} in time, read as {rows} {fill}")
    last = _last_value_time(timeline, frequencies[0], zeros) if zeros else 0
    added = add_rows(timeline, frequencies, before, skipped, kept, zeros)
    for name in zeros:
        coming = ticks_for(frequencies[0], timeline.clock) > last
        frame.comparable(name)[coming & added] = np.nan


def add_rows(
    timeline: Timeline,
    frequencies: Sequence[Frequency],
    before: np.ndarray,
    skipped: np.ndarray,
    kept: Sequence[str],
    zeros: Sequence[str],
) -> np.ndarray:
    """After each of the rows `before`, that many. Without a frequency they repeat its time.

    The result is true for the new rows.
    """
    frame, earlier = timeline.frame, np.cumsum(skipped) - skipped
    ahead = np.arange(skipped.sum()) - np.repeat(earlier, skipped) + 1
    times = None
    if frequencies:
        times = times_after(timeline, frequencies, np.repeat(before, skipped), ahead)
    copies = np.ones(frame.rows, np.int32)
    copies[before] += skipped
    timeline.edges = (
        timeline.edges + np.append(0, np.cumsum(skipped))[np.searchsorted(before, timeline.edges)]
    )
    frame.reorder(np.repeat(np.arange(frame.rows, dtype=np.int32), copies))
    new = np.repeat(before + earlier, skipped) + ahead
    if times is not None:
        timeline.times.ticks[new] = times.ticks
        if timeline.times.offsets is not None:
            timeline.times.offsets[new] = times.offsets
    for name in set(frame.columns) - {timeline.time, *kept}:
        is_label = isinstance(frame.columns[name], Labels)
        frame.comparable(name)[new] = -1 if is_label else 0 if name in zeros else np.nan
    timeline.added = np.zeros(frame.rows, bool)
    timeline.added[new] = True
    return timeline.added


def times_after(
    timeline: Timeline, frequencies: Sequence[Frequency], rows: np.ndarray, ahead: np.ndarray
) -> Times:
    """The times that many rows after these, with their offsets from UTC."""
    times, clock = timeline.times[rows], timeline.clock
    series = timeline.series_of(rows)
    rules, resolution = rule_of_each(timeline, frequencies)[series], times.form.resolution
    ticks, on_the_clock = times.ticks.copy(), np.zeros(len(rows), bool)
    for place, frequency in enumerate(frequencies):
        chosen = rules == place
        latest = np.maximum(rows[chosen] - np.arange(3)[:, None], timeline.starts[series[chosen]])
        recent = [ticks_for(frequency, clock[each]) for each in latest]
        ticks[chosen] += _continued(frequency, recent, ahead[chosen], resolution) - recent[0]
        on_the_clock[chosen] = frequency.follows_the_clock and timeline.utc_offset is not None
    if (zone := times.form.zone) and times.offsets is not None:  # it knows when the clocks change
        change = offsets_in(zone, ticks // resolution) - times.offsets
        ticks -= change.astype(np.int64) * on_the_clock * resolution
        return Times(ticks, times.form, offsets_in(zone, ticks // resolution))
    return Times(ticks, times.form, times.offsets)


def _continued(
    frequency: Frequency, recent: list[np.ndarray], ahead: np.ndarray, resolution: int
) -> np.ndarray:
    """From the last three times. A last row off the schedule, as on a holiday, doesn't move it."""
    last, second, third = recent
    stray = follows(frequency, third, second, resolution)
    for earlier in (second, third):
        stray &= ~follows(frequency, earlier, last, resolution)
    ahead = ahead + stray * frequency.steps(second, last, resolution)
    previous, start = np.where(stray, third, second), np.where(stray, second, last)
    return frequency.continued(previous, start, ahead, resolution)


def _steps_to_the_end(
    timeline: Timeline, frequency: Frequency, targets: Sequence[str]
) -> np.ndarray:
    """From each series' last row to the latest time at which any has a target value."""
    lasts = ticks_for(frequency, timeline.clock[timeline.ends - 1])
    ends = np.full_like(lasts, _last_value_time(timeline, frequency, targets))
    return frequency.steps(lasts, ends, timeline.times.form.resolution)


def _last_value_time(timeline: Timeline, frequency: Frequency, targets: Sequence[str]) -> int:
    ticks = ticks_for(frequency, timeline.clock)
    return int(ticks.max(where=~timeline.frame.absent(targets[0]), initial=ticks.min()))


def _uneven_steps(
    timeline: Timeline, frequencies: Sequence[Frequency]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are not one step before the next of their series, and how many they are."""
    clock, rules, parts = timeline.clock, rule_of_each(timeline, frequencies), []
    for place, frequency in enumerate(frequencies):
        for rows in blocks(timeline.frame.rows):
            ticks = ticks_for(frequency, clock[rows.start : rows.stop + 1])
            steps = frequency.steps(ticks[:-1], ticks[1:], clock.form.resolution)
            uneven = np.flatnonzero(steps != 1)
            series = timeline.series_of(rows.start + uneven)
            uneven = uneven[
                (rules[series] == place) & (rows.start + uneven + 1 < timeline.ends[series])
            ]
            parts.append((rows.start + uneven, steps[uneven]))
    before, steps = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(before, kind="stable")
    return before[order], steps[order]


def _refuse_other_frequencies(
    timeline: Timeline,
    frequencies: Sequence[Frequency],
    before: np.ndarray,
    steps: np.ndarray,
    sparse: bool,
) -> None:
    """A weekly series is not a daily one that is mostly gaps."""
    if not len(before):
        return
    series, waits = timeline.series_of(before), np.diff(timeline.edges) - 1
    coarser = np.bincount(series[steps > 1], minlength=len(waits)) > 0.9 * waits
    latest = latest_counts(timeline)  # hours may have changed
    extra = series[(steps < 1) & (before >= (timeline.ends - 1 - latest)[series])]
    finer = np.bincount(extra, minlength=len(waits)) > np.maximum(0.2 * latest, 2)
    if (other := finer | (coarser & usual_waits(timeline)[1] & (not sparse))).any():
        first = int(other.argmax())
        subject = (
            f"the rows of '{shortened(timeline.name_of(first))}'" if timeline.ids else "these rows"
        )
        how = "more" if finer[first] else "less"
        rule = frequencies[rule_of_each(timeline, frequencies)[first]]
        raise DataError(
            f"the model is for a row {rule}, but {subject} come {how} often",
            "resample or remove them; or for each series to keep its own frequency, "
            "train with frequency=mixed in [data]",
            timeline.frame.where(timeline.starts[first]),
        )
