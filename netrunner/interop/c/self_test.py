"""A recorded input and its output, with which a device checks its compiler, FPU and flash."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netrunner.data.columns.column import UNSEEN, Column
from netrunner.data.columns.encoding import OneHot
from netrunner.data.scaling import Scaler, Scaling
from netrunner.interop.c.front_ends.base import FrontEnd
from netrunner.interop.c.library import template
from netrunner.interop.c.network import NetworkCode
from netrunner.interop.c.syntax import array, define, literal
from netrunner.interop.columns import unscaled
from netrunner.interop.interpreter import interpret
from netrunner.interop.program import trace_program

Arrays = dict[str, np.ndarray]

_FEWEST_STEPS = 8
_UNSCALED = Scaling(None, None, None, ())
_TOLERANCES = {False: 1e-3, True: 2e-2}  # of the outputs' range, without and with int8


def self_test_for(code: NetworkCode, front: FrontEnd | None) -> list[str]:
    """The output comes from NumPy in float64, so it owes nothing to the C."""
    period = code.network.period  # one step more than a multiple, so that strides see the last
    steps = code.program.window_steps or max(_FEWEST_STEPS // period, 2) * period + 1
    if front and "ROWS" in front.features:
        given, arrays = _recorded_rows(front, steps)
        features = front.features
    else:
        given = _recorded_inputs(code, steps)
        arrays = {"inputs": given["inputs"]}
        arrays |= {"statics": given["static"]} if "static" in given else {}
        flags = {"STREAMS": code.plan.streams, "PER_STEP": not code.network.per_sequence}
        features = {name for name, holds in flags.items() if holds}
    expected = interpret(trace_program(code.source), given, code.arithmetic)[-1]
    largest = np.abs(expected).max() * (1e-9 if code.source.needs_doubles else 1)
    size = max(np.ptp(expected), largest, 1e-6)
    arrays["output"] = expected.astype(code.number[0])
    arguments = ", model_test_statics" * ("statics" in arrays) + ", 0" * ("target" in given)
    return [
        define("TEST_STEPS", len(arrays["inputs"]), "in the self-test's input"),
        *("\n".join(array(f"model_test_{name}", values)) for name, values in arrays.items()),
        template(
            "self_test",
            features,
            number=code.number,
            work=code.work_size(steps),
            arguments=arguments,
            tolerance=literal(size * _TOLERANCES[code.int8], "float"),
        ),
    ]


def _recorded_rows(front: FrontEnd, steps: int) -> tuple[Arrays, Arrays]:
    """The network's feeds, and the readings that lead to them. The test drops the very last."""
    codec: Any = front.network.source.saved.codec
    random, stacked = np.random.default_rng(0), getattr(codec, "rows_per_step", 1)

    def readings(columns: Sequence[Column], rows: int) -> np.ndarray:
        values = [
            random.integers(len(column.labels), size=rows)
            if column.labels
            else [unscaled(column, each) for each in random.uniform(-1, 1, rows)]
            for column in columns
        ]
        return np.array(values, front.network.number[0]).T

    rows = readings(codec.features, min(steps * stacked, front.window or steps))
    filled, last = rows.copy(), codec.features[-1]
    earlier = rows[-2, -1] if len(rows) > 1 else unscaled(last, 0)
    filled[-1, -1] = UNSEEN if last.labels else earlier
    filled = np.pad(filled, ((0, -len(rows) % stacked), (0, 0)), "edge")
    given = {"inputs": OneHot(codec.features)(filled).reshape(len(filled) // stacked, -1)}
    arrays = {"inputs": rows}
    if codec.statics:
        arrays["statics"] = readings(codec.statics, 1)
        given["static"] = OneHot(codec.statics)(arrays["statics"])
    return given, arrays


def _recorded_inputs(code: NetworkCode, steps: int) -> Arrays:
    source, network, feeds = code.source, code.network, code.program.feeds
    random, scaling = np.random.default_rng(0), next(iter(source.scalings), _UNSCALED)
    given = {name: np.zeros((1, tensor.width)) for name, tensor in feeds.items()}
    if source.symbols:
        given["inputs"] = random.integers(network.inputs, size=(steps, 1)).astype(np.int32)
    else:
        given["inputs"] = _plausible(random, (steps, network.inputs), scaling.inputs, code.number)
    if "static" in feeds:
        given["static"] = _plausible(
            random, (1, feeds["static"].width), scaling.static, code.number
        )
    for column in () if source.symbols else network.shape.label_columns:
        values = given.get("inputs" if column.feed == "input" else "static", np.zeros((0, 0)))
        ids = values[:, column.position : column.position + 1]
        ids[:] = random.integers(column.labels, size=ids.shape)
    return given


def _plausible(
    random: np.random.Generator, shape: tuple[int, int], scaler: Scaler | None, number: str
) -> np.ndarray:
    """Values like those of training, in the data's own units."""
    values = random.uniform(-1, 1, shape)
    if scaler:
        is_flag = (scaler.offset == 0) & (scaler.scale == 1)
        values = np.where(is_flag, values > -0.5, scaler.transform().undo(values))
    return values.astype(number[0])
