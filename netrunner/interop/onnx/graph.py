"""Builds an ONNX graph node by node. Values are known by name."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

FLOAT, INT32, INT64 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64
BOOL = TensorProto.BOOL
Operand = str | float | list[int] | np.ndarray  # anything but a name becomes a constant
Shape = Sequence[int | str]


class Builder:
    def __init__(self, outer: "Builder | None" = None, defaults: bool = True) -> None:
        """With `outer`, the body of a loop. It may use the outer graph's values.

        Without `defaults`, the caller must give the optional inputs too.
        """
        self._defaults = defaults
        self.nodes: list[NodeProto] = []
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        self._constants: list[TensorProto] = []
        self._small: dict[str, str] = {}
        self._numbers: Iterator[int] = outer._numbers if outer else count()

    def name(self, hint: str) -> str:
        return f"{hint}_{next(self._numbers)}"

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        return self.ops(kind, 1, *operands, **attributes)[0]

    def ops(self, kind: str, results: int, *operands: Operand, **attributes: Any) -> list[str]:
        names = [self.name(kind.lower()) for _ in range(results)]
        given = [self.value(operand) for operand in operands]
        self.nodes.append(helper.make_node(kind, given, names, names[0], **attributes))
        return names

    def value(self, operand: Operand) -> str:
        """A Python number is a float32, and a list is of int64, as shapes and axes are."""
        if isinstance(operand, str):
            return operand
        if isinstance(operand, np.ndarray):
            return self.constant(self.name("constant"), operand)
        if repr(operand) not in self._small:
            dtype = np.int64 if isinstance(operand, list) else np.float32
            self._small[repr(operand)] = self.value(np.array(operand, dtype))
        return self._small[repr(operand)]

    def constant(self, name: str, values: np.ndarray) -> str:
        values = values.astype(np.float32) if values.dtype == np.float64 else values
        self._constants.append(numpy_helper.from_array(values, name))
        return name

    def input(self, name: str, shape: Shape, dtype: int = FLOAT) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def optional_input(self, name: str, shape: Shape, default: np.ndarray) -> str:
        if self._defaults:
            self.constant(name, default)
        return self.input(name, shape, helper.np_dtype_to_tensor_dtype(default.dtype))

    def output(self, name: str, value: str, shape: Shape) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name], name))
        self.outputs.append(helper.make_tensor_value_info(name, FLOAT, shape))

    def slice(self, value: str, start: int, stop: int, axis: int = -1) -> str:
        return self.op("Slice", value, [start], [stop], [axis])

    def joined(self, values: Sequence[Operand], axis: int = -1) -> str:
        return self.value(values[0]) if len(values) == 1 else self.op("Concat", *values, axis=axis)

    def finish(self, name: str) -> GraphProto:
        """The graph, less whatever no output depends on."""
        needed = {each.name for each in [*self.outputs, *self.inputs]}
        nodes = []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(_operands(node))
                nodes.append(node)
        constants = [each for each in self._constants if each.name in needed]
        return helper.make_graph(nodes[::-1], name, self.inputs, self.outputs, constants)


def _operands(node: NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _operands(inner)
