"""Fits a series codec to a file, and cuts the file into training and validation windows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from netrunner.config import Config
from netrunner.data.base import Share, data_files
from netrunner.data.cadence import Cadence
from netrunner.data.example_data import ExampleData, held_fraction, options_of, pools
from netrunner.data.grouping import static_frame
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.table_file import TableFile
from netrunner.data.roles import Roles, assign_roles
from netrunner.data.series import SeriesCodec, longest_gap
from netrunner.data.timeline import Timeline
from netrunner.data.windows import Series, Windows, WindowShape
from netrunner.support.errors import ConfigError

_FLOOR_SHARE = 0.25  # of the usual spread, so that a flat window doesn't blow its targets up
_FLOOR_SAMPLE = 1 << 20  # values looked at


def fit(config: Config, share: Share) -> ExampleData:
    options, files = options_of(config), data_files(config)
    file = TableFile(files[0], options)
    roles = assign_roles(config, file)
    window, time = _window_shape(config, roles), roles.one("time")
    read_valid = lambda: TableFile(files[1], options).read(roles.kinds)  # noqa: E731
    frame, cut_time, apart = _with_validation(config, roles.read(file), read_valid, time)
    timeline = Timeline.of(
        frame, roles.named["id"], time, options.duplicates, roles.named["target"]
    )
    cadence = timeline.cadence()
    if window.calendar and not (cadence and cadence.dated):
        fix = "set time to a column of dates, or remove calendar"
        raise ConfigError("calendar needs dates", fix, config.where("data", "calendar"))
    if cadence:
        timeline.open_gaps(cadence, longest_gap(window), roles.named["id"] + roles.named["static"])
    cuts = _cuts(config, timeline, cut_time)
    training, statics = (
        timeline.before(cuts),
        static_frame(frame, roles.named["static"], timeline.edges),
    )
    codec = SeriesCodec(
        targets=roles.fit(frame, "target", training),
        features=roles.fit(frame, "features", training),
        statics=roles.fit(statics, "static", cuts > timeline.starts),
        window=window.model_copy(
            update={"season": _season(config, cadence, cuts - timeline.starts)}
        ),
        time=time,
        cadence=cadence,
        duplicates=options.duplicates,
        **roles.stored(frame),
    )
    series = codec.encoded(timeline)
    if window.center != "none" and options.rescale:
        floors = _floors(codec, series, cuts)
        codec = codec.model_copy(
            update={"window": codec.window.model_copy(update={"floors": floors})}
        )
    return _training_data(config, share, codec, series, cuts, apart, frame.notes)


def reopen(codec: SeriesCodec, config: Config, share: Share) -> ExampleData:
    frame, read_valid = (
        codec.read_for_training(config, 0),
        lambda: codec.read_for_training(config, 1),
    )
    frame, cut_time, apart = _with_validation(config, frame, read_valid, codec.time)
    timeline = codec.timeline(frame)
    cuts = _cuts(config, timeline, cut_time)
    return _training_data(config, share, codec, codec.encoded(timeline), cuts, apart, frame.notes)


def _with_validation(
    config: Config, frame: Frame, read_valid: Callable[[], Frame], time: str | None
) -> tuple[Frame, float | None, Frame | None]:
    """A validation file that goes on from the training file is joined to it, at the time given.

    Any other stays apart, and is its own history.
    """
    if not options_of(config).valid:
        return frame, None, None
    valid = read_valid()
    if time and (begins := np.fmin.reduce(valid.numbers(time))) > np.fmax.reduce(
        frame.numbers(time)
    ):
        return frame.followed_by(valid), float(begins), None
    return frame, None, valid


def _cuts(config: Config, timeline: Timeline, cut_time: float | None) -> np.ndarray:
    return timeline.tail(held_fraction(config)) if cut_time is None else timeline.cuts_at(cut_time)


def _training_data(
    config: Config,
    share: Share,
    codec: SeriesCodec,
    series: Series,
    cuts: np.ndarray,
    apart: Frame | None,
    notes: list[str],
) -> ExampleData:
    pooled = pools(config)
    training = codec.windows(series, series.edges[:-1], cuts, pooled)
    if apart:
        series = codec.encoded(codec.timeline(apart))
        cuts, notes = series.edges[:-1], notes + apart.notes
    held: Windows | None = codec.windows(series, cuts, series.edges[1:], pooled)
    if series.absent is not None:
        known = np.append(np.flatnonzero(~series.absent.all(0)), series.edges[-1])
        held = held if (known[np.searchsorted(known, cuts)] < series.edges[1:]).any() else None
    return ExampleData(config, share, codec, (training, held), notes, "window")


def _window_shape(config: Config, roles: Roles) -> WindowShape:
    options, look_back = options_of(config), config.net.time_steps
    forecasts_numbers = options.horizon and roles.kinds[roles.named["target"][0]] == "number"

    def refuse(key: str, cause: str, fix: str) -> None:
        raise ConfigError(cause, fix, config.where("data", key))

    if look_back % options.rows_per_step:
        whole = -(-look_back // options.rows_per_step) * options.rows_per_step
        cause = f"a look-back of {look_back} rows is not whole steps of {options.rows_per_step}"
        refuse("rows_per_step", cause, f"set time_steps={whole}")
    if options.separate and not forecasts_numbers:
        refuse("separate", "separate=1 is for forecasting numbers", "remove the line")
    if not (options.horizon or roles.named["features"]):
        cause = "with horizon=0 the target is no input, and no other column is one"
        refuse("horizon", cause, "list some features, or forecast with horizon=1")
    keys: dict[str, Any] = options.model_dump(include={"horizon", "rows_per_step", "separate"})
    center = options.center or ("last" if forecasts_numbers and look_back > 1 else "none")
    return WindowShape(look_back=look_back, center=center, calendar=options.calendar, **keys)


def _season(config: Config, cadence: Cadence | None, lengths: np.ndarray) -> int | None:
    natural = cadence.season if cadence and cadence.regular else None
    return options_of(config).season or (natural if natural and natural <= lengths.max() else None)


def _floors(codec: SeriesCodec, series: Series, cuts: np.ndarray) -> tuple[float, ...]:
    """From training windows alone."""
    look_back, random = codec.window.look_back, np.random.default_rng(0)
    lengths = cuts - series.edges[:-1]
    count = int(np.clip(_FLOOR_SAMPLE // look_back // len(series.columns), 8, 512))
    which = random.choice(len(cuts), count, p=lengths / lengths.sum())
    lows, room = series.edges[which], np.maximum(lengths[which] - look_back, 0)
    first = cuts[which] - look_back - random.integers(room + 1)
    columns = np.arange(len(series.columns))[None]
    spreads = series.gather(series.values, columns, first, look_back, lows).std(2).T
    # The lower quartile, so that small series keep their shape beside large ones.
    usual = [np.quantile(own[own > 1e-6], 0.25) if (own > 1e-6).any() else 1 for own in spreads]
    return tuple(float(_FLOOR_SHARE * each) for each in usual)
