"""In training, multiplies a small embedding table itself rather than the many rows taken from it.

table[ids] @ weights is (table @ weights)[ids]. Likewise, gradients can be summed for each symbol
before they are multiplied.
"""

from collections import Counter

from netrunner.backends.chunks import WIDE
from netrunner.graph.expr import ZERO
from netrunner.graph.ops import Gather, Op, Outer, Pointwise, Product, Scatter, Store, primitives
from netrunner.graph.passes import finish
from netrunner.graph.tensor import Rows, Tensor, View

_FEWEST_ROWS_PER_SYMBOL = 8  # the table's products are in float32, whatever the precision


def with_small_tables_multiplied(program: list[Op]) -> list[Op]:
    """Prediction is left alone, so that its rounding doesn't depend on the size of a call."""
    if not any(isinstance(op, Outer) for op in program):
        return program
    origins = _origins(program)
    sums: dict[tuple[View, View], View] = {}  # by the ids and the gradient
    rewritten: list[Op] = []
    for op in program:
        if isinstance(op, Outer) and (lookup := _small_lookup(op, origins)):
            total = sums[lookup.ids, op.right] = _like_table(lookup.table, op.right.width)
            rewritten += [
                Pointwise([Store(total, ZERO)], Rows.FIXED, total.width, total.tensor.height),
                Scatter(total, lookup.ids, op.right),
                Outer(op.out, lookup.table, total),
            ]
        elif (
            isinstance(op, Product) and not op.accumulate and (lookup := _small_lookup(op, origins))
        ):
            table = _like_table(lookup.table, op.out.width)
            rewritten += [
                Product(table, lookup.table, op.weights, op.transposed),
                Gather(op.out, lookup.ids, table),
            ]
        elif (
            isinstance(op, Scatter)
            and isinstance(product := origins.get(op.right), Product)
            and (op.left, product.left) in sums
        ):
            total = sums[op.left, product.left]
            rewritten.append(Product(op.out, total, product.weights, product.transposed, True))
        else:
            rewritten.append(op)
    finish([rewritten])  # drops the look-ups and products that nothing reads now
    return rewritten


def _origins(program: list[Op]) -> dict[View, Op]:
    """The operation that computes each view, through plain copies, if nothing changes it later."""
    writes = Counter(view.tensor for op in primitives(program) for view in op.writes)
    origins: dict[View, Op] = {}
    for op in program:
        if isinstance(op, Gather | Product) and writes[op.out.tensor] == 1:
            origins[op.out] = op
        for store in op.stores if isinstance(op, Pointwise) else ():
            source = origins.get(store.value.value) if store.value.op == "load" else None
            if source and writes[store.view.tensor] == 1 and store.view.width == store.value.width:
                origins[store.view] = source
    return origins


def _small_lookup(op: Product | Outer, origins: dict[View, Op]) -> Gather | None:
    """The look-up that gives the left operand, if its table is much shorter than a batch."""
    lookup = origins.get(op.left)
    if not isinstance(lookup, Gather) or op.out.width >= WIDE:  # a wide result is made in chunks
        return None
    small = lookup.table.tensor.height * _FEWEST_ROWS_PER_SYMBOL <= lookup.ids.tensor.height
    return lookup if small and lookup.table.tensor.rows is Rows.FIXED else None


def _like_table(table: View, width: int) -> View:
    return Tensor(f"{table.tensor.name}.multiplied", Rows.FIXED, table.tensor.height, width).view
