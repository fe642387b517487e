"""A PyTorch state dict, saved as safetensors, as the weights of a config's network.

The file keeps neither the order of its modules nor their classes, so layers find their tensors by
shape. Where that leaves a choice, numbers in the names settle it, or else the file is refused.
"""

import re
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netrunner.config import Config
from netrunner.interop.pytorch.modules import Module, torch_modules
from netrunner.layers.base import Sized
from netrunner.layers.parts.data_shape import DataShape
from netrunner.model.fine_tuning import completed, is_loaded
from netrunner.model.saved import SavedModel
from netrunner.network.wiring import Network
from netrunner.support.errors import NetrunnerError, WeightsError

_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_RECURRENT_TENSOR = re.compile(r"((?:weight|bias)_[a-z]{2})_l(\d{1,6})(_reverse)?")
_MOST_LISTED = 6


class _Place(NamedTuple):
    """A module's name, and one layer of it if it is a stack."""

    module: str
    depth: int | None

    def __str__(self) -> str:
        return f"'{self.module}'" + ("" if self.depth is None else f" l{self.depth}")


_Groups = dict[_Place, dict[str, np.ndarray]]


class _MismatchError(WeightsError):
    matched = 0  # the layers that did find their tensors


def is_safetensors(start: bytes) -> bool:
    """From a file's first nine bytes or more: a header's length, and then JSON."""
    return start[4:9] == b"\0\0\0\0{" and any(start[:4])


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    """The file's floating-point tensors, as float32."""
    from safetensors import SafetensorError, deserialize

    try:
        entries = deserialize(path.read_bytes())
    except SafetensorError as error:
        fix = "copy it again, or save it again with safetensors.torch.save_file"
        raise WeightsError(f"this safetensors file is damaged: {error}", fix, path) from None
    tensors = {}
    for name, entry in sorted(entries, key=lambda entry: _natural(entry[0])):
        if name.endswith("num_batches_tracked"):
            continue
        if entry["dtype"] not in _DTYPES:
            cause = f"'{name}' holds {entry['dtype']} values, which are not weights"
            raise WeightsError(cause, "save only the parameters, as floats", path)
        values = np.frombuffer(entry["data"], _DTYPES[entry["dtype"]]).reshape(entry["shape"])
        if entry["dtype"] == "BF16":
            values = (values.astype(np.uint32) << 16).view(np.float32)
        with np.errstate(over="ignore"):
            tensors[name] = values.astype(np.float32, copy=False)
    return tensors


def read_pytorch(path: Path, config: Config, given: DataShape | None = None) -> SavedModel:
    """Sizes that neither the config nor the data has `given` are those of the tensors."""
    groups: _Groups = defaultdict(dict)
    for name, values in read_tensors(path).items():
        module, _, leaf = name.rpartition(".")
        if match := _RECURRENT_TENSOR.fullmatch(leaf):
            groups[_Place(module, int(match[2]))][match[1] + (match[3] or "")] = values
        else:
            groups[_Place(module, None)][leaf] = values
    failures: list[NetrunnerError] = []
    for shape in [given] if given else _possible_shapes(config, groups):
        try:
            network = Network(config, shape)
            return SavedModel(network, _assign(network, dict(groups), path))
        except NetrunnerError as error:
            failures.append(error)
    raise max(failures, key=lambda error: getattr(error, "matched", -1))


def _possible_shapes(config: Config, groups: _Groups) -> list[DataShape]:
    matrices = [each for group in groups.values() for each in group.values() if each.ndim >= 2]
    sizes = sorted({size for matrix in matrices for size in matrix.shape if size}) or [1]
    automatic = any(isinstance(each, Sized) and each.output == "auto" for each in config.layers)
    inputs = [config.net.inputs] if config.net.inputs else sizes
    return [DataShape(*pair) for pair in product(inputs, sizes if automatic else [None])]


def _assign(network: Network, unused: _Groups, path: Path) -> dict[str, np.ndarray]:
    # What a file may leave out: biases, and the mass of batch norm's settled statistics.
    arrays = {
        name: np.full(parameter.shape, parameter.kind == "statistic", np.float32)
        for name, parameter in network.parameters.items()
        if parameter.kind != "matrix"
    }
    place, replaced = None, 0
    for count, module in enumerate(torch_modules(network)):
        try:
            place = _find(module, unused, place, path)
        except _MismatchError as error:
            if network.layers[module.index].dontload:  # such as a new head, of another size
                replaced += 1
                continue
            error.matched = count
            raise
        for name, values in unused.pop(place).items():
            link = module.links[name]
            tied = link.parameter.layer != module.index
            if tied and not np.array_equal(values, arrays.get(link.parameter.name, values)):
                cause = f"layer {module.index} is tied, but {place} has weights of its own"
                raise WeightsError(cause, "remove `tied` from the config", path)
            arrays[link.parameter.name] = link.from_torch(values)
    if len(unused) > replaced:
        cause = f"the config has no layer for {_listing(unused)}"
        leftover = _MismatchError(cause, "add the layers, or leave them out of the file", path)
        leftover.matched = len(network.layers)
        raise leftover
    loaded = [each.name for each in network.parameters.values() if is_loaded(network, each)]
    return completed(network, {name: arrays[name] for name in loaded})


def _find(module: Module, unused: _Groups, previous: _Place | None, path: Path) -> _Place:
    wanted = {name: link.shape for name, link in module.links.items()}
    needed = {name for name in wanted if not name.startswith("bias")}

    def fits(group: dict[str, np.ndarray]) -> bool:
        return needed <= set(group) and all(wanted.get(n) == v.shape for n, v in group.items())

    places = [place for place in unused if not place.depth]
    if previous is not None and previous.depth is not None:
        above = previous._replace(depth=previous.depth + 1)
        places = [above] if above in unused else places
    places = sorted((p for p in places if fits(unused[p])), key=lambda p: _natural(p.module))
    layer = f"layer {module.index}, an nn.{module.kind}{module.arguments}"
    if not places:
        shapes = ", ".join(f"{name} {list(wanted[name])}" for name in sorted(needed))
        raise _MismatchError(
            f"nothing fits {layer} with {shapes}; the file has {_listing(unused) or 'no more'}",
            "give the config the same layers and sizes as the PyTorch model",
            path,
        )
    if len({re.sub(r"\d+", "", place.module) for place in places}) > 1:
        raise _MismatchError(
            f"{' and '.join(map(str, places[:2]))} both fit {layer}",
            "give them one name, numbered in the order that they run, such as fc1 and fc2",
            path,
        )
    return places[0]


def _natural(name: str) -> list[str]:
    """Sorts fc2 before fc10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _listing(groups: _Groups) -> str:
    parts = []
    for place, group in list(groups.items())[:_MOST_LISTED]:
        shown = [name for name in group if not name.startswith("bias")] or list(group)
        shapes = ", ".join(f"{name} {list(group[name].shape)}" for name in shown)
        parts.append(f"{place} ({shapes})")
    return ", ".join(parts) + (", ..." if len(groups) > _MOST_LISTED else "")
