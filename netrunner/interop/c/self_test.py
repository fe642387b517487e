"""A recorded input and its output, with which a device checks its compiler, FPU and flash."""

import numpy as np

from netrunner.data.scaling import Scaler, Scaling
from netrunner.interop.c.library import template
from netrunner.interop.c.network import NetworkCode
from netrunner.interop.c.syntax import array, define, literal
from netrunner.interop.interpreter import interpret
from netrunner.interop.program import trace_program
from netrunner.interop.quantizing import Int8Arithmetic

_FEWEST_STEPS = 8
_UNSCALED = Scaling(None, None, None, ())
_TOLERANCES = {False: 1e-3, True: 2e-2}  # of the outputs' range, without and with int8


def self_test_for(code: NetworkCode) -> list[str]:
    """The output comes from NumPy in float64, so it owes nothing to the C."""
    source, network, feeds = code.source, code.network, code.program.feeds
    steps = code.program.window_steps or max(_FEWEST_STEPS, 2 * network.period)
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
    arithmetic = Int8Arithmetic(network.parameters if code.int8 else ())
    expected = interpret(trace_program(source), given, arithmetic)[-1]
    size = max(
        np.ptp(expected), np.abs(expected).max() * (1e-9 if source.needs_doubles else 1), 1e-6
    )

    arrays = {"test_inputs": given["inputs"], "test_output": expected.astype(code.number[0])}
    arrays |= {"test_statics": given["static"]} if "static" in feeds else {}
    flags = {"STREAMS": code.plan.streams, "PER_STEP": not network.per_sequence}
    arguments = ["&test->state", *["model_test_statics"] * ("static" in feeds)]
    return [
        define("TEST_STEPS", steps, "in the self-test's input"),
        *("\n".join(array(f"model_{name}", values)) for name, values in arrays.items()),
        template(
            "self_test",
            [name for name, holds in flags.items() if holds],
            number=code.number,
            work=str(code.work_size(steps)),
            reset_arguments=", ".join(arguments + ["0"] * ("target" in feeds)),
            tolerance=literal(size * _TOLERANCES[code.int8], "float"),
        ),
    ]


def _plausible(
    random: np.random.Generator, shape: tuple[int, int], scaler: Scaler | None, number: str
) -> np.ndarray:
    """Values like those of training, in the data's own units."""
    values = random.uniform(-1, 1, shape)
    if scaler:
        is_flag = (scaler.offset == 0) & (scaler.scale == 1)
        values = np.where(is_flag, values > -0.5, scaler.transform().undo(values))
    return values.astype(number[0])
