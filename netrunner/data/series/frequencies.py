"""Which rule each series' times follow, and the questions that only their owner can answer."""

from collections.abc import Sequence

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.columns.grouping import later_rows
from netrunner.data.columns.roles import Roles
from netrunner.data.series.timeline import Timeline
from netrunner.support.errors import DataError, Location
from netrunner.support.wording import counted, shortened
from netrunner.tables.times.frequency import Frequency
from netrunner.tables.times.inference import Match, find_frequency, ticks_for

_SAMPLED_ROWS = 1 << 20
_SAMPLED_WAITS = 32  # of each series
_LATEST_ROWS = 200  # of each series, which decide its calendar
_FEWEST_ROWS, _FEWEST_BREAKS = 20, 3  # for a series to show that its calendar is another
_MOST_CALENDARS = 32
_MANY_GAPS = 5
_MOSTLY_CONSECUTIVE = 0.55  # below this share of rows without a gap, times are simply uneven


def decide_timeline(roles: Roles) -> tuple[Timeline, tuple[Frequency, ...]]:
    """With no rule if there are no times, or none fits them."""
    timeline, options = Timeline(roles.frame, roles.edges, roles.ids, roles.time), roles.options
    if roles.time is None:
        return timeline, ()
    times = timeline.times
    if times.form.dated and not times.in_utc:
        timeline.utc_offset = 0 if times.offsets is None else int(times.offsets[-1])
    timeline.merge_duplicates(options.duplicates, roles.targets)
    if options.frequency == "none":
        return timeline, ()
    groups = _by_usual_wait(timeline) if options.gaps != "zero" else []
    rows = later_rows(timeline.edges, _SAMPLED_ROWS if len(groups) < 2 else timeline.frame.rows)
    samples = [rows]
    if len(groups) > 1:
        series = timeline.series_of(rows)
        samples = [rows[members[series]] for members in groups]
    clock = timeline.clock
    matches = [
        find_frequency(clock, each)
        for each in samples[: None if options.frequency == "mixed" else 1]
    ]
    if not all(match and _accept(match, timeline, roles.targets, options) for match in matches):
        return timeline, ()
    rules = [match.frequency for match in matches if match]
    if options.gaps == "zero":
        return timeline, tuple(rules)
    return timeline, _with_other_calendars(timeline, rules)


