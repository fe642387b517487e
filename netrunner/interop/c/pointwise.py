"""Fused arithmetic on one row, as C loops."""

from collections.abc import Iterator

from netrunner.graph.c_syntax import c_expression
from netrunner.graph.expr import COMPARISONS
from netrunner.graph.kernel import Line, kernel_of
from netrunner.graph.ops import Pointwise
from netrunner.interop.c.memory import MemoryMap
from netrunner.interop.c.syntax import block, for_each

_FUNCTIONS = ("abs", "exp", "log", "tanh", "sigmoid", "sqrt", "floor")  # in templates/


def pointwise(op: Pointwise, memory: MemoryMap, int8: bool) -> str:
    kernel, views = kernel_of(op)
    kind = "double" if "double" in {memory.kind(view.tensor) for view in views} else "float"
    # What two sweeps need, such as a softmax's exponentials, waits in the output.
    out = views[kernel.outputs[0].operand]
    is_free = out.width == op.width and all(view.tensor is not out.tensor for view in op.reads)
    stashed, stash = kernel.stashed[: is_free and memory.kind(out.tensor) == kind], list[int]()

    def at_column(operand: int) -> str:
        return memory.element(views[operand], "0" if kernel.operands[operand].broadcast else "j")

    def name(at: int) -> str:
        if (line := kernel.lines[at]).op != "constant":
            return f"v{at}"
        return repr(line.value) if kind == "double" else c_expression(line, [])

    def definitions(targets: list[int]) -> Iterator[str]:
        needed = kernel.needs(targets, stash)
        if {*targets, *(arg for at in needed for arg in kernel.lines[at].args)} & {*stash}:
            yield f"const {kind} v{stash[0]} = {memory.element(out, 'j')};"
        for at in needed:
            line = kernel.lines[at]
            if line.op == "load":
                value = at_column(int(line.value))
            elif line.op == "column":
                value = f"({kind})j"
            elif line.op == "constant":
                continue
            else:
                value = _expression(line, [name(arg) for arg in line.args], kind, int8)
            yield f"const {'int' if line.op in COMPARISONS else kind} v{at} = {value};"
            if at in stashed:
                stash.append(at)
                yield f"{memory.element(out, 'j')} = v{at};"

    loops = []
    for sweep in kernel.sweeps:
        terms = [kernel.lines[at].args[0] for at in sweep]
        body = list(definitions(terms))
        for at, term in zip(sweep, map(name, terms), strict=True):
            loops.append(f"{kind} v{at} = 0;")
            if kernel.lines[at].op == "row_sum":
                body.append(f"v{at} += {term};")
            else:
                body.append(f"if (j == 0 || {term} > v{at}) v{at} = {term};")
        loops.append(for_each("j", op.width, body))
    body = list(definitions([each.line for each in kernel.outputs]))
    for each in kernel.outputs:
        narrowed = memory.kind(views[each.operand].tensor) != kind
        body.append(f"{at_column(each.operand)} = {'(float)' * narrowed}{name(each.line)};")
    loops.append(for_each("j", op.width, body))
    return block("", loops) if kernel.sweeps else loops[0]


def _expression(line: Line, arguments: list[str], kind: str, int8: bool) -> str:
    """With `int8`, the arithmetic is that which is cheap on a chip without an FPU too."""
    if line.op == "abs" and kind == "double":
        return "{0} < 0 ? -{0} : {0}".format(*arguments)
    if line.op in _FUNCTIONS:
        return f"model_{line.op}({'(float)' * (kind == 'double')}{arguments[0]})"
    if int8 and kind == "float" and line.op in ("add", "sub", "mul"):
        return f"model_{line.op}({', '.join(arguments)})"
    if int8 and kind == "float" and line.op in ("less", "at_most"):
        arguments = [f"model_rank({each})" for each in arguments]
    return c_expression(line, arguments)
