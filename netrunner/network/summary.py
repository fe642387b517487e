"""A network's layers, with their wiring, shapes, parameters and arithmetic."""

import textwrap
from collections import Counter
from dataclasses import dataclass
from typing import Any

from netrunner.config.cfg_syntax import format_value
from netrunner.graph.builder import Capacity, Graph, Signal
from netrunner.graph.ops import Product, primitives
from netrunner.graph.tensor import Rows
from netrunner.layers import Layer
from netrunner.layers.parts.scope import Mode, Scope, Trace
from netrunner.layers.topology import Source
from netrunner.network.drawing import draw_wiring
from netrunner.network.wiring import Network
from netrunner.support.terminal import align_columns

WIDTH = 80


@dataclass(frozen=True)
class LayerSummary:
    """Operations are the multiplications and additions of a forward pass's matrix products."""

    index: int
    type: str
    options: dict[str, Any]
    sources: list[Source]  # the indices of the layers that it reads, or input, static or window
    inputs: int
    outputs: int
    parameters: int
    operations_per_step: int  # of the network's input, so a stride lowers it
    operations_per_sequence: int  # done once, such as those after a [pool]


def summarize_layers(network: Network, symbols: bool | None = None) -> list[LayerSummary]:
    """Symbols are looked up, which costs no arithmetic. By default the config says if they are."""
    topology, data = network.topology, network.config.data
    if symbols is None:
        symbols = bool(data and data.type == "text") or topology.takes_symbols
    operations: Counter[tuple[int, Rows]] = Counter()
    inputs = {}

    def counting(layer: Layer, scope: Scope, x: Signal) -> Signal:
        first, inputs[scope.layer] = len(scope.graph.ops), x.width
        output = layer.forward(scope, x)
        for op in primitives(scope.graph.ops[first:]):
            if isinstance(op, Product):
                each_row = 2 * op.left.width * op.out.width
                operations[scope.layer, op.rows] += each_row // op.out.tensor.downsampling
        return output

    symbols &= topology.window_layer is None and not network.shape.label_columns
    network.trace(Trace(Graph(Capacity()), Mode(symbols=symbols)), forward=counting)
    sizes: Counter[int] = Counter()
    for parameter in network.parameters.values():
        sizes[parameter.layer] += parameter.size * (parameter.kind != "statistic")
    return [
        LayerSummary(
            index,
            layer.section,
            layer.model_dump(mode="json", exclude_defaults=True, exclude={"output"}),
            topology.sources[index],
            inputs.get(index, network.widths[index]),
            network.widths[index],
            sizes[index],
            operations[index, Rows.STEP],
            operations[index, Rows.STREAM],
        )
        for index, layer in enumerate(network.layers)
    ]


def operations_per_step(network: Network, symbols: bool | None = None) -> int:
    """Floating-point operations in the forward pass of one step of one sequence."""
    return sum(layer.operations_per_step for layer in summarize_layers(network, symbols))


def format_layer_table(network: Network, symbols: bool | None = None) -> str:
    """Plain text, 80 columns wide at most."""
    return format_layers(summarize_layers(network, symbols))


def format_layers(layers: list[LayerSummary]) -> str:
    """A network that branches gets a drawing of its wiring down the left side."""
    drawing = draw_wiring([each.sources for each in layers])
    cells: dict[Source, list[str]] = {feed: ["", str(feed), "", "", "", ""] for feed in drawing}
    for each in layers:
        count = f"{each.parameters:,}" if each.parameters else ""
        widths = (f"{each.inputs:,}", f"{each.outputs:,}")
        cells[each.index] = [str(each.index), each.type, *widths, count, _operations(each)]
    parameters = sum(each.parameters for each in layers)
    per_step = sum(each.operations_per_step for each in layers)
    heading = ["#", "layer", "in", "out", "parameters", "ops/step"]
    total = ["", "total", "", "", f"{parameters:,}", f"{per_step:,}"]
    first, *rows, last = align_columns([heading, *cells.values(), total], left=(1,))

    margin = " " * max((len(art.beside) for art in drawing.values()), default=0)
    options: dict[Source, str] = {each.index: _format_options(each.options) for each in layers}
    lines = [f"{margin}{first}  options"]
    for source, row in zip(cells, rows, strict=True):
        beside, below = drawing.get(source, ("", ""))
        start, words = f"{beside}{row:<{len(first)}}  ", options.get(source, "")
        longest = max(map(len, words.split()), default=0)
        if len(start) + longest > WIDTH:
            lines.append(start.rstrip())
            start = below.ljust(max(WIDTH - longest, len(below)))
        wrapper = textwrap.TextWrapper(WIDTH, start, below.ljust(len(start)))
        wrapper.break_on_hyphens = wrapper.break_long_words = False
        lines += wrapper.wrap(words) or [start.rstrip()]
    return "\n".join([*lines, margin + last])


def _operations(layer: LayerSummary) -> str:
    if layer.operations_per_sequence and not layer.operations_per_step:
        return f"{layer.operations_per_sequence:,} once"
    return f"{layer.operations_per_step:,}" if layer.operations_per_step else ""


def _format_options(options: dict[str, Any]) -> str:
    def spelt(key: str, value: Any) -> str:
        if isinstance(value, bool):
            return key if value else f"{key}=0"
        if isinstance(value, list):
            value = [f"{item:.3g}" if isinstance(item, float) else item for item in value]
        return textwrap.shorten(f"{key}={format_value(value)}".replace(",", ", "), 48).replace(
            " ", ""
        )

    return " ".join(spelt(key, value) for key, value in options.items())