def usual_waits(timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """Each series' median wait between rows, in seconds, and whether it keeps to that."""
    times, counts = timeline.times, np.minimum(np.diff(timeline.edges) - 1, _SAMPLED_WAITS)
    rows = np.maximum(timeline.ends[:, None] - np.arange(1, _SAMPLED_WAITS + 1), 1)
    rows = rows.clip(max=len(times) - 1)
    waits = (times.ticks[rows] - times.ticks[rows - 1]) / times.form.resolution
    waits = np.sort(np.where(np.arange(_SAMPLED_WAITS) < counts[:, None], waits, np.nan))
    medians = waits[np.arange(len(waits)), np.maximum(counts - 1, 0) // 2]
    kept = np.sum(np.abs(waits / medians[:, None] - 1) < 0.15, axis=1)
    return medians, (counts > 2) & (kept >= np.where(counts > 4, 0.7 * counts, counts))


def rule_of_each(timeline: Timeline, frequencies: Sequence[Frequency]) -> np.ndarray:
    """For each series, the place of the rule that its latest rows follow best."""
    if len(frequencies) < 2:
        return np.zeros(len(timeline.starts), np.intp)
    seconds = np.array([frequency.seconds for frequency in frequencies])
    ratios = np.nan_to_num(np.abs(np.log(usual_waits(timeline)[0][:, None] / seconds)))
    breaks = np.column_stack([_breaks(timeline, each) for each in frequencies])
    return (breaks + (ratios > 0.5) / 2).argmin(1)


def latest_counts(timeline: Timeline) -> np.ndarray:
    """How many of each series' last rows decide its calendar. Its first row never does."""
    most = np.clip(_SAMPLED_ROWS // len(timeline.starts), _SAMPLED_WAITS, _LATEST_ROWS)
    return np.minimum(np.diff(timeline.edges) - 1, most)


def _latest_rows(timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """Those rows, and the series of each."""
    counts = latest_counts(timeline)
    series = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(series)) + (timeline.ends - np.cumsum(counts))[series], series


def _breaks(timeline: Timeline, frequency: Frequency) -> np.ndarray:
    """How many of each series' latest rows don't come one step after the row before."""
    (rows, series), clock = _latest_rows(timeline), timeline.clock
    earlier, later = (ticks_for(frequency, clock[each]) for each in (rows - 1, rows))
    steps = frequency.steps(earlier, later, clock.form.resolution)
    return np.bincount(series[steps != 1], minlength=len(timeline.starts))


def _with_other_calendars(timeline: Timeline, rules: list[Frequency]) -> tuple[Frequency, ...]:
    """One shop may keep other hours than the rest, or than it used to. The commonest rule leads."""
    breaks = np.min([_breaks(timeline, each) for each in rules], axis=0)
    if breaks.max() < _FEWEST_BREAKS:
        return tuple(rules)
    (rows, series), waits = _latest_rows(timeline), usual_waits(timeline)[0]
    untried = np.abs(np.log(waits / np.median(waits[series]))) < 0.3  # others are asked about
    untried &= np.diff(timeline.edges) >= _FEWEST_ROWS
    for _ in range(_MOST_CALENDARS):
        worst = int((breaks * untried).argmax())
        if breaks[worst] * untried[worst] < _FEWEST_BREAKS:
            break
        untried[worst] = False
        if match := find_frequency(timeline.clock, rows[series == worst]):
            under_it = _breaks(timeline, match.frequency)
            if under_it[worst] <= breaks[worst] / 4:
                rules, breaks = [*rules, match.frequency], np.minimum(breaks, under_it)
    followers = np.bincount(rule_of_each(timeline, rules), np.diff(timeline.edges), len(rules))
    return tuple(rules[at] for at in np.argsort(-followers, kind="stable"))


def _by_usual_wait(timeline: Timeline) -> list[np.ndarray]:
    """Groups of series that keep to about the same wait, the one with the most rows first."""
    medians, steady = usual_waits(timeline)
    lengths = np.diff(timeline.edges)
    if steady.sum() < max(0.8 * np.sum(lengths > 3), 1):
        return []
    distinct = np.unique(medians[steady])
    bounds = distinct[1:][distinct[1:] > 1.4 * distinct[:-1]]
    group = np.searchsorted(bounds, medians, "right")
    groups = [steady & (group == each) for each in range(len(bounds) + 1)]
    return sorted(groups, key=lambda members: -lengths[members].sum())


def _accept(match: Match, timeline: Timeline, targets: list[str], options: DataOptions) -> bool:
    if options.gaps:
        return True
    many_gaps = match.gaps >= _MANY_GAPS and match.consecutive_share < 0.9
    if many_gaps and options.horizon and all(_could_omit_zeros(timeline, name) for name in targets):
        steps = np.diff(timeline.times.ticks[: timeline.ends[0]]) / timeline.times.form.resolution
        row = int((steps > 1.5 * match.frequency.seconds).argmax()) + 1 if len(steps) else 0
        rows = f"rows come {match.frequency} but for {counted(match.gaps, 'gap')}"
        raise _question_about_zeros(rows, targets[0], timeline.frame.where(row))
    return match.consecutive_share > _MOSTLY_CONSECUTIVE


def ask_about_slow_series(
    timeline: Timeline, frequencies: Sequence[Frequency], targets: list[str]
) -> None:
    """Where most items sell every day, the gaps of the others are few in the file as a whole."""
    if len(timeline.starts) < 2 or not all(_could_omit_zeros(timeline, x) for x in targets):
        return
    breaks = np.min([_breaks(timeline, each) for each in frequencies], axis=0)
    uneven = (breaks >= _MANY_GAPS) & ~usual_waits(timeline)[1]  # others have another frequency
    shares = breaks * uneven / np.maximum(latest_counts(timeline), 1)
    if shares[worst := int(shares.argmax())] > 0.25:
        rows = f"the rows of '{shortened(timeline.name_of(worst))}' have many gaps"
        raise _question_about_zeros(rows, targets[0], timeline.frame.where(timeline.starts[worst]))


def _question_about_zeros(gaps: str, target: str, where: Location) -> DataError:
    return DataError(
        f"{gaps}, and '{shortened(target)}' is never 0: does a missing row stand for 0?",
        "if so, set gaps=zero in [data]; if its value is unknown, set gaps=missing; "
        "if the rows are events that keep no schedule, set frequency=none",
        where,
    )


def _could_omit_zeros(timeline: Timeline, name: str) -> bool:
    """As a till's log does: its amounts come close to 0, yet never reach it."""
    values = timeline.frame.columns[name]
    if not isinstance(values, np.ndarray):
        return False
    values = values[:_SAMPLED_ROWS][~np.isnan(values[:_SAMPLED_ROWS])]
    if not len(values) or values.min() <= 0:
        return False
    return bool(
        values.min() <= (10 if not (values % 1).any() else 0)
        or values.min() < 0.4 * np.median(values)
    )
