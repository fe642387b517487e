"""Reads and checks the arrays of a .npz file."""

import zlib
from dataclasses import dataclass, field
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile

import numpy as np

from netrunner.data.columns.column import MAX_CLASSES
from netrunner.data.text.vocabulary import MAX_VOCABULARY
from netrunner.support.errors import DataError
from netrunner.support.wording import listed

_KEYS = ["x", "y", "lengths"]
# From NumPy's reader of headers, and from zipfile, whose RuntimeError is for unknown features.
_DAMAGE = (
    ValueError,
    SyntaxError,
    TokenError,
    EOFError,
    OSError,
    RuntimeError,
    BadZipFile,
    zlib.error,
)


def load_arrays(path: Path, group: str | None = None) -> dict[str, np.ndarray]:
    fix = "save it with numpy.savez(path, x=inputs, y=targets)"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            names = {name.lower(): name for name in archive.files}
            if not {"x", "y"} <= set(names):
                raise DataError(f"it holds {listed(archive.files)}, not x and y", fix, path)
            arrays = {key: archive[names[key]] for key in _KEYS if key in names}
            if group and group.lower() in names:
                arrays["group"] = archive[names[group.lower()]].ravel()
    except _DAMAGE as error:
        raise DataError(f"can't read it as a .npz file: {error}", fix, path) from None
    for name, values in arrays.items():
        kinds = "biufUS" if name == "group" else "biuf"
        if not isinstance(values, np.ndarray) or values.dtype.kind not in kinds or not values.size:
            raise DataError(f"'{name}' must hold real numbers", fix, path)
        if not values.ndim or len(values) != len(arrays["x"]):
            cause = f"x has shape {arrays['x'].shape} and {name} has {values.shape}"
            raise DataError(cause, "give each the same length along its first axis", path)
    return arrays


@dataclass
class Arrays:
    """Checked, with sequences laid end to end, padding included."""

    path: Path
    inputs: np.ndarray  # [sequences * steps, features], or ids
    targets: np.ndarray  # [sequences or rows of inputs, targets], NaN where missing
    lengths: np.ndarray
    steps: int
    per_step: bool
    groups: np.ndarray | None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, path: Path, arrays: dict[str, np.ndarray], symbols: bool, classes: bool, pooled: bool
    ) -> "Arrays":
        x, y = arrays.pop("x"), arrays.pop("y")
        if x.ndim not in ((1, 2) if symbols else (1, 2, 3)):
            fix = "reshape it to (examples, features) or (sequences, steps, features); "
            fix += "or with symbols=ids, to (sequences, steps)"
            raise DataError(f"x has shape {x.shape}", fix, path)
        count, has_steps = len(x), x.ndim == 3 - symbols
        steps = x.shape[1] if has_steps else 1
        lengths = arrays.get("lengths", np.full(count, steps))
        if (
            lengths.ndim != 1
            or not 1 <= lengths.min() <= lengths.max() <= steps
            or (lengths % 1).any()
        ):
            cause = f"lengths must be a whole number from 1 to {steps} for each sequence"
            raise DataError(cause, "correct them, or leave them out", path)
        per_step = has_steps and not pooled
        if y.ndim > 2 + per_step or (per_step and y.shape[1:2] != (steps,)):
            fix = f"reshape it to ({count}, {f'{steps}, ' * per_step}targets)"
            if has_steps:
                fix += "; or for a target at each step, remove [pool] and last=1" * pooled
                fix += "; or for one target for each sequence, add [pool]" * per_step
            cause = f"y has shape {y.shape}, but the network gives a row for each "
            raise DataError(cause + (f"of {steps} steps" if per_step else "example"), fix, path)
        with np.errstate(over="ignore"):
            inputs: np.ndarray = x.reshape(count * steps, -1).astype(np.float32, copy=False)
            targets = y.reshape(count * steps if per_step else count, -1).astype(np.float32)
        padding = (np.arange(steps) >= lengths[:, None]).ravel()
        inputs[padding] = 0
        if per_step:
            targets[padding] = np.nan
        _refuse(path, "x", ~np.isfinite(inputs), count, "is not finite", "fill in missing inputs")
        _refuse(
            path, "y", np.isinf(targets), count, "is infinite", "mark a missing target with NaN"
        )
        if symbols:
            wrong = (inputs % 1 != 0) | (inputs < 0) | (inputs >= MAX_VOCABULARY)
            _refuse(path, "x", wrong, count, "is not an id", "give whole numbers from 0")
            inputs = inputs.ravel().astype(np.int32)
        if classes:
            targets = _class_ids(path, targets, count)
        return cls(
            path, inputs, targets, lengths.astype(np.int64), steps, per_step, arrays.get("group")
        )


def is_one_hot(targets: np.ndarray) -> bool:
    known = targets[~np.isnan(targets).any(1)]
    return known.shape[1] > 1 and bool(np.isin(known, (0, 1)).all() and (known.sum(1) == 1).all())


def _class_ids(path: Path, targets: np.ndarray, count: int) -> np.ndarray:
    if is_one_hot(targets):
        return (targets @ np.arange(targets.shape[1], dtype=np.float32))[:, None]
    wrong = (targets % 1 > 0) | (targets >= MAX_CLASSES)
    fix = f"number the classes from 0 to at most {MAX_CLASSES - 1}, or set task=regress"
    _refuse(path, "y", wrong, count, "is not a class", fix)
    return np.where(targets < 0, np.float32(np.nan), targets)


def _refuse(path: Path, name: str, wrong: np.ndarray, count: int, fault: str, fix: str) -> None:
    if wrong.any():
        example = int(wrong.reshape(count, -1).any(1).argmax())
        raise DataError(f"a value in {name}[{example}] {fault}", fix, path)
