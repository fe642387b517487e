"""Weights in another library's gate order."""

from collections.abc import Mapping, Sequence

import numpy as np

from netrunner.layers.parts.parameter import reorder_gates
from netrunner.network.wiring import Network
from netrunner.support.errors import ShapeError


def reordered(
    network: Network, arrays: Mapping[str, np.ndarray], order: Sequence[str] | None, inward: bool
) -> dict[str, np.ndarray]:
    """From our order to `order`, or back if `inward`. It must name every gate of these arrays."""
    result = dict(arrays)
    for name, array in arrays.items():
        ours = list(network.parameters[name].gates)
        if order is None or len(ours) < 2:
            continue
        theirs = [gate for gate in order if gate in ours]
        if sorted(theirs) != sorted(ours):
            cause = f"'{name}' has the gates {ours}, but the order given is {list(order)}"
            raise ShapeError(cause, "name each of them once")
        source, target = (theirs, ours) if inward else (ours, theirs)
        result[name] = reorder_gates(array, source, target)
    return result
