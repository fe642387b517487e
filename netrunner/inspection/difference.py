"""What moved between two weight files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from netrunner.data import codec_to_dict
from netrunner.inspection.report import Report, WeightFile
from netrunner.inspection.tensors import NamedTensor, gates_of


def changes(first: WeightFile, second: WeightFile) -> dict[str, NamedTensor]:
    """Second minus first, for the tensors that both have in one shape."""
    moved = {}
    for name, old in first.tensors.items():
        new = second.tensors.get(name)
        if new and (new.values.shape, _gates(new)) == (old.values.shape, _gates(old)):
            with np.errstate(all="ignore"):
                change = np.asarray(new.values - old.values)
            change[new.values.view(np.uint32) == old.values.view(np.uint32)] = 0  # NaN included
            moved[name] = replace(old, values=change)
    return moved


def report_difference(first: WeightFile, second: WeightFile) -> Report:
    moved, originals = changes(first, second), {t.name: t for t in gates_of(first.tensors)}
    tensors = []
    for change in gates_of(moved):
        measured, size = change.statistics, originals[change.name].statistics.root_mean_square
        tensors.append(
            change.summary()
            | {
                "changed": bool(measured.min or measured.max or measured.not_finite),
                "rms": measured.root_mean_square,
                "largest": max(abs(measured.min), abs(measured.max)),
                "relative": measured.root_mean_square / size if size else None,
            }
        )
    old, new = dict(_facts(first)), dict(_facts(second))
    facts = {key: [old.get(key), new.get(key)] for key in old | new if old.get(key) != new.get(key)}
    unmatched = {
        name: [_shape(each.tensors.get(name)) for each in (first, second)]
        for name in first.tensors | second.tensors
        if name not in moved
    }
    return {
        "files": [str(first.path), str(second.path)],
        "identical": not (unmatched or any(each["changed"] for each in tensors)),
        "facts": facts,
        "unmatched": unmatched,
        "tensors": tensors,
    }


def _facts(opened: WeightFile) -> Iterator[tuple[str, Any]]:
    contents = opened.contents
    yield "format", contents.kind
    if contents.header:
        yield "seen", contents.header.seen
    if saved := contents.saved:
        yield "step", saved.step
        yield from saved.scores.items()
        config = saved.network.config
        yield from _within("net", config.net.model_dump(mode="json"))
        for index, layer in enumerate(config.layers):
            yield f"layer {index}", layer.section
            yield from _within(index, layer.model_dump(mode="json", exclude_defaults=True))
        if saved.codec:
            yield from _within("data", codec_to_dict(saved.codec))


def _within(section: object, keys: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((f"{section}.{key}", value) for key, value in keys.items())


def _gates(tensor: NamedTensor) -> tuple[str, ...]:
    return tensor.parameter.gates if tensor.parameter else ()


def _shape(tensor: NamedTensor | None) -> list[int] | None:
    return list(tensor.values.shape) if tensor else None
