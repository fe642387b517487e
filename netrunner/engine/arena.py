"""All of a network's parameters in one flat tensor, so that an update is a kernel or two."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from netrunner.backends.base import Backend
from netrunner.graph.tensor import Rows, Tensor
from netrunner.layers.embedding import Embedding
from netrunner.layers.parts.parameter import Parameter
from netrunner.layers.parts.scope import loose_tensor
from netrunner.network.wiring import Network

ROW = 256
_ALIGNMENT = 64


@dataclass(frozen=True, order=True)
class Group:
    """Parameters that an update treats alike. Trained groups sort first."""

    fixed: bool
    statistic: bool
    table: str  # the name of an embedding that has sparse updates, and so a group to itself
    rate: float
    matrix: bool


class Arena:
    """A value for every parameter: the weights, their gradients, or an optimiser's memory."""

    def __init__(self, network: Network, backend: Backend, name: str = "weights") -> None:
        self.network, self.backend = network, backend
        self.version = 0  # rises with every change, so that working copies know they are stale

        def group_of(parameter: Parameter) -> Group:
            rate, statistic = network.rate(parameter.layer), parameter.kind == "statistic"
            if statistic or rate == 0:
                return Group(True, statistic, "", 0, False)
            matrix, layer = parameter.kind == "matrix", network.layers[parameter.layer]
            sparse = matrix and network.config.net.sparse_updates and isinstance(layer, Embedding)
            return Group(False, False, parameter.name if sparse else "", rate, matrix)

        starts, row = {}, 0
        self.groups: dict[Group, range] = {}
        for group, members in groupby(sorted(network.parameters.values(), key=group_of), group_of):
            end = row * ROW
            for parameter in members:
                starts[parameter] = end
                end += -(-parameter.size // _ALIGNMENT) * _ALIGNMENT
            self.groups[group] = range(row, -(-end // ROW))
            row = self.groups[group].stop
        self.whole = Tensor(name, Rows.FIXED, max(row, 1), ROW, kept=True)
        self._of_group = {group: self.rows(span) for group, span in self.groups.items()}
        self.tensors = {
            parameter: replace(loose_tensor(parameter), within=(self.whole, start))
            for parameter, start in starts.items()
        }

    def rows(self, span: range) -> Tensor:
        return replace(self.whole, height=len(span), within=(self.whole, span.start * ROW))

    def of_group(self, group: Group) -> Tensor:
        if group.table:
            return self.tensors[self.network.parameters[group.table]]
        return self._of_group[group]

    def load(self, values: Mapping[str, np.ndarray]) -> None:
        for parameter, tensor in self.tensors.items():
            array = parameter.checked(values[parameter.name])
            self.backend.write(tensor, array.reshape(tensor.height, tensor.width))
        self.version += 1

    def fetch(self) -> dict[str, np.ndarray]:
        """A copy of every array, by name, in the network's order."""
        flat = self.backend.read(self.whole).flatten()
        arrays = {}
        for name, parameter in self.network.parameters.items():
            _, start = self.tensors[parameter].within or (None, 0)
            arrays[name] = flat[start : start + parameter.size].reshape(parameter.shape)
        return arrays
