"""Signs, in the weights alone, that training went wrong."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from netrunner.inspection.tensors import NamedTensor
from netrunner.network.members import without_member
from netrunner.weights import SavedModel

_HUGE_WEIGHT = 1000
_EXPLODING_RATIO, _EXPLODING_LENGTH = 20, 10  # of a row: over the median's, and at the least
_DEAD_RATIO = 1e-3
_FEW_INPUTS = 8  # shorter rows can be tiny by chance
_DEAD_BIAS = -10  # in lengths of the unit's row
_MOST_NAMED = 5

Finding = tuple[str, str]  # its kind, and what to tell the user


def find_trouble(tensors: Sequence[NamedTensor], saved: SavedModel | None) -> list[dict[str, str]]:
    return [
        {"tensor": tensor.name, "kind": kind, "message": message}
        for tensor in tensors
        for kind, message in _findings(tensor, saved)
    ]


def _findings(tensor: NamedTensor, saved: SavedModel | None) -> Iterator[Finding]:
    if bad := tensor.statistics.not_finite:
        share = f"{bad:,} of {tensor.values.size:,} values"
        yield "not_finite", f"NaN or infinity in {share}: training diverged, or the file is damaged"
    elif tensor.parameter and saved:
        if tensor.parameter.kind == "matrix":
            yield from _exploding(tensor)
            yield from _dead(tensor, saved)
        elif tensor.parameter.name.endswith(".variance"):
            yield from _batch_norm(tensor, tensor.parameter.name, saved.arrays)


def _exploding(tensor: NamedTensor) -> Iterator[Finding]:
    measured = tensor.statistics
    lengths, largest = measured.row_lengths, max(measured.max, -measured.min)
    typical = _median(lengths)
    long = lengths > max(_EXPLODING_RATIO * typical, _EXPLODING_LENGTH)
    advice = "lower learning_rate or set max_grad_norm"
    if long.any() and typical > 0:
        rows = _some(long, "symbols" if tensor.table else "units")
        size = f"up to {float(lengths.max()) / typical:.3g} times the usual"
        yield "exploding", f"exploding rows for {rows}, {size}: {advice}"
    elif largest > _HUGE_WEIGHT:
        yield "exploding", f"exploding weights, as large as {largest:.3g}: {advice}"


def _dead(tensor: NamedTensor, saved: SavedModel) -> Iterator[Finding]:
    parameter, lengths = tensor.parameter, tensor.statistics.row_lengths
    assert parameter
    if tensor.table or not parameter.init_range:  # unused symbols, and matrices that start at zero
        return
    ratio = _DEAD_RATIO if len(tensor.values) >= _FEW_INPUTS else 0
    if (zeroed := lengths <= ratio * _median(lengths)).any():
        yield "dead", f"{_some(zeroed, 'units')} are dead: their weights here are all but zero"
    options = dict(saved.network.layers[parameter.layer])
    plain_relu = options.get("activation") == "relu" and not options["batch_normalize"]
    if plain_relu and without_member(parameter.name) == f"{parameter.layer}.weights":
        bias = saved.arrays[parameter.name.removesuffix("weights") + "bias"]
        never_on = ~zeroed & (bias < _DEAD_BIAS * lengths)
        if never_on.any():
            yield "dead", f"{_some(never_on, 'units')} are dead: their bias keeps the relu at zero"


def _batch_norm(
    tensor: NamedTensor, name: str, arrays: Mapping[str, np.ndarray]
) -> Iterator[Finding]:
    block, measured = name.removesuffix("variance"), tensor.statistics
    fresh = measured.min == measured.max in (0, 1) and not arrays[block + "mean"].any()
    if fresh or not arrays[block + "mass"].any():
        cause = "batch-norm statistics were never updated, so predictions will be off"
        yield "statistics", f"{cause}: train with a batch of two or more"
    elif measured.min < 0:
        yield "statistics", "a batch-norm variance is negative: the cfg or dialect may be wrong"


def _median(lengths: np.ndarray) -> float:
    """The lower one, so that of two rows one can stand out."""
    return float(np.sort(lengths)[(len(lengths) - 1) // 2])


def _some(chosen: np.ndarray, noun: str) -> str:
    numbers = np.flatnonzero(chosen)
    named = ", ".join(map(str, numbers[:_MOST_NAMED])) + ", ..." * (len(numbers) > _MOST_NAMED)
    return f"{len(numbers):,} of {len(chosen):,} {noun} ({named})"
