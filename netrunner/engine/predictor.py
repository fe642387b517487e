"""Forward passes without gradients."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch
from netrunner.engine.session import Form, Plan, Session
from netrunner.graph.builder import Signal
from netrunner.layers.parts.scope import Trace
from netrunner.network.objective import scoring_ops
from netrunner.network.wiring import Network
from netrunner.support.errors import WeightsError

_MOST_STEPS = 4096


class Predictor(Session):
    def __init__(self, weights: Arena, layers: int | None = None) -> None:
        """With `layers`, stop after that many: `network.objective.first_layer` gives logits."""
        super().__init__(weights)
        self._layers = layers

    def __call__(self, batch: Batch) -> np.ndarray:
        """Packed output rows, or one for each stream. They last until the next call."""
        self._run(batch)
        return self._read(self._plan.results["output"], batch.packing.extent)

    def in_pieces(self, batch: Batch) -> np.ndarray:
        """The same outputs in less memory, for a caller that has no use for the final state."""
        if pieces := pieces_of(batch, self.network):
            return np.concatenate([self(piece).copy() for piece in pieces])
        return self(batch)

    def _trace(self, trace: Trace, form: Form) -> Plan:
        network, layers = self.network, self._layers
        signals = network.trace(trace, layers)
        if layers is None:
            output: Signal = network.trace_output(trace, signals)
        else:
            output = network.at_every_step(trace, signals, network.topology.before(layers))
        return Plan(trace, [trace.graph.ops], {"output": trace.keep_output(output).tensor})


class Scorer(Session):
    def __init__(self, weights: Arena, keep_outputs: bool = False) -> None:
        super().__init__(weights)
        self._keep_outputs = keep_outputs

    def outputs(self, batch: Batch) -> np.ndarray:
        """With `keep_outputs`, what a `Predictor` would give for the batch just scored."""
        return self._read(self._plan.results["output"], batch.packing.extent)

    def __call__(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Each output row's loss, and whether it was scored."""
        self._run(batch)
        losses, scored = (
            self._read(self._plan.results[name], batch.packing.extent)
            for name in ("losses", "scored")
        )
        return losses.sum(1), scored.sum(1) > 0

    def _trace(self, trace: Trace, form: Form) -> Plan:
        signals, seeds, losses, scored = self.network.trace_loss(trace, form.classes)
        trace.graph.ops += scoring_ops(seeds)
        results = {"losses": losses, "scored": scored}
        if self._keep_outputs:
            results["output"] = trace.keep_output(self.network.trace_output(trace, signals)).tensor
        return Plan(trace, [trace.graph.ops], results)


def pieces_of(batch: Batch, network: Network) -> Iterator[Batch] | None:
    """A long log's, to run in turn in little memory. None if it is short, or must run whole."""
    steps, topology = network.period * ceil(_MOST_STEPS / network.period), network.topology
    if len(batch.packing.extent.counts) <= steps or batch.carry is not None:
        return None
    streams = topology.lookahead_layer is None and topology.window_layer is None
    return batch.in_pieces(steps) if streams and not network.per_sequence else None


def require_finite(results: np.ndarray | float) -> None:
    if not np.isfinite([np.min(results, initial=0), np.max(results, initial=0)]).all():
        fix = "look at the weights with `netrunner inspect`, and at the scale of the inputs"
        raise WeightsError("the network's output is not finite", fix)
