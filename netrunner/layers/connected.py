from netrunner.graph.builder import Signal
from netrunner.layers.base import Sized
from netrunner.layers.parts.activations import ACTIVATIONS, Activation
from netrunner.layers.parts.block import Block
from netrunner.layers.parts.scope import Scope
from netrunner.options import Flag


class Connected(Sized):
    """activation(W x + bias), for every row on its own."""

    section = "connected"

    activation: Activation = "logistic"
    """Must be named in a config that has a [data] section."""
    batch_normalize: Flag = False
    """Normalise W x across the rows of a batch."""
    dontloadscales: Flag = False
    """A bare darknet file holds no batch-norm vectors for this layer."""

    def forward(self, scope: Scope, x: Signal) -> Signal:
        block = Block(scope, x.width, self.units, self.batch_normalize, spread=self.init_range)
        return ACTIVATIONS[self.activation](block.finish(block.product(x)))
