"""A forward pass, then a backward pass from gradients that the caller supplies."""

from collections.abc import Mapping

import numpy as np

from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch
from netrunner.engine.differentiable import DifferentiableSession
from netrunner.engine.session import Form, Plan
from netrunner.graph.backward import Backward, Seed
from netrunner.graph.expr import load
from netrunner.layers.parts.scope import Trace
from netrunner.network.wiring import PHASE

_FED = ("inputs", "static", "window")


class Backpropagator(DifferentiableSession):
    """All arrays are packed, or in stream order."""

    def __init__(self, weights: Arena, training: bool) -> None:
        super().__init__(weights)
        self.mode = self.mode._replace(training=training)
        self.awaiting: Batch | None = None  # the batch that `backward` would go back through

    def forward(self, batch: Batch, key: int = 0) -> np.ndarray:
        self.awaiting = None
        self.clear_gradients()
        self._run(batch, key)
        self._packing, self.awaiting = batch.packing, batch
        return self._read(self._plan.results["output"], batch.packing.extent)

    def backward(
        self, output: np.ndarray, final_state: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Once after each forward. Gives the gradients of `inputs`, `static` and initial states.

        Those of the weights are then in `self.gradients`.
        """
        extent, results = self._packing.extent, self._plan.results
        self.awaiting = None
        self._feed("output gradient", results["seed output"], output, extent)
        for name, tensor in self._plan.trace.states.items():
            given = final_state.get(name, np.zeros((extent.streams, tensor.width)))
            self._feed(f"gradient of {name}", results[f"seed {name}"], given, extent)
        self._executables[1].run(extent)
        self._print_sizes(extent)
        gradients = {
            name: self._read(results[f"gradient {name}"], extent).copy()
            for name in (*_FED, *self.network.state_widths)
            if f"gradient {name}" in results
        }
        if PHASE in self.network.state_widths:
            gradients[PHASE] = np.zeros((extent.streams, 1), self.backend.dtype)
        if "window" in gradients:  # the inputs again, laid out another way
            window = gradients.pop("window").reshape(extent.streams, len(extent.counts), -1)
            gradients["inputs"] += self._packing.pack(window)
        return gradients

    def _trace(self, trace: Trace, form: Form) -> Plan:
        signals = self.network.trace(trace)
        output = trace.keep_output(self.network.trace_output(trace, signals))
        results, seeds = {"output": output.tensor}, []
        for name, view in {"output": output, **trace.final_states}.items():
            given = trace.graph.tensor(f"seed {name}", view.tensor.rows, view.width, kept=True)
            results[given.name] = given
            seeds.append(Seed(load(view), load(given.view)))
        fed = {name: trace.feeds[name] for name in _FED if name in trace.feeds}
        if form.symbols:
            del fed["inputs"]
        sources = fed | trace.states
        backward = Backward(trace.graph, self._totals(), list(sources.values()))
        program = backward.run(trace.graph.ops, seeds)
        results |= {f"gradient {name}": backward.gradients[each] for name, each in sources.items()}
        return Plan(
            trace, [trace.graph.ops, program], results | self._debug_tensors(signals, backward)
        )
