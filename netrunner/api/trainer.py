"""Training updates on the caller's own batches."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from netrunner.api.arrays import finite, numbers, shaped
from netrunner.api.model import Model
from netrunner.api.sequences import Chunk, Extras, Inputs, Sequences
from netrunner.engine.learner import Learner
from netrunner.support.errors import ConfigError, DivergedError, NetrunnerError, ShapeError
from netrunner.training.update import Updater
from netrunner.training.world import World

_NEED_A_LENGTH = ("cosine", "poly", "sgdr")


class Trainer:
    """Changes a model's weights in place, by the optimiser and the schedule in its config.

    The optimiser starts fresh, and the schedule goes on from `model.step`.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._net = model, model.network.config.net
        self._learner = Learner(model.arena())
        self._updater = Updater(self._learner, model.step, self._net.max_batches, World())
        self._order = np.zeros(0, np.int64)  # the caller's index of each stream in the last call
        self._rows = 0  # accumulated since the last update
        self._version = model.arena().version

    @property
    def rate(self) -> float:
        """What the schedule gives for the next update."""
        net = self._net
        if not net.max_batches and (net.policy in _NEED_A_LENGTH or net.cooldown):
            fix = "set max_batches in [net], or pass a rate to each update"
            raise ConfigError("the schedule needs to know how many updates there will be", fix)
        return self._updater.rate(self.model.step + 1)

    def step(
        self,
        inputs: Inputs,
        targets: Inputs,
        *,
        rate: float | None = None,
        carry: ArrayLike = False,
        weights: Inputs | None = None,
        **extras: Unpack[Extras],
    ) -> float:
        """`accumulate`, then `update`."""
        rate = self.rate if rate is None else rate
        self.accumulate(inputs, targets, carry=carry, weights=weights, **extras)
        return self.update(rate)

    def accumulate(
        self,
        inputs: Inputs,
        targets: Inputs,
        *,
        carry: ArrayLike = False,
        weights: Inputs | None = None,
        **extras: Unpack[Extras],
    ) -> None:
        """Add a batch's gradient to the next update.

        Targets are shaped like the output or, for a softmax, are class ids without its last axis.
        NaN and negative ids are not scored. With `carry`, for all sequences or for each, the
        state goes on from the call before, with no gradient across calls. `weights`, shaped like
        the output without its last axis, multiply each row's loss.
        """
        network, learner = self.model.network, self._learner
        given = Sequences(network, self.model.symbols, inputs, **extras)
        if not given.lengths.any():
            raise ShapeError("'inputs' holds no steps to learn from")
        chunk = given.chunk(np.arange(given.count))
        chunk.batch.targets = self._targets(given, chunk, targets)
        if weights is not None:
            chunk.batch.weights = finite(
                "weights", self._by_row(given, chunk, "weights", weights, ())
            )
            if (chunk.batch.weights < 0).any():
                raise ShapeError("'weights' holds a negative value", "give weights of 0 or more")
        flags = np.full(given.count, carry) if np.ndim(carry) == 0 else carry
        chunk.batch.carry = shaped("carry", flags, (given.count,))[chunk.sequences] != 0
        if chunk.batch.carry.any() and not np.array_equal(chunk.sequences, self._order):
            self._reorder_state(chunk.sequences)
        if not self._rows and self._version != learner.weights.version:
            learner.clear_gradients()  # takes up rolling statistics that were set meanwhile
        self._updater.accumulate(chunk.batch)
        self._order = chunk.sequences
        self._rows += len(chunk.places)

    def update(self, rate: float | None = None) -> float:
        """Apply what has been accumulated, and give its loss per scored row."""
        if not self._rows:
            raise NetrunnerError("there is no gradient to apply", "call accumulate first")
        rate = self.rate if rate is None else rate
        if not 0 <= rate < np.inf:
            raise NetrunnerError(f"the learning rate is {rate}", "give a finite number, 0 or more")
        self._updater.update(rate)
        totals, rows = self._learner.take_totals(), self._rows
        self._rows, self._version = 0, self._learner.weights.version
        if totals.refused:
            cause = "the loss or its gradient is not finite, so the weights were left as they were"
            raise DivergedError(cause, "continue with a new Trainer and a lower rate")
        self.model.step += 1
        self.model.seen += rows
        return totals.loss / max(totals.scored, 1)

    def averaged_weights(self) -> dict[str, np.ndarray]:
        """The moving average that `average` in [net] asks for, to pass to `set_weights`."""
        return self._learner.result()

    def _targets(self, given: Sequences, chunk: Chunk, targets: Inputs) -> np.ndarray:
        network, first = self.model.network, targets
        while isinstance(first, list | tuple) and first:
            first = next((item for item in first if np.size(item)), 0)
        kind = numbers("targets", first).dtype.kind  # type: ignore[arg-type]
        classes = bool(network.objective.softmax) and kind in "iu"
        objective = network.objective
        width = network.outputs if objective.softmax and not classes else objective.target_width
        row = () if classes and width == 1 else (width,)
        rows = self._by_row(given, chunk, "targets", targets, row)
        for loss, _, span in objective.parts():
            if loss.target_kind == "labels" and (rows[:, span] < 0).any():
                cause = "the targets of [cost] with type=logistic must lie from 0 to 1"
                raise ShapeError(cause, "write 0 for no, and NaN for a label that is not known")
        return rows if classes else rows.astype(self._learner.backend.dtype)

    def _by_row(
        self, given: Sequences, chunk: Chunk, name: str, values: Inputs, row: tuple[int, ...]
    ) -> np.ndarray:
        """Values for each output row, in the batch's order."""
        if self.model.network.per_sequence:
            return given.each(name, values, row)[chunk.sequences]
        return given.joined(name, values, row)[chunk.places]

    def _reorder_state(self, order: np.ndarray) -> None:
        """Streams are sorted by length, so a sequence's place can change from call to call."""
        state = {}
        for name, values in self._learner.state().items():
            by_sequence = np.zeros((max(len(order), len(values)), values.shape[1]), values.dtype)
            by_sequence[self._order] = values
            state[name] = by_sequence[order]
        self._learner.set_state(state)
