"""A network run one step at a time."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from netrunner.api.arrays import (
    State,
    checked_state,
    checked_static,
    finite,
    numbers,
    shaped,
    wrong_shape,
)
from netrunner.api.sequences import are_ids
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.stepper import Stepper
from netrunner.support.errors import ConfigError

_SAFE_SQUARE = 1e76  # its root fits float32, and NaN is not below it


class Stream:
    """Keeps the state of one or several sequences from step to step. See `Model.stream`."""

    def __init__(self, weights: Arena, symbols: bool) -> None:
        network = weights.network
        if (index := network.topology.lookahead_layer) is not None:
            section = network.layers[index].section
            cause = f"this [{section}] needs whole sequences, so it can't be stepped"
            raise ConfigError(cause, "use predict", network.config.where(index))
        self._weights, self._network, self._symbols = weights, network, symbols
        self._stepper = Stepper(weights)
        self._static: ArrayLike | None = None
        self._settled: tuple[object, ...] = ()  # what the stepper is ready to repeat
        self._rows, self._ids, self._single = (0, 0), False, False

    def step(
        self, inputs: ArrayLike, static: ArrayLike | None = None, continues: ArrayLike | None = None
    ) -> np.ndarray:
        """(features,) or an id gives (outputs,); with a first axis of streams, so has the output.

        If the number of streams changes, the first ones keep their state and new ones start from
        zero. `static` holds until it is given again. A 0 in `continues` resets that stream first.
        """
        if type(inputs) is not np.ndarray:
            inputs = numbers("inputs", inputs)
        call = (inputs.shape, inputs.dtype, self._weights.version)
        if call == self._settled and static is None and continues is None and self._safe(inputs):
            output = self._stepper.again(inputs.reshape(self._rows))
        else:
            output = self._checked_step(inputs, static, continues)
            self._settled = call
        return output[0].copy() if self._single else output.copy()

    @property
    def state(self) -> State:
        """A copy, [streams, units] by name. Empty before the first step. It can be assigned."""
        state = self._stepper.state()
        streams, dtype = len(next(iter(state.values()), ())), self._weights.backend.dtype
        return {
            name: np.array(state.get(name, np.zeros((streams, width))), dtype)
            for name, width in self._network.state_widths.items()
            if state
        }

    @state.setter
    def state(self, state: Mapping[str, ArrayLike]) -> None:
        first = np.atleast_2d(numbers("state", next(iter(state.values()), ())))
        checked = checked_state(self._network, state, len(first))
        self._stepper.set_state({name: values.copy() for name, values in checked.items()})
        self._settled = ()

    def reset(self, streams: ArrayLike | None = None) -> None:
        """Zero the state of all streams, or of those picked by an index or a mask."""
        state = self.state
        for values in state.values():
            try:
                values[slice(None) if streams is None else streams] = 0  # type: ignore[index]
            except IndexError:
                wanted = f"indices below {len(values)}, or a mask of shape ({len(values)},)"
                raise wrong_shape("streams", np.asarray(streams).shape, wanted) from None
        self.state = state

    def _safe(self, inputs: np.ndarray) -> bool:
        """A quick test. What fails it is checked in full."""
        if not self._ids:
            return float(np.vdot(inputs, inputs)) < _SAFE_SQUARE
        ids = inputs.ravel().tolist()
        return min(ids) >= 0 and max(ids) < self._network.inputs

    def _checked_step(
        self, inputs: np.ndarray, static: ArrayLike | None, continues: ArrayLike | None
    ) -> np.ndarray:
        network, self._settled = self._network, ()
        ids = self._symbols and are_ids(numbers("inputs", inputs))
        row = () if ids else (network.inputs,)
        single = inputs.shape == row
        if not (single or (inputs.ndim and len(inputs) and inputs.shape[1:] == row)):
            wanted = f"{row} or (streams, {network.inputs})"
            raise wrong_shape("inputs", inputs.shape, "one id, or (streams,)" if ids else wanted)
        rows = finite("inputs", numbers("inputs", inputs)).reshape(-1, *row)
        count, carry = len(rows), np.ones(len(rows))
        if continues is not None:
            carry = shaped("continues", np.atleast_1d(continues), (count,)) != 0
        held = checked_static(network, self._static if static is None else static, count)
        output = self._stepper(Batch(Packing.of(count, 1), rows, static=held, carry=carry))
        self._static = None if held is None else held.copy()
        self._rows, self._ids, self._single = (count, 1 if ids else network.inputs), ids, single
        return output
