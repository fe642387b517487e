from collections.abc import Sequence
from math import sqrt

from netrunner.graph.builder import Signal, Symbols
from netrunner.graph.expr import Expr, load
from netrunner.graph.tensor import View
from netrunner.layers.base import InitRange, Layer, Sized
from netrunner.layers.parts.data_shape import LabelColumn
from netrunner.layers.parts.scope import Scope
from netrunner.options import Probability

_LABEL_RANGE = 0.05  # small, so that a label that training seldom meets has little effect


class Embedding(Sized):
    """A learned vector for each symbol.

    First in a network on a table's columns, it embeds each column of labels and passes numbers on.
    """

    section = "embedding"
    reads_symbols = True

    init_range: InitRange = None
    """Initial values are uniform within this of 0. By default 1; 0.05 for columns of labels; and
    0.5 / sqrt(`output`) where shortcuts carry the vectors to a layer that is `tied` to this one."""
    symbol_dropout: Probability = 0.0
    """In training, the chance that a step's whole vector is zeroed."""

    def forward(self, scope: Scope, x: Signal) -> Signal:
        if scope.layer == 0 and scope.trace.has_label_columns:
            return x  # `embed_label_columns` has applied this layer's options
        # A large row that meets itself in a tied layer makes a new network sure that it repeats.
        default = 0.5 / sqrt(self.units) if scope.skips_to_tied_layer else 1.0
        return self.look_up(scope, x, self.init_range or default)

    def look_up(self, scope: Scope, x: Signal, init_range: float) -> Expr:
        table = scope.matrix("weights", x.width, self.units, init_range=init_range, table=True)
        rows = load(scope.graph.product(x, table, f"{scope.prefix}rows"))
        if scope.training and self.symbol_dropout:
            return rows * scope.dropout_mask(self.symbol_dropout, whole_rows=True)
        return rows


def embed_label_columns(
    scope: Scope, first_layer: Layer, feed: View, columns: Sequence[LabelColumn]
) -> Expr:
    """The feed with each id replaced by its learned row. The tables belong to the first layer."""
    parts, start = [], 0
    for column in sorted(columns):
        layer = (
            first_layer if isinstance(first_layer, Embedding) else Embedding(output=column.width)
        )
        ids = Symbols(feed.columns(column.position, 1), column.labels, feed.tensor.rows)
        inner = scope.within(f"labels.{column.feed}{column.position}")
        parts.append(load(feed.columns(start, column.position - start)))
        parts.append(layer.look_up(inner, ids, layer.init_range or _LABEL_RANGE))
        start = column.position + 1
    parts.append(load(feed.columns(start, feed.width - start)))
    return scope.graph.concatenate([part for part in parts if part.width], "embedded")
