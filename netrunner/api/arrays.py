"""Checks on the arrays that callers pass."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from netrunner.network.wiring import Network
from netrunner.support.errors import ShapeError, suggest

State = dict[str, np.ndarray]
_LARGEST = float(np.finfo(np.float32).max)


def numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ShapeError(f"'{name}' has rows of different lengths") from None
    if array.dtype.kind not in "fiub":
        raise ShapeError(f"'{name}' holds {array.dtype.name} values, not real numbers")
    return array


def wrong_shape(name: str, given: tuple[int, ...], wanted: object) -> ShapeError:
    return ShapeError(f"'{name}' has shape {given}, but the network needs {wanted}")


def shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = numbers(name, values)
    if array.shape != shape:
        raise wrong_shape(name, array.shape, shape)
    return array


def finite(name: str, array: np.ndarray) -> np.ndarray:
    """In float32, too."""
    if array.dtype.kind != "f":
        return array
    fits = np.isfinite(array) if array.itemsize <= 4 else np.abs(array) <= _LARGEST
    if not fits.all():
        raise ShapeError(f"'{name}' holds NaN, infinite or huge values", "fill or remove them")
    return array


def each_sequence(name: str, values: ArrayLike, count: int, width: int) -> np.ndarray:
    """[count, width]. A lone sequence may leave the first axis out."""
    array = numbers(name, values)
    array = array[None] if count == 1 and array.shape == (width,) else array
    return finite(name, shaped(name, array, (count, width)))


def checked_state(network: Network, state: Mapping[str, ArrayLike], count: int) -> State:
    widths = network.state_widths
    if not isinstance(state, Mapping):
        raise ShapeError("'state' is not a mapping", f"give arrays by name: {', '.join(widths)}")
    for name in state:
        if name not in widths:
            fix = suggest(str(name), widths) if widths else "this network keeps none"
            raise ShapeError(f"there is no state '{name}'", fix)
    return {name: each_sequence(name, state[name], count, widths[name]) for name in state}


def checked_static(network: Network, static: ArrayLike | None, count: int) -> np.ndarray | None:
    if static is None:
        return None
    if not network.static_inputs:
        raise ShapeError("this network takes no 'static' input", "add static_inputs=N to [net]")
    return each_sequence("static", static, count, network.static_inputs)
