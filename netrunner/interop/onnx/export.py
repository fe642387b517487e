"""`--to onnx`."""

from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from onnx import ModelProto, checker, helper

from netrunner.interop.exportable import Exportable
from netrunner.interop.metadata import metadata
from netrunner.interop.onnx.graph import FLOAT, INT64, Builder
from netrunner.interop.onnx.native import native_forward
from netrunner.interop.onnx.new_levels import ranked_values
from netrunner.interop.onnx.program import render_program
from netrunner.interop.onnx.sizes import CallTiming
from netrunner.interop.program import trace_program
from netrunner.model.saved import SavedModel
from netrunner.network.wiring import PHASE
from netrunner.support.errors import WeightsError
from netrunner.support.files import replacing

OPSET, IR_VERSION = 14, 8  # old enough for any runtime in use
_WEIGHTS_SHARE = 0.98  # of the most that a file can hold


def write(saved: SavedModel, path: Path, raw: bool, explicit_state: bool = False) -> list[Path]:
    if (
        sum(each.nbytes for each in saved.arrays.values())
        > _WEIGHTS_SHARE * checker.MAXIMUM_PROTOBUF
    ):
        raise WeightsError("an ONNX file holds 2 GB at most", "export to safetensors instead")
    model = to_onnx(Exportable.of(saved, raw), explicit_state)
    with replacing(path) as file:
        file.write(model.SerializeToString())
    return [path]


def to_onnx(source: Exportable, explicit_state: bool = False) -> ModelProto:
    network, graph = source.saved.network, Builder(defaults=not explicit_state)
    program = trace_program(source, partial(native_forward, source.saved.arrays))
    windowed = any(scaling.window or scaling.bands for scaling in source.scalings)
    windowed |= bool(source.new_levels)
    sequential = network.recurrent or not network.causal or windowed or source.symbols
    axes: list[int | str] = ["batch", program.window_steps or "steps"] if sequential else ["batch"]

    def ids(name: str, shape: list[int | str]) -> str:
        return graph.op(
            "Unsqueeze", graph.op("Cast", graph.input(name, shape, INT64), to=FLOAT), [-1]
        )

    inputs = ids("input", axes) if source.symbols else graph.input("input", [*axes, network.inputs])
    if sequential:
        inputs = graph.op("Transpose", inputs, perm=[1, 0, 2])
    values = {"inputs": inputs}
    if "static" in program.feeds:
        values["static"] = graph.input("static", ["batch", source.static_inputs])
    if "target" in program.feeds:
        values["target"] = ids("target", ["batch"])
    timing, finals = CallTiming(graph, inputs) if sequential else None, {}
    if timing and source.new_levels:
        values["ranked"] = ranked_values(graph, source.new_levels, inputs, timing.sizes())
    if timing:
        for name, width in network.state_widths.items():
            zero = np.zeros((1, width), np.float32)
            given = graph.optional_input(f"state.{name}", ["batch", width], zero)
            values[name] = timing.sizes().for_each_sequence(given, width)
        if network.period > 1:
            finals[PHASE] = timing.start_from(values[PHASE], network.period)

    output, states = render_program(graph, program, values, timing)
    finals |= states
    if timing and not network.per_sequence:
        output = graph.op("Where", timing.sizes().live, output, 0)
        output = graph.op("Transpose", output, perm=[1, 0, 2])
    rows = axes[:1] if network.per_sequence else axes
    graph.output("output", output, [*rows, program.output.width])
    for name, width in network.state_widths.items():
        graph.output(f"next_state.{name}", finals[name], ["batch", width])

    model = helper.make_model(
        graph.finish("netrunner"),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="netrunner",
        producer_version=version("netrunner"),
    )
    helper.set_model_props(model, metadata(source.saved))
    return model
