"""A pointwise kernel's lines as CUDA statements.

They work on neighbouring columns from `column` on, with operand n loaded in the pack `in{n}`. The
results go to the packs `out{n}`.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from netrunner.backends.cuda.source import block
from netrunner.graph.c_syntax import c_expression
from netrunner.graph.expr import COMPARISONS
from netrunner.graph.kernel import Kernel

_POSITIONS = {
    "row": "float(absolute_row)",
    "column": "float(column + i)",
    "row_count": "float(count)",
}


@dataclass(frozen=True)
class Listing:
    kernel: Kernel
    pack: int  # columns at a time
    rough: bool = False  # whether tanh and sigmoid may be as coarse as half precision

    def loaded(self, targets: Iterable[int]) -> list[int]:
        """The operands that these lines need."""
        lines = (self.kernel.lines[at] for at in self.kernel.needs(targets))
        return [int(line.value) for line in lines if line.op == "load"]

    def reduction(self, at: int) -> str:
        return "Max" if self.kernel.lines[at].op == "row_max" else "Sum"

    def reduced(self, sweep: list[int]) -> list[int]:
        return [self.kernel.lines[at].args[0] for at in sweep]

    def start(self, sweep: list[int]) -> list[str]:
        return [f"float v{at} = {self.reduction(at)}::start();" for at in sweep]

    def fold(self, sweep: list[int], guard: str = "") -> list[str]:
        """Add this pack to each of the sweep's reductions."""
        folds = [
            f"{guard}v{at} = {self.reduction(at)}::of(v{at}, v{value});"
            for at, value in zip(sweep, self.reduced(sweep), strict=True)
        ]
        return self._each_column(self.reduced(sweep), folds)

    def results(self) -> list[str]:
        outputs = self.kernel.outputs
        stores = [f"out{each.operand}[i] = v{each.line};" for each in outputs]
        return self._each_column([each.line for each in outputs], stores)

    def each(self, *statements: str) -> list[str]:
        """For every column `i` of the pack."""
        return block(f"UNROLL for (int i = 0; i < {self.pack}; ++i)", statements)

    def _each_column(self, targets: list[int], ending: list[str]) -> list[str]:
        lines = [self._statement(at) for at in self.kernel.needs(targets)]
        return self.each(*lines, *ending)

    def _statement(self, at: int) -> str:
        line = self.kernel.lines[at]
        arguments = [f"v{each}" for each in line.args]
        if line.op == "load":
            operand = int(line.value)
            value = f"in{operand}[{0 if self.kernel.operands[operand].broadcast else 'i'}]"
        elif line.op in _POSITIONS:
            value = _POSITIONS[line.op]
        elif line.op == "uniform":
            value = f"uniform({', '.join(arguments)})"
        elif self.rough and line.op in ("tanh", "sigmoid"):
            value = f"rough_{line.op}({arguments[0]})"
        else:
            value = c_expression(line, arguments)
        return f"const {'bool' if line.op in COMPARISONS else 'float'} v{at} = {value};"
