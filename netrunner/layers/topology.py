"""What a list of layers says about a network before any size is known."""

from collections.abc import Sequence

from netrunner.layers.base import Layer
from netrunner.layers.cost import Cost
from netrunner.layers.loss import Loss, TargetKind
from netrunner.layers.softmax import Softmax


class Topology:
    """A config's `topology`. The data pipeline asks it how to encode inputs and targets."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers

    @property
    def per_sequence(self) -> bool:
        """Whether there is one output row for each sequence, rather than for each step."""
        return any(layer.pools_steps for layer in self.layers)

    @property
    def takes_symbols(self) -> bool:
        """Whether a layer looks the input up in a table, so that whole numbers in it are ids."""
        return self.layers[0].reads_symbols

    @property
    def window_layer(self) -> int | None:
        """The first layer that needs all sequences to be of one length, if there is one."""
        return next((at for at, layer in enumerate(self.layers) if layer.reads_window), None)

    @property
    def lookahead_layer(self) -> int | None:
        """The first layer through which an output depends on later inputs, if there is one."""
        return next((at for at, layer in enumerate(self.layers) if layer.sees_later_steps), None)

    @property
    def recurrent(self) -> bool:
        """Whether a layer carries state from one step to the next."""
        return any(layer.keeps_state for layer in self.layers)

    @property
    def losses(self) -> list[Loss]:
        """The losses that the network trains by. Their outputs stand side by side."""
        *body, last = self.layers
        if isinstance(last, Cost) and body and isinstance(body[-1], Softmax):
            return [body[-1]]
        return [last if isinstance(last, Loss) else Cost()]

    @property
    def target_kinds(self) -> list[TargetKind]:
        return [loss.target_kind for loss in self.losses]

    @property
    def classifies(self) -> bool:
        """Whether the whole output is class probabilities."""
        return set(self.target_kinds) == {"classes"}
