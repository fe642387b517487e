"""Operations on one row, numbers and text, spelt in C99."""

import re
from collections.abc import Callable, Iterator
from textwrap import indent

import numpy as np

from netrunner.graph.c_syntax import COMPARISONS, c_expression
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Gather, Pointwise, Product
from netrunner.graph.tensor import View
from netrunner.interop.program import Flatten

Element = Callable[[View, str], str]  # the C for a view's element, given the C for its index

_NUMBERS_A_LINE = 6
_ROWS_AT_ONCE = 8  # of a matrix, so that each sum is loaded and stored less often
_LONGEST_LITERAL = 4095  # that C99 promises


def block(opening: str, body: list[str]) -> str:
    return "\n".join([f"{opening} {{".lstrip(), *(indent(each, "    ") for each in body), "}"])


def for_each(index: str, count: object, body: list[str]) -> str:
    return block(f"for (size_t {index} = 0; {index} < {count}; {index}++)", body)


def on_every(steps: int, body: list[str]) -> str:
    """Needs `t`, the step's number or its place in the cycle of strides."""
    return block(f"if (t % {steps} == 0)", body) if steps > 1 else "\n".join(body)


def statement(op: Pointwise | Product | Gather | Flatten, element: Element) -> str:
    """A Flatten needs `t`, the step's number."""
    if isinstance(op, Flatten):
        width = op.steps.width
        copy = f"{element(op.out, f't * {width} + j')} = {element(op.steps, 'j')};"
        return block(f"if (t < {op.out.width // width})", [for_each("j", width, [copy])])
    if isinstance(op, Pointwise):
        return _pointwise(op, element)
    if isinstance(op, Product):
        return _transposed_product(op, element) if op.transposed else _product(op, element)
    symbol, table = element(op.ids, "0"), op.table.tensor
    entry = element(op.table, f"(size_t){symbol} * {table.width} + j")
    known = f"{symbol} >= 0 && {symbol} < {table.height}"
    return for_each("j", op.out.width, [f"{element(op.out, 'j')} = {known} ? {entry} : 0.0f;"])


def _product(op: Product, element: Element) -> str:
    """Adds up rows of the matrix, which vectorises without leave to reorder sums."""
    out, stride = element(op.out, "j"), op.weights.tensor.width

    def add(rows: list[str]) -> list[str]:
        factors = [f"const float x{k} = {element(op.left, row)};" for k, row in enumerate(rows)]
        terms = [
            f"x{k} * {element(op.weights, f'({row}) * {stride} + j')}" for k, row in enumerate(rows)
        ]
        return [
            *factors,
            for_each("j", op.out.width, [f"{out} += " + "\n    + ".join(terms) + ";"]),
        ]

    parts = [] if op.accumulate else [for_each("j", op.out.width, [f"{out} = 0.0f;"])]
    whole = op.left.width // _ROWS_AT_ONCE * _ROWS_AT_ONCE
    if whole:
        rows = add([f"i + {k}" for k in range(_ROWS_AT_ONCE)])
        parts.append(block(f"for (size_t i = 0; i < {whole}; i += {_ROWS_AT_ONCE})", rows))
    if whole < op.left.width:
        parts.append(block("", add([str(row) for row in range(whole, op.left.width)])))
    return "\n".join(parts)


def _transposed_product(op: Product, element: Element) -> str:
    """Reads the matrix where it is, so that tied weights are stored once."""
    out, weight = element(op.out, "j"), element(op.weights, f"j * {op.weights.tensor.width} + i")
    total = [
        f"float sum = {out if op.accumulate else '0.0f'};",
        for_each("i", op.left.width, [f"sum += {element(op.left, 'i')} * {weight};"]),
    ]
    return for_each("j", op.out.width, [*total, f"{out} = sum;"])


def _pointwise(op: Pointwise, element: Element) -> str:
    kernel, views = kernel_of(op)

    def at_column(operand: int) -> str:
        return element(views[operand], "0" if kernel.operands[operand].broadcast else "j")

    def name(at: int) -> str:
        line = kernel.lines[at]
        return c_expression(line, []) if line.op == "constant" else f"v{at}"

    def definitions(targets: list[int]) -> Iterator[str]:
        for at in kernel.needs(targets):
            line = kernel.lines[at]
            if line.op == "load":
                value = at_column(int(line.value))
            elif line.op == "column":
                value = "(float)j"
            elif line.op == "constant":
                continue
            else:
                value = c_expression(line, [name(arg) for arg in line.args])
            yield f"const {'int' if line.op in COMPARISONS else 'float'} v{at} = {value};"

    loops = []
    for sweep in kernel.sweeps:
        terms = [kernel.lines[at].args[0] for at in sweep]
        body = list(definitions(terms))
        for at, term in zip(sweep, map(name, terms), strict=True):
            loops.append(f"float v{at} = 0.0f;")
            if kernel.lines[at].op == "row_sum":
                body.append(f"v{at} += {term};")
            else:
                body.append(f"if (j == 0 || {term} > v{at}) v{at} = {term};")
        loops.append(for_each("j", op.width, body))
    stores = [f"{at_column(each.operand)} = {name(each.line)};" for each in kernel.outputs]
    results = [each.line for each in kernel.outputs]
    loops.append(for_each("j", op.width, [*definitions(results), *stores]))
    return block("", loops) if kernel.sweeps else loops[0]


def float_array(name: str, values: np.ndarray) -> Iterator[str]:
    """Line by line, since it may be large. Nine digits give back any float32."""
    flat = values.astype(np.float32, copy=False).ravel()
    yield f"static const float {name}[{flat.size}] = {{"
    for start in range(0, flat.size, _NUMBERS_A_LINE):
        numbers = tuple(flat[start : start + _NUMBERS_A_LINE].tolist())
        yield "   " + " % .8ef," * len(numbers) % numbers
    yield "};"


def string_literal(text: str | bytes) -> str:
    """Octal escapes stand for all that could end the string, a comment or a trigraph."""
    raw = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
    if len(raw) > _LONGEST_LITERAL:
        return "(const char[]){" + "".join(f"'\\{byte:o}'," for byte in raw) + "0}"
    escaped = re.sub(rb'[^ -~]|["\\?*]', lambda match: b"\\%03o" % match[0][0], raw)
    return f'"{escaped.decode()}"'
