"""A forward pass that can be taken backward."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from netrunner.api.arrays import State, checked_state, finite
from netrunner.api.sequences import Inputs, Outputs, Sequences, in_stream_order
from netrunner.engine.backpropagator import Backpropagator
from netrunner.support.errors import NetrunnerError


class Gradients(NamedTuple):
    weights: dict[str, np.ndarray]
    """By name. Zero for a layer that training leaves alone."""
    inputs: Outputs
    """In the form of the inputs. None for ids."""
    static: np.ndarray | None
    state: State
    """Of the initial state."""


class Pass:
    """The `output` and final `state` of `Model.forward`."""

    def __init__(self, session: Backpropagator, given: Sequences, state: State, seed: int) -> None:
        self._session, self._given, self._key = session, given, seed
        self._chunk, self._version = given.chunk(np.arange(given.count)), session.weights.version
        self._initial = in_stream_order(state, self._chunk)
        self._unsort = self._chunk.batch.packing.unsort
        rows = self._forward()
        self.state: State = {name: self._unsort(each) for name, each in session.state().items()}
        if session.network.per_sequence:
            self.output: Outputs = self._unsort(rows)[0] if given.single else self._unsort(rows)
        else:
            self.output = self._by_step(rows)

    def backward(
        self, output: Inputs | None = None, state: Mapping[str, ArrayLike] | None = None
    ) -> Gradients:
        """From the gradients of the output and of the final state. What is left out is zero."""
        session, given, chunk = self._session, self._given, self._chunk
        network, row = session.network, (session.network.outputs,)
        if session.weights.version != self._version:
            raise NetrunnerError("the weights have changed since this pass", "run forward again")
        if output is None:
            rows = np.zeros((given.count if network.per_sequence else len(chunk.places), *row))
        elif network.per_sequence:
            rows = given.each("output", output, row)[chunk.sequences]
        else:
            rows = given.joined("output", output, row)[chunk.places]
        final = in_stream_order(checked_state(network, state or {}, given.count), chunk)
        if session.awaiting is not chunk.batch:  # another pass has used the session since
            self._forward()
        fed = session.backward(finite("output", rows), final)
        static = self._unsort(fed["static"]) if "static" in fed else None
        return Gradients(
            {
                name: values
                for name, values in session.gradients.fetch().items()
                if network.parameters[name].kind != "statistic"
            },
            self._by_step(fed["inputs"]) if "inputs" in fed else None,
            static[0] if static is not None and given.single else static,
            {name: self._unsort(fed[name]) for name in network.state_widths},
        )

    def _forward(self) -> np.ndarray:
        self._session.set_state(self._initial)
        return self._session.forward(self._chunk.batch, self._key)

    def _by_step(self, rows: np.ndarray) -> Outputs:
        joined = np.zeros((len(self._given.rows), rows.shape[1]), rows.dtype)
        joined[self._chunk.places] = rows
        return self._given.split(joined)
