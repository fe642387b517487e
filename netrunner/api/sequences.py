"""The caller's sequences, in whichever form they come, to packed batches and back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from netrunner.api.arrays import checked_static, finite, numbers, shaped, wrong_shape
from netrunner.engine.batch import Batch, Packing, even_packing
from netrunner.network.wiring import Network
from netrunner.support.errors import ShapeError

Inputs = ArrayLike | Sequence[ArrayLike]
Outputs = Any  # an array, or a list of arrays if the inputs were a list
_UNMISTAKABLE_WIDTH = 8


class Extras(TypedDict, total=False):
    """What may come with the inputs."""

    lengths: ArrayLike | None
    """Each sequence's steps. Past them the output is zero and the state stays."""
    static: ArrayLike | None
    """[sequences, static_inputs], added to every gate at every step."""
    continues: Inputs | None
    """A flag for every step: 0 zeroes the state before it, and stops gradients there."""


class Chunk(NamedTuple):
    batch: Batch
    sequences: np.ndarray  # the caller's index of each stream
    places: np.ndarray  # of each packed row among the caller's rows


class Sequences:
    """One sequence, a padded array of them or a list, held as rows end to end."""

    def __init__(
        self,
        network: Network,
        symbols: bool,
        inputs: Inputs,
        lengths: ArrayLike | None = None,
        static: ArrayLike | None = None,
        continues: Inputs | None = None,
    ) -> None:
        self._is_list, self._axes = _is_list(inputs, symbols), tuple[int, ...]()
        if isinstance(inputs, Sequence) and self._is_list:
            parts = [numbers("inputs", part) for part in inputs]
            self._sizes = np.array([len(part) if part.ndim else 0 for part in parts], np.int64)
            ids = symbols and all(are_ids(part) for part in parts)
        else:
            inputs = numbers("inputs", inputs)  # type: ignore[arg-type]
            ids = symbols and are_ids(inputs) and not _are_one_hot(inputs, network.inputs)
            self._axes = _leading_axes(inputs, ids, network.inputs)
            self._sizes = np.full(self._axes[:-1] or 1, self._axes[-1], np.int64)
        self.count, self._starts = len(self._sizes), np.cumsum(self._sizes) - self._sizes
        self.rows = self.joined("inputs", inputs, () if ids else (network.inputs,))
        self.ids = ids
        self.lengths = self._sizes if lengths is None else self._checked_lengths(lengths)
        self.static = checked_static(network, static, self.count)
        self.continues = None if continues is None else self.joined("continues", continues, ())

    @property
    def single(self) -> bool:
        return len(self._axes) == 1

    def joined(self, name: str, values: Any, row: tuple[int, ...]) -> np.ndarray:
        """Values for every step, in the form of the inputs, end to end."""
        if not self._is_list:
            return shaped(name, values, self._axes + row).reshape(-1, *row)
        if not hasattr(values, "__len__") or len(values) != self.count:
            raise ShapeError(f"'{name}' must be a list of {self.count} sequences, like the inputs")
        parts = [
            shaped(f"{name}[{index}]", part, (size, *row))
            for index, (part, size) in enumerate(zip(values, self._sizes.tolist(), strict=True))
            if size or np.size(part) or not np.ndim(part)
        ]
        return np.concatenate(parts) if parts else np.zeros((0, *row), np.int32)

    def split(self, joined: np.ndarray) -> Outputs:
        """The reverse of `joined`."""
        if self._is_list:
            return np.split(joined, self._starts[1:])
        return joined.reshape(self._axes + joined.shape[1:])

    def each(self, name: str, values: Any, row: tuple[int, ...]) -> np.ndarray:
        """Values for every sequence, with no first axis for a lone one."""
        return shaped(name, values, row if self.single else (self.count, *row)).reshape(-1, *row)

    def chunk(self, chosen: np.ndarray, start: int = 0, stop: int | None = None) -> Chunk:
        """Some steps of some sequences. They go on from the state that their session holds."""
        lengths = np.maximum(self.lengths[chosen] - start, 0)
        if stop is not None:
            lengths = np.minimum(lengths, stop - start)
        even = len(lengths) and lengths.min() == lengths.max()
        packing = even_packing(len(lengths), int(lengths[0])) if even else Packing(lengths)
        streams, steps = packing.positions
        places, chosen = (self._starts[chosen] + start)[streams] + steps, packing.sort(chosen)
        inputs = finite("inputs", self.rows.take(places, 0))
        batch = Batch(packing, inputs, carry=np.ones(len(chosen), np.float32))
        if self.static is not None:
            batch.static = self.static[chosen]
        if self.continues is not None:
            batch.continues = self.continues[places] != 0
        return Chunk(batch, chosen, places)

    def _checked_lengths(self, given: ArrayLike) -> np.ndarray:
        lengths = shaped("lengths", np.atleast_1d(numbers("lengths", given)), (self.count,))
        wrong = np.flatnonzero(~((lengths >= 0) & (lengths <= self._sizes) & (lengths % 1 == 0)))
        if len(wrong):
            at = wrong[0]
            cause = f"lengths[{at}] is {lengths[at]}, but that sequence has {self._sizes[at]} steps"
            raise ShapeError(cause)
        return lengths.astype(np.int64)


def are_ids(array: np.ndarray) -> bool:
    return array.dtype.kind in "iu" or array.shape == (0,)


def _are_one_hot(array: np.ndarray, width: int) -> bool:
    """As ids, they would be sequences just as long as the vocabulary, each all 0 but for one 1."""
    if array.ndim < 2 or array.shape[-1] != width or not array.size:
        return False
    if array.ndim > 2:
        return True
    return width >= _UNMISTAKABLE_WIDTH and array.min() == 0 and bool((array.sum(1) == 1).all())


def in_stream_order(state: Mapping[str, np.ndarray], chunk: Chunk) -> dict[str, np.ndarray]:
    return {name: values[chunk.sequences] for name, values in state.items()}


def _is_list(inputs: Inputs, symbols: bool) -> bool:
    """Rather than one sequence written as a list of its steps."""
    if not isinstance(inputs, list | tuple):
        return False
    for item in inputs:
        first = numbers("inputs", item)
        if first.shape != (0,):
            return first.ndim > (0 if symbols and are_ids(first) else 1)
    return bool(inputs)


def _leading_axes(inputs: np.ndarray, ids: bool, width: int) -> tuple[int, ...]:
    axes = inputs.shape if ids else inputs.shape[:-1]
    if ids and len(axes) not in (1, 2):
        raise wrong_shape("inputs", inputs.shape, "ids as (steps,) or (sequences, steps)")
    if not ids and (len(axes) not in (1, 2) or inputs.shape[-1] != width):
        raise wrong_shape(
            "inputs", inputs.shape, f"(steps, {width}) or (sequences, steps, {width})"
        )
    return axes
