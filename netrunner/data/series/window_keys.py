"""The windows that a config asks for, and the keys that can't go together."""

from collections.abc import Sequence
from typing import Any

from netrunner.config import Config
from netrunner.data.columns.roles import KeyConflict
from netrunner.data.series.public_holidays import holiday_dates
from netrunner.data.series.shape import WindowShape
from netrunner.data.series.streams import check_stream_keys
from netrunner.data.series.window_codec import WindowCodec
from netrunner.support.errors import ConfigError

_FLOORS_IN_A_SCALE = 8  # where many values are 0, that is two small sales
_TRAINING_ONLY = {"balance", "recency", "truncate", "stockouts"}
_AS_GIVEN = {"horizon", "rows_per_step", "separate", "calendar", "future_calendar", "holidays"}
_AS_GIVEN |= {"differences", *_TRAINING_ONLY}
_FOR_FORECASTS = ("known", "holidays", "future_calendar")
_FOR_NUMBERS = ("separate", "bounded", "quantiles")


def window_shape(
    config: Config, classes: bool, features: int, known: Sequence[int], dated: bool, regular: bool
) -> WindowShape:
    """`known` are places among the features. `regular` times follow a rule, and so can go on."""
    options, look_back = config.data_options, config.net.time_steps
    forecasts_numbers = options.horizon and not classes
    if options.warm_up is not None:
        check_stream_keys(options)
        look_back += options.warm_up
        options = options.model_copy(update={"center": "none"})
    if look_back % options.rows_per_step:
        whole = -(-look_back // options.rows_per_step) * options.rows_per_step
        cause = f"a look-back of {look_back} rows is not whole steps of {options.rows_per_step}"
        raise KeyConflict(cause, f"set time_steps={whole}", "rows_per_step")
    for key in () if forecasts_numbers else _FOR_NUMBERS:
        if getattr(options, key):
            raise KeyConflict(f"{key} is for forecasting numbers", "remove the line", key)
    for key in () if options.horizon else _FOR_FORECASTS:
        if getattr(options, key):
            fix = "set horizon; with horizon=0, features are read up to the row being predicted"
            raise KeyConflict(f"{key} is for forecasts", fix, key)
    if options.center == "season" and not (forecasts_numbers and options.rescale and look_back > 1):
        cause = "center=season is for forecasting numbers, with rescale=1 and time_steps above 1"
        raise KeyConflict(cause, "use center=mean", "center")
    if options.differences and options.center != "season":
        fix = "set that, or remove the line"
        raise KeyConflict("differences needs center=season", fix, "differences")
    if options.gaps == "zero" and classes:
        raise KeyConflict("gaps=zero is for targets that are amounts", "remove the line", "gaps")
    if not (options.horizon or features):
        cause = "with horizon=0 the target is no input, and no other column is one"
        raise KeyConflict(cause, "list some features, or forecast with horizon=1", "horizon")
    for key in ("calendar", "future_calendar", "holidays"):
        if getattr(options, key) and not (dated and (regular or key == "calendar")):
            cause = f"{key} needs dates{' that follow a rule' * dated}"
            raise KeyConflict(cause, f"set time to a column of such dates, or remove {key}", key)
    if options.holidays:
        holiday_dates(options.holidays)
    keys: dict[str, Any] = options.model_dump(include=_AS_GIVEN)
    if known or options.holidays:
        history = options.horizon if options.known_history is None else options.known_history
        keys |= {"known": known, "known_history": history}
    if options.center == "season" and config.topology.losses[0].trains_mean:
        keys["added_scale"] = _FLOORS_IN_A_SCALE
    center = options.center or ("last" if forecasts_numbers and look_back > 1 else "none")
    return WindowShape(look_back=look_back, center=center, **keys)


def adopted_window(codec: WindowCodec, config: Config) -> WindowShape:
    """For training on from stored weights, where only the keys for sampling windows may change."""
    window, options, net = codec.window, config.data_options, config.net
    free = options.model_dump(include=_TRAINING_ONLY & options.model_fields_set)
    stored = window.model_dump(exclude={"look_back", "floors", "season", "known", *free})
    stored |= {"season": window.season} if window.center == "season" else {}
    codec.refuse_changes(config, stored | {"rescale": window.floors is not None}, codec.known)
    steps = window.look_back - (options.warm_up or 0)
    if "time_steps" in net.model_fields_set and net.time_steps != steps:
        cause = f"the weights were trained with time_steps={steps}"
        fix = "set it to that, or train without those weights"
        raise ConfigError(cause, fix, config.where("net", "time_steps"))
    reads_windows = window.center != "none" or window.reads_ahead or window.separate
    if options.warm_up is not None and (reads_windows or window.rows_per_step > 1):
        cause = "these weights were trained on windows, and warm_up trains on streams"
        raise ConfigError(cause, "remove warm_up", config.where("data", "warm_up"))
    return window.updated(**free)
