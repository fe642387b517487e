"""The float64 reference, with the operands of its products rounded to bfloat16."""

import numpy as np

from netrunner.backends.reference import ReferenceBackend, _Interpreter
from netrunner.graph.ops import Outer, Product, Scatter

_ROUNDED = {Product: ("left", "weights"), Outer: ("left", "right"), Scatter: ("right",)}


class RoundingReference(ReferenceBackend):
    def __init__(self):
        super().__init__("float64")

    def compile(self, program):
        return _RoundingInterpreter(self, program)


class _RoundingInterpreter(_Interpreter):
    def _execute(self, op, start, count):
        views = [getattr(op, name) for name in _ROUNDED.get(type(op), ())]
        operands = [self._backend.array(view.tensor)[:, view.span] for view in views]
        exact = [each.copy() for each in operands]
        for each in operands:
            bits = each.astype(np.float32).view(np.uint32)
            each[:] = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
        super()._execute(op, start, count)
        for each, values in zip(operands, exact, strict=True):
            each[:] = values
