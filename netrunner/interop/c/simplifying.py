"""Takes out of a traced program the work that one stream in C has no need of."""

from collections import Counter
from itertools import pairwise
from typing import Any

import numpy as np

from netrunner.graph.expr import COMPARISONS, REDUCTIONS, Expr, load, loads, node, ordered
from netrunner.graph.ops import Loop, Pointwise, Product, Store, primitives
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, Tensor
from netrunner.interop.interpreter import evaluate
from netrunner.interop.program import TracedNetwork


def simplify(program: TracedNetwork) -> None:
    """In place."""
    readers = Counter(view.tensor for op in primitives(program.ops) for view in op.reads)
    _drop_copies(program.ops, readers, program.doubles)
    folded: dict[Expr, Expr] = {}
    for op in primitives(program.ops):
        if isinstance(op, Pointwise):
            _fold_constants(op, program, folded)


def _drop_copies(ops: list[Any], readers: Counter[Tensor], doubles: set[Tensor]) -> None:
    """A product or a convolution reads the value itself, rather than a copy made just before."""
    for op in ops:
        if isinstance(op, Loop):
            _drop_copies(op.body, readers, doubles)
    for copy, user in pairwise(ops.copy()):
        if not isinstance(copy, Pointwise) or [each.value.op for each in copy.stores] != ["load"]:
            continue
        (source,), (view,) = copy.reads, copy.writes
        alone = readers[view.tensor] == 1 and not view.tensor.kept and view == view.tensor.view
        if not alone or (source.tensor in doubles) != (view.tensor in doubles):
            continue
        if isinstance(user, Product) and user.left == view and user.out.tensor is not source.tensor:
            user.left = source
        elif isinstance(user, Resample) and user.reads[0] == view and source == source.tensor.view:
            user.sources[0] = source.tensor
        else:
            continue
        ops.remove(copy)


def _fold_constants(op: Pointwise, program: TracedNetwork, folded: dict[Expr, Expr]) -> None:
    """What depends on the weights alone, such as the sum of two biases, is worked out now."""
    fixed: set[Expr] = set()
    rebuilt: dict[Expr, Expr] = {}

    def result(value: Expr) -> Expr:
        if value not in fixed or value.op in ("load", *COMPARISONS) or not loads([value]):
            return rebuilt[value]
        if value not in folded:
            folded[value] = _constant_for(value, program)
        return folded[value]

    for each in ordered(store.value for store in op.stores):
        if each.op == "load":
            is_fixed = each.value.tensor in program.constants
        else:
            is_fixed = each.op not in ("column", *REDUCTIONS) and fixed.issuperset(each.args)
        if is_fixed:
            fixed.add(each)
        rebuilt[each] = (
            each if is_fixed or not each.args else node(each.op, *map(result, each.args))
        )
    op.stores = [Store(store.view, result(store.value)) for store in op.stores]


def _constant_for(value: Expr, program: TracedNetwork) -> Expr:
    first = loads([value])[0].tensor
    values = evaluate([value], lambda view: program.constants[view.tensor][view.span], value.width)
    tensor = Tensor(f"{first.name}.folded", Rows.ONE, 1, value.width)
    program.constants[tensor] = np.nan_to_num(values[value].astype(np.float32), nan=0)
    if first in program.doubles:
        program.doubles.add(tensor)
        program.constants[tensor] = np.nan_to_num(values[value])
    return load(tensor.view)
