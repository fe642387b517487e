"""`--to safetensors`: a PyTorch state dict."""

import json
from collections import Counter
from pathlib import Path

from safetensors.numpy import save

from netrunner.interop.exportable import Exportable
from netrunner.interop.metadata import metadata
from netrunner.interop.pytorch.modules import Module, torch_modules
from netrunner.model.saved import SavedModel
from netrunner.support.files import replacing

_Stack = list[Module]  # the layers of one of PyTorch's modules


def write(saved: SavedModel, path: Path, raw: bool) -> list[Path]:
    saved = Exportable.of(saved, raw=True).saved  # the scalers are only described, in the metadata
    tensors, constructors = {}, {}
    for name, stack in _named(_stacks(saved)).items():
        constructors[name] = _constructor(stack)
        for depth, module in enumerate(stack):
            for leaf, link in module.links.items():
                if module.recurrent:
                    base, suffix, _ = leaf.partition("_reverse")
                    leaf = f"{base}_l{depth}{suffix}"
                tensors[f"{name}.{leaf}".lstrip(".")] = link.to_torch(
                    saved.arrays[link.parameter.name]
                )
    described = {"format": "pt", "modules": json.dumps(constructors)} | metadata(saved)
    with replacing(path) as file:
        file.write(save(tensors, described))
    return [path]


def _stacks(saved: SavedModel) -> list[_Stack]:
    """Like recurrent layers with nothing but dropout between them are one module."""
    stacks: list[_Stack] = []
    for module in torch_modules(saved.network):
        below = stacks[-1][-1] if stacks else None
        if below and module.recurrent and _form(module) == _form(below):
            between = saved.network.layers[below.index + 1 : module.index]
            readers = map(saved.network.topology.readers, range(below.index, module.index))
            chained = all(len(each) == 1 for each in readers)
            if chained and all(layer.section == "dropout" for layer in between):
                stacks[-1].append(module)
                continue
        stacks.append([module])
    return stacks


def _form(module: Module) -> tuple[object, ...]:
    return module.kind, module.arguments[-1], module.keywords


def _named(stacks: list[_Stack]) -> dict[str, _Stack]:
    """A lone recurrent module has no name, so that nn.LSTM or nn.GRU finds its keys as they are."""
    lone = sum(stack[0].recurrent for stack in stacks) == 1
    named, counts = {}, Counter[str]()
    for stack in stacks:
        kind = stack[0].kind.lower().removesuffix("1d")
        counts[kind] += 1
        number = str(counts[kind]) if counts[kind] > 1 else ""
        named["" if lone and stack[0].recurrent else kind + number] = stack
    return named


def _constructor(stack: _Stack) -> dict[str, object]:
    first = stack[0]
    keywords = first.keywords | ({"num_layers": len(stack)} if first.recurrent else {})
    layers = [module.index for module in stack]
    return {"class": first.kind, "args": first.arguments, "kwargs": keywords, "layers": layers}
