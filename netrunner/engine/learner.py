"""Training steps. Nothing here waits for the device but `take_totals` and the saving of state."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from netrunner.backends.base import Executable
from netrunner.engine.arena import ROW, Arena
from netrunner.engine.batch import Batch
from netrunner.engine.differentiable import DifferentiableSession
from netrunner.engine.optimizers import LARGEST, RULES, Controls, control_values
from netrunner.engine.session import Form, Plan
from netrunner.graph.backward import Backward
from netrunner.graph.builder import Capacity, Graph
from netrunner.graph.expr import ZERO, Expr, column_sum, load, row_sum, sqrt, where
from netrunner.graph.ops import Op, Pointwise, Store
from netrunner.graph.tensor import Rows, Tensor
from netrunner.layers.parts.scope import Mode, Trace

_LONGEST_USABLE = 1e19  # a gradient whose square float32 can hold
# Where the sum of squares overflows, values above _HUGE make up all of it, and are summed shrunk.
_HUGE, _SHRINK = 2.0**36, 2.0**-80


class Totals(NamedTuple):
    """Since they were last taken. After a failure, every update is refused and counted."""

    loss: float
    scored: float
    gradient_norm: float  # the latest
    refused: float  # never reset


def _vector(name: str, width: int) -> Tensor:
    return Tensor(name, Rows.ONE, 1, width, kept=True)


class Learner(DifferentiableSession):
    """Call `accumulate` for each part of a batch, then `update`. Load the weights first."""

    mode = Mode(training=True, truncated=True)

    def __init__(self, weights: Arena) -> None:
        super().__init__(weights)
        self.network.objective.check_trainable()
        self._net = net = self.network.config.net
        names = RULES[net.rule].memories + ("average",) * bool(net.average)
        self.memories = {name: Arena(self.network, self.backend, name) for name in names}
        self.updates = 0  # since the optimiser was fresh
        self.tally = _vector("tally", 2)  # this update's loss, and its scored rows
        self._controls = _vector("controls", len(Controls._fields))
        self._totals_so_far = _vector("totals", len(Totals._fields))
        self._update: Executable | None = None

    def accumulate(self, batch: Batch, key: int = 0) -> None:
        """Add the batch's gradient. `key` decides dropout."""
        if self._update is None:
            self.clear_gradients()
            self._update = self.backend.compile(self._update_program())
        self._run(batch, key)
        if self.mode.debug:
            self._print_sizes(batch.packing.extent)

    def update(self, rate: float) -> None:
        """Step along the gradient per scored row, unless it or the loss is not finite."""
        assert self._update is not None, "accumulate() comes first"
        self.updates += 1
        controls = control_values(self._net, rate, self.updates)
        self.backend.write(self._controls, np.array([controls]))
        self._update.run()
        self.weights.version += 1

    def take_totals(self) -> Totals:
        totals = Totals(*self.backend.read(self._totals_so_far)[0].tolist())
        self.backend.write(self._totals_so_far, np.array([totals._replace(loss=0, scored=0)]))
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
        return Plan(trace, [program], self._shown(signals, backward))

    def _update_program(self) -> list[Op]:
        graph = Graph(Capacity(), self.backend.partial_rows)
        controls = Controls(*map(load, self._controls.view.split(len(Controls._fields))))
        scale, allowed = self._judge_gradient(graph, controls.max_grad_norm)
        for group, span in self.weights.groups.items():
            weight, gradient = self.weights.rows(span).view, self.gradients.rows(span).view
            if group.statistic:
                changes, cleared = {weight: load(gradient)}, []
            elif not group.fixed:
                rule = RULES[self._net.rule]
                memories = [self.memories[name].rows(span).view for name in rule.memories]
                direction, remembered = rule.step(
                    self._net,
                    controls,
                    group.matrix,
                    load(weight),
                    load(gradient) * scale,
                    list(map(load, memories)),
                )
                changes = dict(zip(memories, remembered, strict=True))
                changes[weight] = load(weight) - controls.rate * group.rate * direction
                if self._net.average:
                    average = self.memories["average"].rows(span).view
                    shift = changes[weight] - load(average)
                    changes[average] = load(average) + controls.average_share * shift
                cleared = [Store(gradient, ZERO)]
            else:
                continue
            stores = [Store(view, where(allowed, new, load(view))) for view, new in changes.items()]
            graph.pointwise(stores + cleared, Rows.FIXED, ROW, len(span))
        return graph.ops

    def _judge_gradient(self, graph: Graph, limit: Expr) -> tuple[Expr, Expr]:
        """What to multiply the summed gradient by, and whether to use it at all."""
        sums = _vector("squares", 2 * ROW).view.split(2)
        rows = max(
            (span.stop for group, span in self.weights.groups.items() if not group.fixed), default=0
        )
        if rows:
            gradient = load(self.gradients.rows(range(rows)).view)
            huge = where(abs(gradient) <= _HUGE, 0, gradient * _SHRINK)
            squares = dict(zip(sums, (gradient * gradient, huge * huge), strict=True))
            gathering, fold = graph.sum_over_rows(squares, ROW)
            graph.pointwise(gathering, Rows.FIXED, ROW, rows)
            graph.ops.append(fold)
        loss, scored = self.tally.view.split(2)
        total_loss, total_scored, last_norm, refused = self._totals_so_far.view.split(4)
        per_row = 1 / where(load(scored) > 0, load(scored), 1)
        plain, shrunk = (row_sum(load(each)) for each in sums)
        norm = where(plain < LARGEST, sqrt(plain) * per_row, sqrt(shrunk) * per_row / _SHRINK)
        # NaN fails every comparison, so it counts as too large.
        failures = where(shrunk + abs(load(loss)) + load(refused) * LARGEST < LARGEST, 0, 1)
        if self._net.max_grad_norm:
            factor = per_row * where(norm > limit, limit / norm, 1)
        else:  # one such gradient is a spike, and is dropped; two in a row are divergence
            factor = where(norm < _LONGEST_USABLE, per_row, 0)
            repeated = where(load(last_norm) < _LONGEST_USABLE, failures, 1)
            failures = where(norm < _LONGEST_USABLE, failures, repeated)
        scale = _vector("scale", 1).view
        verdict = {
            scale: factor,
            total_loss: load(total_loss) + load(loss),
            total_scored: load(total_scored) + load(scored),
            last_norm: norm,
            refused: load(refused) + failures,
            loss: ZERO,
            scored: ZERO,
            **dict.fromkeys(sums, ZERO),
        }
        graph.pointwise([Store(view, value) for view, value in verdict.items()], Rows.ONE, ROW)
        return load(scale), load(refused) <= 0
