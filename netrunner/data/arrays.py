"""`type=arrays`: `x`, `y` and optional `lengths` in a .npz file, used as they are."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.base import Share, data_files
from netrunner.data.column_codec import first_row, say
from netrunner.data.columns import MAX_CLASSES, UNSEEN, Column, moments
from netrunner.data.example_data import (
    ExampleData,
    TargetCodec,
    held_fraction,
    options_of,
    pools,
    wants_classes,
)
from netrunner.data.examples import Examples, SequenceExamples, Subset
from netrunner.data.sampling import held_back
from netrunner.data.scaling import Scaling
from netrunner.data.scores import score
from netrunner.data.vocabulary import MAX_VOCABULARY
from netrunner.engine.arena import Arena
from netrunner.layers.parts.scope import DataShape
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.wording import counted, listed

_KEYS = ["x", "y", "lengths"]


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    fix = "save it with numpy.savez(path, x=inputs, y=targets)"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            names = {name.lower(): name for name in archive.files}
            if not {"x", "y"} <= set(names):
                raise DataError(f"it holds {listed(archive.files)}, not x and y", fix, path)
            arrays = {key: archive[names[key]] for key in _KEYS if key in names}
    except (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"can't read it as a .npz file: {error}", fix, path) from None
    for name, values in arrays.items():
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf" or not values.size:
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

    @classmethod
    def read(cls, path: Path, symbols: bool, classes: bool, pooled: bool) -> "Arrays":
        arrays = load_arrays(path)
        x, y = arrays.pop("x"), arrays.pop("y")
        if x.ndim not in ((1, 2) if symbols else (1, 2, 3)):
            fix = "give (examples, features) or (sequences, steps, features), or for ids two axes"
            raise DataError(f"x has shape {x.shape}", fix, path)
        count, has_steps = len(x), x.ndim == 3 - symbols
        steps = x.shape[1] if has_steps else 1
        lengths = arrays.get("lengths", np.full(count, steps))
        if (
            lengths.ndim != 1
            or (lengths % 1).any()
            or not 1 <= lengths.min() <= lengths.max() <= steps
        ):
            cause = f"lengths must be a whole number from 1 to {steps} for each sequence"
            raise DataError(cause, "correct them, or leave them out", path)
        per_step = has_steps and not pooled
        if y.ndim > 2 + per_step or (per_step and y.shape[1:2] != (steps,)):
            fix = (
                "remove [pool] and last=1" if pooled else "add [pool] or last=1 for one a sequence"
            )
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
        return cls(path, inputs, targets, lengths.astype(np.int64), steps, per_step)

    def split(self, config: Config, classes: bool) -> tuple[np.ndarray, np.ndarray]:
        """The training sequences, and the validation ones. Both have a target."""
        own = self.targets.reshape(len(self.lengths), -1)
        usable = np.flatnonzero(~np.isnan(own).all(1))
        strata = np.fmax(own[usable, 0], -1) if classes and not self.per_step else None
        held = held_back(len(usable), held_fraction(config), config.net.seed, strata)
        return usable[~held], usable[held]


class ArrayCodec(TargetCodec):
    kind = "arrays"

    inputs: int = Field(ge=1)
    symbols: bool = False
    steps: int = Field(1, ge=1)  # in training, which matters only to [linear_path]

    @property
    def shape(self) -> DataShape:
        return DataShape(self.inputs, self.outputs, self.symbols, steps=self.steps)

    def describe(self) -> dict[str, str]:
        expects = f"ids below {self.inputs:,}" if self.symbols else counted(self.inputs, "number")
        predicts = counted(self.outputs, "class probability" if self.classes else "number")
        return {
            "expects": f"arrays with {expects} a step",
            "predicts": predicts.replace("ys", "ies"),
        }

    def scalings(self) -> list[Scaling]:
        return [
            Scaling(None, None, None, tuple(each.labels for each in self.targets if self.classes))
        ]

    def open(self, config: Config, share: Share) -> ExampleData:
        arrays = Arrays.read(data_files(config)[0], self.symbols, self.classes, pools(config))
        return self.training_data(config, share, arrays, *arrays.split(config, self.classes))

    def training_data(
        self, config: Config, share: Share, arrays: Arrays, training: np.ndarray, held: np.ndarray
    ) -> ExampleData:
        notes: list[str] = []
        sequences = self._sequences(arrays, notes)
        valid: Examples = Subset(sequences, held)
        if options_of(config).valid:
            other = Arrays.read(data_files(config)[1], self.symbols, self.classes, pools(config))
            valid = self._sequences(other, notes)
        return ExampleData(
            config, share, self, (Subset(sequences, training), valid), notes, "example"
        )

    def evaluate(
        self, weights: Arena, path: Path, start: str | None = None, window: int | None = None
    ) -> dict[str, Any]:
        notes: list[str] = []
        arrays = Arrays.read(path, self.symbols, self.classes, weights.network.per_sequence)
        sequences = self._sequences(arrays, notes)
        say(notes)
        scored = np.arange(first_row(start, sequences.count, str(path)), sequences.count)
        return score(weights, Subset(sequences, scored), self.targets, path)

    def _sequences(self, arrays: Arrays, notes: list[str]) -> SequenceExamples:
        inputs, targets, path = arrays.inputs, arrays.targets, arrays.path
        fits = inputs.max() < self.inputs if self.symbols else inputs.shape[1] == self.inputs
        if not fits or targets.shape[1] != len(self.targets):
            cause = f"the model expects {self.describe()['expects']}"
            raise DataError(
                f"{cause}, and {counted(len(self.targets), 'target')}", "check x and y", path
            )
        rows = int(arrays.lengths.sum()) if arrays.per_step else len(targets)
        if missing := rows * targets.shape[1] - int(np.sum(~np.isnan(targets))):
            found = counted(missing, "missing target value")
            notes.append(f"{path}: {found}, left out of the loss and the score")
        if self.classes and (new := targets >= [column.width for column in self.targets]).any():
            names = listed(f"{each:.0f}" for each in np.unique(targets[new]))
            notes.append(f"{path}: classes that the model doesn't know: {names}")
            targets[new] = UNSEEN
        starts = np.arange(len(arrays.lengths)) * arrays.steps
        return SequenceExamples(
            inputs, starts, arrays.lengths, targets, self.classes, arrays.per_step
        )


CODEC = ArrayCodec


def open_data(config: Config, share: Share) -> ExampleData:
    options, classes = options_of(config), wants_classes(config)
    if options.symbols not in (None, "ids"):
        where = config.where("data", "symbols")
        raise ConfigError("arrays can hold only ids as symbols", "set symbols=ids", where)
    symbols = bool(options.symbols) or config.layers[0].section == "embedding"
    arrays = Arrays.read(data_files(config)[0], symbols, classes, pools(config))
    training, held = arrays.split(config, classes)
    chosen = np.isin(np.arange(len(arrays.lengths)), training)
    chosen = np.repeat(chosen, arrays.steps if arrays.per_step else 1)
    several = arrays.targets.shape[1] > 1
    targets = [
        _target(f"y{index}" if several else "y", values, chosen, classes)
        for index, values in enumerate(arrays.targets.T)
    ]
    width = config.net.inputs or int(arrays.inputs.max()) + 1 if symbols else arrays.inputs.shape[1]
    codec = ArrayCodec(targets=tuple(targets), inputs=width, symbols=symbols, steps=arrays.steps)
    return codec.training_data(config, share, arrays, training, held)


def _target(name: str, values: np.ndarray, training: np.ndarray, classes: bool) -> Column:
    if not classes:
        mean, deviation = moments(values, training)
        return Column(name=name, mean=mean, deviation=deviation)
    width = int(np.fmax.reduce(values, initial=1)) + 1
    counts = np.bincount(values[training & (values >= 0)].astype(np.intp), minlength=width)
    return Column(name=name, labels=tuple(map(str, range(width))), counts=tuple(counts.tolist()))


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
