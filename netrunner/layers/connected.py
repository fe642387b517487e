from netrunner.graph.builder import Signal
from netrunner.graph.tensor import View
from netrunner.layers.base import Sized
from netrunner.layers.parts.activations import ACTIVATIONS, Activation
from netrunner.layers.parts.block import Block
from netrunner.layers.parts.references import Reference
from netrunner.layers.parts.scope import Scope
from netrunner.options import Flag
from netrunner.support.errors import ConfigError


class Connected(Sized):
    """A fully connected (dense) layer: activation(W x + bias), for each row on its own."""

    section = "connected"

    activation: Activation = "logistic"
    """Applied last. A config with a [data] section must set it."""
    batch_normalize: Flag = False
    """Apply batch norm to W x."""
    dontloadscales: Flag = False
    """A plain darknet file is read as holding no batch-norm vectors for this layer."""
    tied: Reference | None = None
    """Weight tying: use this [embedding]'s table, transposed, as W. There is then an output for
    each symbol."""

    @property
    def tied_to(self) -> Reference | None:
        return self.tied

    @property
    def lacks_activation(self) -> bool:
        return "activation" not in self.model_fields_set

    def forward(self, scope: Scope, x: Signal) -> Signal:
        if self.tied is None:
            block = Block(
                scope, x.width, self.units, self.batch_normalize, init_range=self.init_range
            )
            product = block.product(x)
        else:
            table = self._table(scope, x.width)
            block = Block(scope, None, table.tensor.height, self.batch_normalize)
            name = f"{scope.prefix}product"
            product = scope.graph.product(scope.dense(x), table, name, transposed=True)
        return ACTIVATIONS[self.activation](block.finish(product))

    def _table(self, scope: Scope, inputs: int) -> View:
        table = scope.tied_table()
        if table is None:
            cause = f"tied={self.tied} is not an [embedding] of symbols"
            raise ConfigError(cause, "give the embedding a name, and use that", "tied")
        if table.width != inputs:
            cause = f"the tied [embedding] has output={table.width}, but this layer gets {inputs}"
            raise ConfigError(cause, f"give the layer before it {table.width} outputs", "tied")
        if "output" in self.model_fields_set and self.units != table.tensor.height:
            cause = f"output={self.units}, but the tied table has {table.tensor.height:,} symbols"
            raise ConfigError(cause, "remove the line", "output")
        return table
