"""The losses that end a network's branches, and the gradients that start the backward pass."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np

from netrunner.backends.base import Extent
from netrunner.backends.reference import ReferenceBackend
from netrunner.graph.backward import Seed
from netrunner.graph.builder import Capacity, Graph, Signal
from netrunner.graph.expr import ONE, load, row_sum
from netrunner.graph.ops import Pointwise, Store
from netrunner.graph.tensor import Rows, Tensor
from netrunner.layers.cost import Cost
from netrunner.layers.loss import Loss
from netrunner.layers.parts.scope import Mode, Scope, Trace
from netrunner.layers.softmax import Softmax
from netrunner.layers.topology import Head
from netrunner.support.errors import ShapeError


class Objective:
    """The heads' outputs stand side by side, and so do their targets.

    Class targets are ids, one for each softmax group. Negative ids and NaN are not scored.
    """

    def __init__(self, heads: Sequence[Head], widths: Sequence[int]) -> None:
        self.heads, self._widths = heads, widths
        self.outputs = sum(widths)
        self._target_widths = [
            head.loss.target_width(width) for head, width in zip(heads, widths, strict=True)
        ]
        self.target_width = sum(self._target_widths)  # with each class as its id
        last, alone = heads[-1], len(heads) == 1
        self.first_layer = last.layers.start  # of the last head: those before it give its logits
        # These two are set only where they make up the whole objective.
        self.softmax = last.loss if alone and isinstance(last.loss, Softmax) else None
        self.cost = last.loss if alone and isinstance(last.loss, Cost) else last.cost

    @property
    def groups(self) -> int:
        return self.softmax.groups if self.softmax else 1

    def parts(self) -> Iterator[tuple[Loss, slice, slice]]:
        """Each loss, with its columns of the outputs and of the targets."""
        spans = map(_spans, (self._widths, self._target_widths))
        return zip((head.loss for head in self.heads), *spans, strict=True)

    def check_targets(self, targets: np.ndarray, ids: bool) -> None:
        """Refuse what a loss would take for something else, such as a class that it lacks."""
        if (ids or not self.softmax) and targets.size:
            columns = targets.reshape(len(targets), -1)
            for loss, outputs, span in self.parts():
                loss.check_targets(columns[:, span], outputs.stop - outputs.start)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """[rows, outputs] to the best single guess at each target, [rows, target_width]."""
        guesses = [loss.decode(outputs[:, span]) for loss, span, _ in self.parts()]
        return guesses[0] if len(guesses) == 1 else np.hstack(guesses)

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
        trace = Trace(Graph(Capacity(rows)), Mode(weighted=weights is not None, from_outputs=True))
        given = trace.feed("outputs", Rows.STEP, self.outputs)
        inputs = [
            loss.input_for(load(given.columns(span.start, span.stop - span.start)))
            for loss, span, _ in self.parts()
        ]
        seeds, *results = self.trace(trace, inputs, ids=True)
        backend = ReferenceBackend("float64")
        fed = {"outputs": outputs, "targets": targets, "weights": np.asarray(weights)}
        for name, tensor in trace.feeds.items():
            backend.write(tensor, np.reshape(fed[name], (rows, tensor.width)))
        for tensor, values in trace.constants.items():
            backend.write(tensor, values)
        backend.compile(trace.graph.ops + scoring_ops(seeds)).run(Extent(np.array([rows]), 0, rows))
        losses, scored = (np.einsum("ij->i", backend.read(tensor)) for tensor in results)
        return losses, scored > 0

    def trace(
        self, trace: Trace, inputs: Sequence[Signal], ids: bool
    ) -> tuple[list[Seed], Tensor, Tensor]:
        """The seeds, and tensors for each row and term: its loss, and 1 if it is scored.

        Without `ids`, the targets of a lone softmax are probabilities.
        """
        graph, rows, ids = trace.graph, inputs[0].rows, ids or not self.softmax
        widths = self._target_widths if ids else self._widths
        targets = trace.feed("targets", rows, sum(widths))
        weight = load(trace.feed("weights", rows)) if trace.mode.weighted else ONE
        terms = []
        for head, x, span in zip(self.heads, inputs, _spans(widths), strict=True):
            scope = Scope(trace, prefix=f"{head.layers.start}.", training=trace.mode.training)
            truth = targets.columns(span.start, span.stop - span.start)
            if isinstance(head.loss, Softmax):
                terms += list(head.loss.terms(scope, x, truth, ids, head.cost))
            else:
                terms += list(head.loss.terms(scope, x, truth, ids))
        graph.flush_effects()
        losses = graph.tensor("losses", rows, len(terms), kept=True)
        scored = graph.tensor("scored", rows, len(terms), kept=True)
        seeds = []
        for column, term in enumerate(terms):
            also = [
                Store(losses.view.columns(column, 1), weight * row_sum(term.loss)),
                Store(scored.view.columns(column, 1), term.scored),
            ]
            seeds.append(Seed(term.value, weight * term.gradient, also))
        return seeds, losses, scored


def scoring_ops(seeds: Sequence[Seed]) -> list[Pointwise]:
    """Operations that store the losses, for a program with no backward pass to do so."""
    return [Pointwise(list(seed.also), seed.value.rows, seed.value.width) for seed in seeds]


def _spans(widths: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
