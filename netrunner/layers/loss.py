"""The one interface of a loss, which training, evaluation and prediction all go through."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from netrunner.graph.builder import Signal
from netrunner.graph.expr import Expr
from netrunner.graph.tensor import View
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope

TargetKind = Literal["classes", "labels", "numbers"]
LEAST_PROBABILITY = 1e-37  # keeps a logarithm finite


class LossTerm(NamedTuple):
    """Columns of a loss layer's input that are scored together, such as one softmax group."""

    value: Expr
    loss: Expr  # column by column: a row's loss is their sum
    gradient: Expr  # of the row's loss, with respect to `value`
    scored: Expr  # one column: 1 where the row has a target, and otherwise 0


class Loss(Layer):
    """A layer that can end a network. Its `forward` turns its input into the network's output."""

    @property
    def target_kind(self) -> TargetKind:
        """One of several classes, any number of yes-or-no labels, or numbers."""
        raise NotImplementedError

    @property
    def levels(self) -> tuple[float, ...]:
        """The quantiles that it predicts of each target, if it does."""
        return ()

    @property
    def estimates(self) -> int:
        """How many values it gives for each number: any quantiles, and then any mean."""
        return 1

    @property
    def trains_mean(self) -> bool:
        """Beside its quantiles."""
        return self.estimates > max(len(self.levels), 1)

    @property
    def balances_classes(self) -> bool:
        """Whether it still needs the training rows' count of each class."""
        return False

    def output_width(self, targets: int, classes: int = 1) -> int:
        """The outputs needed to predict this many targets, each with up to `classes` classes."""
        raise NotImplementedError

    def target_width(self, outputs: int) -> int:
        """The targets that this many outputs predict."""
        raise NotImplementedError

    def terms(self, scope: Scope, x: Signal, targets: View, ids: bool) -> Iterator[LossTerm]:
        """Value and gradient, both 0 for a target that is NaN. With `ids`, classes are ids."""
        raise NotImplementedError

    def check_targets(self, targets: np.ndarray, outputs: int) -> None:
        """Raises a ShapeError for values that it has no meaning for."""

    def input_for(self, outputs: Expr) -> Expr:
        """An input from which `forward` would give these outputs."""
        return outputs

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """The best single guess at each target, in the targets' own form."""
        return outputs

    def median(self, outputs: np.ndarray) -> np.ndarray:
        """The guess at each target whose absolute error is least."""
        return self.decode(outputs)
