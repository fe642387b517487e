"""The options of `predict` for forecasts, and which models take them."""

from collections.abc import Iterable
from numbers import Integral
from os import PathLike
from typing import Any, TypedDict

from netrunner.config.overrides import is_frame
from netrunner.evaluation.quantiles import checked_levels
from netrunner.network.wiring import Network
from netrunner.support.errors import NetrunnerError


class ForecastOptions(TypedDict, total=False):
    start: Any  # a row, a time or its text: backtest from there on
    every: int | None  # rows between a backtest's forecasts
    future: Any  # a table with the coming values of the known columns
    quantiles: str | Iterable[float] | None


def inputs_for(
    codec: Any,
    network: Network,
    table: Any,
    start: Any = None,
    every: int | None = None,
    future: Any = None,
    quantiles: str | Iterable[float] | None = None,
) -> Any:
    """The codec's `PredictionInputs`."""
    levels = None if quantiles is None else checked_levels(quantiles, network)
    if start is None and every is None and future is None:
        inputs = codec.prediction_inputs(table, network.config)
    else:
        _check(codec, start, every, future)
        first = None if start is None else str(start)
        inputs = codec.forecast_inputs(table, network.config, first, every, future)
    if levels is not None:
        inputs.quantiles = levels
    return inputs


def _check(codec: Any, start: Any, every: int | None, future: Any) -> None:
    if not (codec.kind == "series" and codec.window.horizon):
        cause = "--from, --every and --future are for forecasts, and this model makes none"
        raise NetrunnerError(cause, "leave them out")
    if every is not None and (start is None or not isinstance(every, Integral) or every < 1):
        fix = "give it a number of rows from 1 up, and say where to begin with --from"
        raise NetrunnerError("--every spaces the forecasts of a backtest", fix)
    if future is None:
        return
    if not codec.known:
        fix = "list the planned columns in known= in [data], and train again"
        raise NetrunnerError("this model has no known columns, so it would ignore --future", fix)
    if start is not None:
        cause = "a backtest takes its known columns from the data itself"
        raise NetrunnerError(cause, "keep one of --from and --future")
    if not (is_frame(future) or isinstance(future, str | PathLike)):
        raise NetrunnerError(
            "future is no table", "pass a path, a DataFrame or a mapping of columns"
        )
