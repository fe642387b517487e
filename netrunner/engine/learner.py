"""Training steps. Nothing here waits for the device but `take_totals` and the saving of state."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from netrunner.backends.base import Executable
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch
from netrunner.engine.differentiable import DifferentiableSession
from netrunner.engine.optimizers import RULES, control_values
from netrunner.engine.session import Form, Plan
from netrunner.engine.update import UpdateProgram
from netrunner.graph.backward import Backward
from netrunner.graph.expr import column_sum, load, row_sum, where
from netrunner.graph.ops import Pointwise, Store
from netrunner.layers.parts.scope import Mode, Trace


class Totals(NamedTuple):
    """Since they were last taken. After a failure, every update is refused and counted."""

    loss: float
    scored: float
    gradient_norm: float  # the latest
    refused: float  # never reset


class Learner(DifferentiableSession):
    """Call `accumulate` for each part of a batch, then `update`. Load the weights first."""

    mode = Mode(training=True, truncated=True)

    def __init__(self, weights: Arena) -> None:
        super().__init__(weights)
        self.network.check_trainable()
        self._net = net = self.network.config.net
        names = RULES[net.rule].memories + ("average",) * bool(net.average)
        self.memories = {name: Arena(self.network, self.backend, name) for name in names}
        self.updates = 0  # since the optimiser was fresh
        self._updater = UpdateProgram(weights, self.gradients, self.memories)
        self.tally = self._updater.tally
        self._update: Executable | None = None

    def accumulate(self, batch: Batch, key: int = 0) -> None:
        """Add the batch's gradient. `key` decides dropout."""
        if self._update is None:
            self.clear_gradients()
            self._update = self.backend.compile(self._updater.program())
        self._run(batch, key)
        if self.mode.debug:
            self._print_sizes(batch.packing.extent)

    def update(self, rate: float) -> None:
        """Step along the gradient per scored row, unless it or the loss is not finite."""
        assert self._update is not None, "accumulate() comes first"
        self.updates += 1
        controls = control_values(self._net, rate, self.updates)
        self.backend.write(self._updater.controls, np.array([controls]))
        self._update.run()
        self.weights.version += 1

    def take_totals(self) -> Totals:
        totals = Totals(*self.backend.read(self._updater.totals)[0].tolist())
        self.backend.write(self._updater.totals, np.array([totals._replace(loss=0, scored=0)]))
        return totals

    def result(self) -> dict[str, np.ndarray]:
        """The weights to validate and to save: the average, if one is kept."""
        arrays = self.weights.fetch()
        if self._net.average and self.updates:
            averaged = self.memories["average"].fetch()
            for name, parameter in self.network.parameters.items():
                if parameter.kind != "statistic" and self.network.rate(parameter.layer):
                    arrays[name] = averaged[name]
        return arrays

    def optimizer_state(self) -> dict[str, np.ndarray]:
        return {
            f"{memory}/{name}": values
            for memory, arena in self.memories.items()
            for name, values in arena.fetch().items()
        }

    def set_optimizer_state(self, state: Mapping[str, np.ndarray], updates: int) -> None:
        for memory, arena in self.memories.items():
            arena.load({name: state[f"{memory}/{name}"] for name in self.network.parameters})
        self.updates = updates

    def _trace(self, trace: Trace, form: Form) -> Plan:
        signals, seeds, losses, scored = self.network.trace_loss(trace, form.classes)
        backward = Backward(trace.graph, self._totals())
        program = trace.graph.ops + backward.run(trace.graph.ops, seeds)
        if losses.width > 1:
            merged = trace.graph.tensor("merged", losses.rows, 2).view.split(2)
            sums = [row_sum(load(losses.view)), where(row_sum(load(scored.view)) > 0, 1, 0)]
            program.append(Pointwise(list(map(Store, merged, sums)), losses.rows, losses.width))
            row_loss, any_scored = map(load, merged)
        else:
            row_loss, any_scored = load(losses.view), load(scored.view)
        stores = [
            Store(total, load(total) + column_sum(value))
            for total, value in zip(self.tally.view.split(2), (row_loss, any_scored), strict=True)
        ]
        program.append(Pointwise(stores, losses.rows, 1))
        return Plan(trace, [program], self._debug_tensors(signals, backward))
