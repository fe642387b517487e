"""What a header needs of a 32-bit chip: bytes of flash and RAM, and arithmetic."""

import re
from collections.abc import Iterable
from math import prod
from typing import Any

from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Pointwise, Product
from netrunner.interop.c.network import NetworkCode
from netrunner.interop.c.spectrum import MelBands

_SIZES = {"double": 8, "float": 4, "int": 4, "size_t": 4}
_SIZES |= {f"{sign}int{bits}_t": bits // 8 for sign in ("", "u") for bits in (8, 16, 32)}
_RECORD = re.compile(r"typedef (struct|union) \{(.*?)\} (\w+);", re.DOTALL)
_MEMBERS = re.compile(r"(\w+) ([^;]+);")


class Declarations:
    """Reads sizes from the header's own code, so that they can't fall out of step with it."""

    def __init__(self, code: Iterable[str]) -> None:
        self._code = re.sub(r'"[^"\n]*"|/\*.*?\*/', "", "\n".join(code), flags=re.DOTALL)
        self._macros = dict(re.findall(r"#define (\w+) (\d+)", self._code))
        self._types = {name: (size, size) for name, size in _SIZES.items()}  # and alignments
        for kind, body, name in _RECORD.findall(self._code):
            self._types[name] = self._layout(body, overlaid=kind == "union")

    def size_of(self, name: str) -> int:
        return self._types[name][0]

    @property
    def constant_bytes(self) -> int:
        """Of the arrays of numbers."""
        arrays = re.findall(r"static const (\w+) \w+\[(\d+)\]", self._code)
        return sum(self.size_of(kind) * int(count) for kind, count in arrays)

    def _layout(self, body: str, overlaid: bool) -> tuple[int, int]:
        end, widest = 0, 1
        for kind, declarators in _MEMBERS.findall(body):
            size, alignment = self._types[kind]
            for declarator in declarators.split(","):
                factors = re.findall(r"\w+", declarator)[1:]
                count = prod(int(self._macros.get(each, each)) for each in factors)
                start = 0 if overlaid else end + -end % alignment
                end, widest = max(end, start + size * count), max(widest, alignment)
        return end + -end % widest, widest


def arithmetic(code: NetworkCode) -> tuple[float, float, int]:
    """Multiply-adds and other operations for an average step; and both, once for a sequence."""
    plan = code.plan
    each_step = [(op, plan.downsampling.get(op, 1)) for x in plan.passes for op in x.each_step]
    once = plan.start + [op for each in plan.passes for op in each.afterwards]
    return (
        sum(_operations(op) / apart for op, apart in each_step if isinstance(op, Product)),
        sum(_operations(op) / apart for op, apart in each_step if not isinstance(op, Product)),
        sum(map(_operations, once)),
    )


def _operations(op: Any) -> int:
    if isinstance(op, Product):
        return op.left.width * op.out.width
    if isinstance(op, Pointwise):
        return op.width * sum(bool(line.args) for line in kernel_of(op)[0].lines)
    return op.operations if isinstance(op, MelBands) else 0
