"""What a series' windows learn from the training rows: their season, scales and bounds."""

from typing import TypeVar

import numpy as np

from netrunner.config.data_options import DataOptions
from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import scaler_of
from netrunner.data.series.shape import WindowShape
from netrunner.data.series.timeline import Timeline
from netrunner.data.series.window_codec import WindowCodec
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened

Fitted = TypeVar("Fitted", bound=WindowCodec)

FLOOR_SHARE = 0.25  # of the usual deviation, so that a flat window doesn't blow its targets up
_SEASONAL_SHARE, _MANY_ZEROS = 0.02, 0.05
_FLOOR_SAMPLE = 1 << 20  # values looked at
_LEAST_KNOWN_SCALE = 0.01  # of a column's deviation over all series
_IGNORED = 1e12
_MOST_REVEALED = 0.02  # of the rows; a few closed days do no harm


def fit_windows(
    codec: Fitted, options: DataOptions, timeline: Timeline, cuts: np.ndarray, season: int | None
) -> Fitted:
    """`codec` has fitted its columns to the rows before the cuts. The times suggest `season`."""
    window, targets, features = codec.window, list(codec.targets), list(codec.features)
    fits = season and season <= (cuts - timeline.starts).max()
    window = window.updated(season=options.season or (season if fits else None))
    if window.center == "season":  # then 0 stays 0, and a small series keeps its digits
        targets = [each if each.log else each.updated(offset=0) for each in targets]
    for place in window.known:
        if targets[0].kind == "number":
            _refuse_revealing_gaps(features[place].name, targets[0].name, timeline)
        if features[place].kind == "number":
            features[place] = _scaled_within_series(features[place], timeline, cuts)
    if window.center != "none" and options.rescale:
        window = window.updated(floors=_fit_floors(targets + features, timeline, cuts, window))
    bounds = [
        each and each.fit(column, timeline.frame.numbers(column.name)[timeline.before(cuts)])
        for each, column in zip(codec.bounds, targets, strict=False)
    ]
    return codec.updated(window=window, targets=targets, features=features, bounds=bounds)


def _refuse_revealing_gaps(known: str, target: str, timeline: Timeline) -> None:
    """A till's log has a price only where there was a sale, and a plan has one for every row."""
    values, lacking = timeline.frame.numbers(target), timeline.frame.absent(known)
    zero, scored = values == 0, ~np.isnan(values)
    revealed, exceptions = int(np.sum(zero & lacking)), int(np.sum((zero != lacking) & scored))
    if revealed > max(_MOST_REVEALED * int(scored.sum()), 10 * exceptions, 10):
        name = shortened(known)
        raise DataError(
            f"'{name}' has no value in {revealed:,} rows, just where '{shortened(target)}' is 0, "
            "so as a known input it would give the answer away",
            f"give those times rows with their '{name}', or take it out of known= in [data]",
            timeline.frame.where(int((zero & lacking).argmax())),
        )


def _scaled_within_series(column: Column, timeline: Timeline, cuts: np.ndarray) -> Column:
    """A known number is scaled by how it varies in a series, not by how series differ."""
    values = timeline.frame.numbers(column.name)
    if column.training_range and not np.ptp(column.training_range):
        return column.updated(scale=_IGNORED)  # the weights that would read it never train
    if column.asinh or len(cuts) == 1:
        return column
    scaled = scaler_of([column]).transform().apply(values)
    usable = timeline.before(cuts) & ~np.isnan(values)
    scaled[~usable] = 0
    sums, counts = (np.add.reduceat(x, timeline.starts, dtype=float) for x in (scaled, usable))
    squares = np.einsum("i,i", scaled, scaled) - np.sum(sums**2 / np.maximum(counts, 1))
    deviation = max(squares / counts.sum(), _LEAST_KNOWN_SCALE**2) ** 0.5
    return column.updated(scale=column.scale * deviation)


def _fit_floors(
    columns: list[Column], timeline: Timeline, cuts: np.ndarray, window: WindowShape
) -> tuple[float, ...]:
    """The least deviation that each column's windows are divided by."""
    random, lengths, look_back = np.random.default_rng(0), cuts - timeline.starts, window.look_back
    count = int(np.clip(_FLOOR_SAMPLE // look_back // len(columns), 8, 512))
    series = random.choice(len(cuts), count, p=lengths / lengths.sum())
    first = (
        cuts[series] - look_back - random.integers(np.maximum(lengths[series] - look_back, 0) + 1)
    )
    rows = np.maximum(first[:, None] + np.arange(look_back), timeline.starts[series, None])
    return tuple(
        _floor(column, timeline, rows, cuts, window) if column.kind == "number" else 1.0
        for column in columns
    )


def _floor(
    column: Column, timeline: Timeline, rows: np.ndarray, cuts: np.ndarray, window: WindowShape
) -> float:
    values, transform = timeline.frame.numbers(column.name), scaler_of([column]).transform()
    windows = np.ma.masked_invalid(transform.apply(values[rows]))
    deviations = windows.std(1)[np.ma.ptp(windows, 1).filled(0) > 0].filled(0)
    # The lower quartile, so that small series keep their shape beside large ones.
    floor = FLOOR_SHARE * (np.quantile(deviations, 0.25) if len(deviations) else 1)
    if window.center == "season":  # it is added to every unit, so it matters only to flat windows
        sizes = np.abs(values[rows])
        sporadic = np.mean(sizes == 0) > _MANY_ZEROS and (sizes > 0).any() and not column.log
        sale = np.quantile(sizes[sizes > 0], 0.25) / column.scale if sporadic else 0
        floor = max(_SEASONAL_SHARE * floor, FLOOR_SHARE * sale)
    if len(cuts) > 1:  # nor may the very smallest be flattened
        bounds = np.column_stack([timeline.starts, cuts])[cuts > timeline.starts].ravel()
        bounds = bounds[: len(bounds) - (bounds[-1] == len(values))]
        low, high = (
            transform.apply(each.reduceat(values, bounds)[::2]) for each in (np.fmin, np.fmax)
        )
        floor = min(floor, FLOOR_SHARE * np.min(high - low, where=high > low, initial=np.inf))
    return max(float(floor), 1e-17)
