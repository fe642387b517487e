"""A network's layers, with their shapes, parameters and arithmetic."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from netrunner.config.cfg_syntax import format_value
from netrunner.graph.builder import Capacity, Graph
from netrunner.graph.ops import Product, primitives
from netrunner.graph.tensor import Rows
from netrunner.layers.embedding import Embedding
from netrunner.layers.parts.scope import Mode, Trace
from netrunner.network.wiring import Network

WIDTH = 80
_INPUT_MATRICES = ("0.weights", "0.input.weights", "0.backward.input.weights")


@dataclass(frozen=True)
class LayerSummary:
    """Operations are the multiplications and additions of a forward pass's matrix products."""

    index: int
    type: str
    options: dict[str, Any]
    inputs: int
    outputs: int
    parameters: int
    operations_per_step: int
    operations_per_sequence: int  # done once, such as those after a [pool]


def summarize_layers(network: Network, symbols: bool | None = None) -> list[LayerSummary]:
    """Symbols are looked up, which costs no arithmetic. By default the config says if they are."""
    if symbols is None:
        data = network.config.data
        symbols = bool(data and data.type == "text") or isinstance(network.layers[0], Embedding)
    trace = Trace(Graph(Capacity()), Mode())
    network.trace(trace)
    parameter_of = {tensor: parameter for parameter, tensor in trace.parameters.items()}
    products = [op for op in primitives(trace.graph.ops) if isinstance(op, Product)]
    operations: Counter[tuple[int, Rows]] = Counter()
    for op in products:
        parameter = parameter_of[op.weights.tensor]
        if not (symbols and parameter.name in _INPUT_MATRICES):
            operations[parameter.layer, op.rows] += 2 * op.left.width * op.out.width
    sizes: Counter[int] = Counter()
    for parameter in network.parameters.values():
        sizes[parameter.layer] += parameter.size * (parameter.kind != "statistic")
    widths = [network.inputs, *network.widths]
    return [
        LayerSummary(
            index,
            layer.section,
            layer.model_dump(mode="json", exclude_defaults=True, exclude={"output"}),
            widths[index],
            widths[index + 1],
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
    def operations(layer: LayerSummary) -> str:
        if layer.operations_per_sequence and not layer.operations_per_step:
            return f"{layer.operations_per_sequence:,} once"
        return f"{layer.operations_per_step:,}" if layer.operations_per_step else ""

    rows = [("#", "layer", "in", "out", "parameters", "ops/step")]
    for each in layers:
        count = f"{each.parameters:,}" if each.parameters else ""
        widths = (f"{each.inputs:,}", f"{each.outputs:,}")
        rows.append((str(each.index), each.type, *widths, count, operations(each)))
    parameters = sum(each.parameters for each in layers)
    per_step = sum(each.operations_per_step for each in layers)
    rows.append(("", "total", "", "", f"{parameters:,}", f"{per_step:,}"))

    sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
    options = ["options", *(_format_options(each.options) for each in layers), ""]
    lines = []
    for row, words in zip(rows, options, strict=True):
        cells = [cell.rjust(size) for cell, size in zip(row, sizes, strict=True)]
        cells[1] = row[1].ljust(sizes[1])
        line = "  ".join(cells) + " "
        indent = len(line)
        for word in words.split():
            if len(line) + 1 + len(word) > WIDTH:
                lines.append(line.rstrip())
                line = " " * min(indent, WIDTH - 1 - len(word))
            line += f" {word}"
        lines.append(line.rstrip())
    return "\n".join(lines)


def _format_options(options: dict[str, Any]) -> str:
    def spelt(key: str, value: Any) -> str:
        if isinstance(value, bool):
            return key if value else f"{key}=0"
        return f"{key}={format_value(value)}"

    return " ".join(spelt(key, value) for key, value in options.items())
