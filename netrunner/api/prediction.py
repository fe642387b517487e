"""Runs any amount of input a few thousand rows at a time."""

from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

import numpy as np

from netrunner.api.arrays import State, finite
from netrunner.api.sequences import Outputs, Sequences, in_stream_order
from netrunner.engine.batch import Batch, even_packing
from netrunner.engine.predictor import Predictor
from netrunner.network.wiring import Network, rows_per_call

_STREAMS = 64  # enough to fill a product's tiles on every core
_WHOLE_SEQUENCE_CALLS = 8  # a call may be this much larger where sequences can't be cut


class Result(NamedTuple):
    output: Outputs
    state: State
    """The final state, [sequences, units] by name, such as `0.hidden` and `0.cell`."""


def predict(
    predictor: Predictor, given: Sequences, state: State, last: bool, keep_state: bool
) -> Result:
    network, dtype = predictor.network, predictor.backend.dtype
    reduced = last or network.per_sequence
    output = np.zeros((given.count if reduced else len(given.rows), network.outputs), dtype)
    widths = network.state_widths if keep_state else {}
    final = {name: np.zeros((given.count, width), dtype) for name, width in widths.items()}
    for chosen, steps in _groups(network, given):
        for start in range(0, max(int(given.lengths[chosen[0]]), 1), steps):
            chunk = given.chunk(chosen, start, start + steps)
            if start == 0:
                predictor.set_state(in_stream_order(state, chunk))
            rows = predictor(chunk.batch)
            if network.per_sequence:
                output[chunk.sequences] = rows
            elif last:
                ends = chunk.batch.packing.last_rows
                output[chunk.sequences[: len(ends)]] = rows[ends]
            else:
                output[chunk.places] = rows
        for name, values in predictor.state().items() if keep_state else ():
            final[name][chosen] = values
    if reduced:
        return Result(output[0] if given.single else output, final)
    return Result(given.split(output), final)


def is_one_call(inputs: object, network: Network) -> TypeGuard[np.ndarray]:
    """Whether these are plain sequences of numbers, few enough for `predict_at_once`."""
    if type(inputs) is not np.ndarray or inputs.dtype.kind != "f" or network.static_inputs:
        return False
    if inputs.ndim not in (2, 3) or inputs.shape[-1] != network.inputs:
        return False
    return (
        0 < inputs.size // network.inputs <= 2 * rows_per_call(max(*network.widths, network.inputs))
    )


def predict_at_once(predictor: Predictor, inputs: np.ndarray) -> np.ndarray:
    """From zero state. Sorting and cutting would take longer than a short input's arithmetic."""
    sequences = finite("inputs", inputs.reshape(-1, *inputs.shape[-2:]))
    packing = even_packing(*sequences.shape[:2])
    rows = predictor(Batch(packing, sequences.swapaxes(0, 1)))
    output = rows.copy() if predictor.network.per_sequence else packing.unpack(rows)
    return output if inputs.ndim == 3 else output[0]


def _groups(network: Network, given: Sequences) -> Iterator[tuple[np.ndarray, int]]:
    """Sequences of like length, longest first, and how many of their steps to run in a call."""
    order, done = np.argsort(-given.lengths, kind="stable"), 0
    rows = rows_per_call(max(*network.widths, 1 if given.ids else network.inputs))
    while done < given.count:
        longest = max(int(given.lengths[order[done]]), 1)
        side_by_side = _STREAMS
        if not network.causal:
            side_by_side = min(max(_WHOLE_SEQUENCE_CALLS * rows // longest, 1), _STREAMS)
        chosen = order[done : done + max(rows // longest, side_by_side)]
        yield chosen, max(rows // len(chosen), 1) if network.causal else longest
        done += len(chosen)
