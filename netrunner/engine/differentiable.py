"""What the sessions that compute gradients share."""

import numpy as np

from netrunner.backends.base import Extent
from netrunner.engine.arena import Arena
from netrunner.engine.session import Session
from netrunner.graph.backward import Backward
from netrunner.graph.builder import Graph
from netrunner.graph.expr import Expr
from netrunner.graph.tensor import Tensor
from netrunner.layers.parts.scope import Mode, Trace
from netrunner.network.wiring import Signals
from netrunner.support.terminal import note


class DifferentiableSession(Session):
    """Gradients add up in an arena, whose room for each statistic holds its next value."""

    def __init__(self, weights: Arena) -> None:
        super().__init__(weights)
        self.gradients = Arena(self.network, self.backend, "gradients")
        self.mode = self.mode._replace(debug=self.network.config.net.debug)

    def clear_gradients(self) -> None:
        backend, shape = self.backend, (self.gradients.whole.height, self.gradients.whole.width)
        backend.write(self.gradients.whole, np.broadcast_to(np.float32(0), shape))
        for group, span in self.weights.groups.items():
            if group.statistic:
                backend.write(self.gradients.rows(span), backend.read(self.weights.rows(span)))

    def _new_trace(self, graph: Graph, mode: Mode) -> Trace:
        tensor_of, pending_of = self.weights.tensors, self.gradients.tensors
        return Trace(graph, mode, tensor_of.__getitem__, pending_of.__getitem__)

    def _totals(self) -> dict[Tensor, Tensor]:
        return {
            tensor: self.gradients.tensors[parameter]
            for parameter, tensor in self.weights.tensors.items()
            if parameter.kind != "statistic" and self.network.rate(parameter.layer)
        }

    def _debug_tensors(self, signals: Signals, backward: Backward) -> dict[str, Tensor]:
        """The tensors that `debug=1` reports."""
        reported = {}
        in_heads = {index for head in self.network.topology.heads for index in head.layers}
        for index, layer in enumerate(self.network.layers if self.mode.debug else []):
            signal = signals[index]
            if index in in_heads or not isinstance(signal, Expr):
                continue
            label, tensor = f"{index} [{layer.section}]", signal.value.tensor
            reported[f"debug: {label} activation"] = tensor
            if tensor in backward.gradients:
                reported[f"debug: {label} gradient"] = backward.gradients[tensor]
        return reported

    def _print_sizes(self, extent: Extent) -> None:
        for label, tensor in self._plan.results.items():
            if label.startswith("debug:"):
                sizes = np.abs(self._read(tensor, extent))
                note(f"{label}: mean size {sizes.mean():.4g}, largest {sizes.max():.4g}")
