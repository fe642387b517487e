"""The tensors of any weight file, whole or gate by gate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from netrunner.inspection.row_names import row_names
from netrunner.inspection.statistics import Statistics, measure
from netrunner.interop.darknet.body import FLOAT
from netrunner.layers.parts.parameter import Parameter
from netrunner.support.errors import NetrunnerError, suggest
from netrunner.weights import FileContents

ALL_VALUES = "all values"


@dataclass(frozen=True)
class NamedTensor:
    """A parameter, one gate of it, or values whose meaning is unknown."""

    name: str
    values: np.ndarray
    parameter: Parameter | None = None
    gate: str | None = None
    row_names: Sequence[str] = ()  # the columns of the data that a matrix's rows read

    @property
    def table(self) -> bool:
        return bool(self.parameter and self.parameter.table)

    @cached_property
    def statistics(self) -> Statistics:
        """Its rows are the weights of each unit, or of each symbol in a table."""
        by_unit = self.parameter is not None and not self.table
        return measure(self.values.T if by_unit else self.values)

    def by_gate(self) -> list["NamedTensor"]:
        gates = self.parameter.gates if self.parameter and not self.gate else ()
        if len(gates) < 2:
            return [self]
        parts = zip(gates, np.split(self.values, len(gates), -1), strict=True)
        return [replace(self, name=f"{self.name}.{g}", values=part, gate=g) for g, part in parts]

    def row_sizes(self) -> dict[str, float]:
        """The root mean square of each named row."""
        sizes = np.sqrt(np.square(self.values, dtype=float).mean(1)) if self.row_names else []
        return dict(zip(self.row_names, map(float, sizes), strict=True))

    def summary(self) -> dict[str, Any]:
        measured = dict(vars(self.statistics))
        del measured["row_lengths"]
        layer = self.parameter.layer if self.parameter else None
        place = {"name": self.name, "layer": layer, "gate": self.gate}
        return place | {"shape": list(self.values.shape)} | measured


def tensors_of(contents: FileContents, path: Path) -> dict[str, NamedTensor]:
    """Without a network: a safetensors file's own tensors, or else all the values as one."""
    if contents.saved:
        network, arrays = contents.saved.network, contents.saved.arrays
        rows = row_names(contents.saved)
        return {
            name: NamedTensor(name, arrays[name], parameter, row_names=rows.get(name, ()))
            for name, parameter in network.parameters.items()
        }
    if contents.kind == "safetensors":
        from netrunner.interop.pytorch.state_dict import read_tensors

        return {name: NamedTensor(name, values) for name, values in read_tensors(path).items()}
    assert contents.header
    count = (contents.size - contents.header.size) // FLOAT.itemsize
    return {
        ALL_VALUES: NamedTensor(
            ALL_VALUES, np.fromfile(path, FLOAT, count, offset=contents.header.size)
        )
    }


def gates_of(tensors: Mapping[str, NamedTensor]) -> Iterator[NamedTensor]:
    """All but `mass`, which is batch norm's bookkeeping."""
    for name, tensor in tensors.items():
        if not (tensor.parameter and name.endswith(".mass")):
            yield from tensor.by_gate()


def pick(tensors: Mapping[str, NamedTensor], name: str) -> NamedTensor:
    known = {**tensors, **{each.name: each for each in gates_of(tensors)}}
    if name not in known:
        fix = "pass the cfg with --config" if ALL_VALUES in known else suggest(name, known)
        raise NetrunnerError(f"there is no tensor '{name}'", fix)
    return known[name]
