"""Products with weights, and rows looked up in them, in float32 or in int8."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from netrunner.graph.ops import Gather, Product
from netrunner.graph.tensor import Tensor, View
from netrunner.interop.c.memory import MemoryMap
from netrunner.interop.c.syntax import for_each
from netrunner.interop.quantizing import BLOCK, Int8Arithmetic, pack_matrix, pack_table

_PANEL = 32  # units, as templates/products.h reads them


class ProductWriter:
    def __init__(
        self, memory: MemoryMap, matrices: Mapping[Tensor, np.ndarray], int8: Int8Arithmetic
    ) -> None:
        self._memory, self._matrices, self._int8 = memory, matrices, int8
        self._panels = cache(self._in_panels)
        self._packed, self._table = cache(self._pack), cache(self._pack_table)
        self.block = 0  # the most inputs that an integer product rounds

    def product(self, op: Product) -> str:
        memory = self._memory
        if self._int8.holds(op.weights):
            return self._integer_product(op)
        if op.transposed or any(memory.kind(x.tensor) == "double" for x in op.reads + op.writes):
            return self._plain_product(op)
        out, left = map(memory.address, (op.out, op.left))
        rest = f"{self._panels(op.weights)}, {op.accumulate:d}"
        return f"model_product({out}, {op.out.width}, {left}, {op.left.width}, {rest});"

    def gather(self, op: Gather) -> str:
        element, table = self._memory.element, op.table.tensor
        symbol = element(op.ids, "0")
        known = f"{symbol} >= 0 && {symbol} < {table.height}"
        if self._int8.holds(op.table) and self._int8.is_tied(op.table):
            return self._tied_row(op, symbol, known)
        if self._int8.holds(op.table):
            rows, scales = self._table(op.table)
            entry = f"model_mul((float){rows}[(size_t){symbol} * {op.out.width} + j], {scales}[j])"
        else:
            entry = element(op.table, f"(size_t){symbol} * {table.width} + j")
        return for_each("j", op.out.width, [f"{element(op.out, 'j')} = {known} ? {entry} : 0.0f;"])

    def _tied_row(self, op: Gather, symbol: str, known: str) -> str:
        (blocks, scales), unit, loops = self._packed(op.table, True), f"(size_t){symbol}", []
        for first, words in zip(range(0, op.out.width, BLOCK), blocks, strict=True):
            out = op.out.columns(first, min(BLOCK, op.out.width - first))
            entry = f"model_mul(model_weight({words}, {out.width}, j, {unit}), {scales}[{unit}])"
            store = f"{self._memory.element(out, 'j')} = {known} ? {entry} : 0.0f;"
            loops.append(for_each("j", out.width, [store]))
        return "\n".join(loops)

    def _plain_product(self, op: Product) -> str:
        """Reads a transposed matrix where it is, so that tied weights are stored once."""
        element, stride = self._memory.element, op.weights.tensor.width
        out = element(op.out, "j")
        weight = element(op.weights, f"j * {stride} + i" if op.transposed else f"i * {stride} + j")
        total = [
            f"{self._memory.kind(op.out.tensor)} sum = {out if op.accumulate else 0};",
            for_each("i", op.left.width, [f"sum += {element(op.left, 'i')} * {weight};"]),
        ]
        return for_each("j", op.out.width, [*total, f"{out} = sum;"])

    def _integer_product(self, op: Product) -> str:
        address, calls = self._memory.address, []
        blocks, scales = self._packed(op.weights, op.transposed)
        for first, words in zip(range(0, op.left.width, BLOCK), blocks, strict=True):
            left = op.left.columns(first, min(BLOCK, op.left.width - first))
            self.block = max(self.block, left.width + -left.width % 4)
            sizes = f"{address(op.out)}, {op.out.width}, {address(left)}, {left.width}"
            rest = f"{words}, {scales}, {op.accumulate or first > 0:d}, &s->integers"
            calls.append(f"model_product8({sizes},\n               {rest});")
        return "\n".join(calls)

    def _in_panels(self, weights: View) -> str:
        values = self._matrices[weights.tensor][:, weights.span].astype(np.float32)
        panels = np.split(values, range(_PANEL, weights.width, _PANEL), 1)
        return self._memory.constant(weights.tensor.name, np.concatenate(panels, None))

    def _pack(self, weights: View, transposed: bool) -> tuple[list[str], str]:
        """The names of each block's words, and of the scales."""
        name, constant = weights.tensor.name, self._memory.constant
        values = self._matrices[weights.tensor][:, weights.span]
        words, scales, _ = pack_matrix(values.T if transposed else values)
        words = np.pad(words, ((0, 0), (0, -len(scales) % 4))).reshape(len(words), -1, 4)
        blocks = np.split(words, range(BLOCK // 4, len(words), BLOCK // 4))
        names = [constant(name, each.swapaxes(0, 1)) for each in blocks]
        return names, constant(f"{name}.scales", scales)

    def _pack_table(self, table: View) -> tuple[str, str]:
        name, constant = table.tensor.name, self._memory.constant
        rows, scales = pack_table(self._matrices[table.tensor][:, table.span])
        return constant(name, rows), constant(f"{name}.scales", scales)
