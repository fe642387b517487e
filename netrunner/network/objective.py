"""The loss that a network's last layers define, and the gradient that starts the backward pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from netrunner.backends.base import Extent
from netrunner.backends.reference import ReferenceBackend
from netrunner.graph.backward import Seed
from netrunner.graph.builder import Capacity, Graph, Signal
from netrunner.graph.expr import ONE, load, row_sum
from netrunner.graph.ops import Pointwise, Store
from netrunner.graph.tensor import Rows, Tensor
from netrunner.layers.base import Layer
from netrunner.layers.cost import Cost
from netrunner.layers.loss import Loss
from netrunner.layers.parts.scope import Mode, Scope, Trace
from netrunner.layers.softmax import Softmax
from netrunner.support.errors import ConfigError, ShapeError


@dataclass(frozen=True)
class Objective:
    """Class targets are ids, one for each softmax group. Negative ids and NaN are not scored."""

    softmax: Softmax | None
    cost: Cost | None
    first_layer: int  # the objective stands in for the layers from here on
    outputs: int

    @classmethod
    def of(cls, layers: Sequence[Layer], outputs: int) -> "Objective":
        body = list(layers)
        cost = softmax = None
        if isinstance(body[-1], Cost):
            cost, body = body[-1], body[:-1]
        if body and isinstance(body[-1], Softmax):
            softmax, body = body[-1], body[:-1]
        return cls(softmax, cost, len(body), outputs)

    @property
    def _loss(self) -> Loss:
        return self.softmax or self.cost or Cost()

    @property
    def groups(self) -> int:
        return self.softmax.groups if self.softmax else 1

    @property
    def target_width(self) -> int:
        """The values in a row of targets, with each class as its id."""
        return self._loss.target_width(self.outputs)

    def check_trainable(self) -> None:
        if self.softmax and self.softmax.noloss and not self.cost:
            raise ConfigError(
                "[softmax] has noloss=1 and no [cost] after it, so there is nothing to learn from",
                "remove noloss",
            )

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """[rows, outputs] to the best single guess at each target, [rows, target_width]."""
        return self._loss.decode(outputs)

    def row_losses(
        self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and whether it is scored, from outputs such as a `Predictor` gives.

        This runs training's own definition in NumPy, so any guess can be scored like the network's.
        `targets` are [rows, target_width], in any type of number.
        """
        rows = len(outputs)
        if outputs.shape != (rows, self.outputs) or targets.size != rows * self.target_width:
            cause = f"outputs of shape {outputs.shape} don't go with targets of {targets.shape}"
            raise ShapeError(cause)
        trace = Trace(Graph(Capacity(rows)), Mode(weighted=weights is not None))
        given = load(trace.feed("outputs", Rows.STEP, self.outputs))
        without_cost = replace(self, cost=None) if self.softmax else self
        seeds, *results = without_cost.trace(Scope(trace), self._loss.input_for(given), True)
        backend = ReferenceBackend("float64")
        fed = {"outputs": outputs, "targets": targets, "weights": np.asarray(weights)}
        for name, tensor in trace.feeds.items():
            backend.write(tensor, np.reshape(fed[name], (rows, tensor.width)))
        backend.compile(trace.graph.ops + scoring_ops(seeds)).run(Extent(np.array([rows]), 0, rows))
        losses, scored = (np.einsum("ij->i", backend.read(tensor)) for tensor in results)
        return losses, scored > 0

    def trace(self, scope: Scope, x: Signal, classes: bool) -> tuple[list[Seed], Tensor, Tensor]:
        """The seeds, and tensors for each row and term: its loss, and 1 if it is scored."""
        graph, loss = scope.graph, self._loss
        width = self.outputs if self.softmax and not classes else self.target_width
        targets = scope.trace.feed("targets", x.rows, width)
        weight = load(scope.trace.feed("weights", x.rows)) if scope.trace.mode.weighted else ONE
        losses = graph.tensor("losses", x.rows, loss.term_count, kept=True)
        scored = graph.tensor("scored", x.rows, loss.term_count, kept=True)
        if self.softmax:
            terms = self.softmax.terms(scope, x, targets, classes, self.cost)
        else:
            terms = loss.terms(scope, x, targets, classes)
        seeds = []
        for column, term in enumerate(terms):
            also = [
                Store(losses.view.columns(column, 1), weight * row_sum(term.loss)),
                Store(scored.view.columns(column, 1), term.scored),
            ]
            seeds.append(Seed(term.value, weight * term.gradient, also))
        graph.flush_effects()
        return seeds, losses, scored


def scoring_ops(seeds: Sequence[Seed]) -> list[Pointwise]:
    """Operations that store the losses, for a program with no backward pass to do so."""
    return [Pointwise(list(seed.also), seed.value.rows, seed.value.width) for seed in seeds]
