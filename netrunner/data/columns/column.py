"""One column's scaler or labels, fitted to the training rows."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from netrunner.data.columns.outliers import far_rows, plausible_range
from netrunner.support.errors import DataError
from netrunner.support.stored import Stored
from netrunner.support.wording import counted, shortened
from netrunner.tables.cells import tidy
from netrunner.tables.frame import Frame
from netrunner.tables.labels import MISSING_LABELS, Labels, label_key

MAX_CATEGORIES = 1000  # of an input that is one-hot; one with more is embedded
EMBEDDING_WIDTH = 16
MAX_LABELS = 1 << 20
MAX_CLASSES = 10_000
UNSEEN = -1.0  # a label that training never met; NaN is a missing value

LabelType = Literal["text", "int", "float", "bool"]

_BLOCK = 1 << 16  # rows that stay in cache


class Column(Stored):
    name: str
    kind: Literal["number", "label"] = "number"
    labels: tuple[str, ...] = Field((), max_length=MAX_LABELS)
    counts: tuple[int, ...] = ()  # of each label in training
    label_type: LabelType = "text"  # in the frame that it was trained on
    embedding: int = Field(0, ge=0, le=1024)  # if set, a label is an id for a row this wide
    log: bool = False
    log_floor: float | None = Field(None, gt=0)  # without one, values must be above 0
    asinh: bool = False
    offset: float = 0.0
    scale: float = Field(1.0, gt=0)
    mean: float = 0.0  # this and the deviation are in the user's units, whatever the transform
    deviation: float = Field(1.0, gt=0)
    unit: str = ""  # written beside the numbers in training
    limits: tuple[float, float] | None = None  # a glitch beyond them counts as missing
    training_range: tuple[float, float] | None = None  # the lowest and highest value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.counts) != len(self.labels) or min(self.counts, default=0) < 0:
            raise ValueError("each label has a count")
        if (self.labels or self.embedding) and self.kind != "label":
            raise ValueError("only a column of labels lists any")
        if self.label_type in ("int", "float"):
            list(map(int if self.label_type == "int" else float, self.labels))
        return self

    @property
    def width(self) -> int:
        """The network's inputs or outputs that stand for it."""
        return 1 if self.embedding else len(self.labels) or 1

    @cached_property
    def typed_labels(self) -> np.ndarray:
        readers = {"int": int, "float": float, "bool": lambda label: label == "True"}
        if self.label_type == "text":
            return np.array(self.labels, object)
        return np.array(list(map(readers[self.label_type], self.labels)))  # type: ignore[call-overload]

    def place_of(self, spelling: str, missing_marks: frozenset[str]) -> float:
        """Among the labels; NaN if it means no value, and UNSEEN if it is new."""
        exact, by_key = self._places
        if (place := exact.get(spelling)) is None and (place := exact.get(tidy(spelling))) is None:
            if (mark := tidy(spelling).lower()) in MISSING_LABELS or mark in missing_marks:
                return np.nan
            return by_key.get(_match_key(spelling), UNSEEN)
        return place

    @cached_property
    def _places(self) -> tuple[dict[str, float], dict[str, float]]:
        by_key: dict[str, float] = {}
        for place, key in enumerate(map(_match_key, self.labels)):
            by_key[key] = UNSEEN if key in by_key else place  # only its own spelling will do
        return {label: place for place, label in enumerate(self.labels)}, by_key

    def matched(self, labels: Labels, missing_marks: frozenset[str], real: Iterable[str]) -> Labels:
        """With each spelling as this column has it. The `real` ones only look like no value."""
        kept = {tidy(name).lower() for name in real}  # an unfitted column doesn't know them yet
        places = (
            UNSEEN
            if not self.labels and tidy(name).lower() in kept
            else self.place_of(name, missing_marks)
            for name in labels.names
        )
        names = zip(places, labels.names, strict=True)
        return labels.renamed(
            [
                self.labels[int(at)] if at >= 0 else tidy(name) if at < 0 else None
                for at, name in names
            ]
        )

    def fit_labels(
        self, frame: Frame, training: np.ndarray, most: int, least_rows: int = 1
    ) -> Self:
        """An input keeps its `most` commonest labels."""
        column = frame.labels(self.name)
        counts = column[training].counts()
        seen = np.argsort(-counts, kind="stable")[:most]
        seen = np.sort(seen[counts[seen] >= min(least_rows, counts.max())])
        labels = [column.names[code] for code in seen.tolist()]
        return self.updated(labels=labels, counts=counts[seen].tolist())

    def fit_classes(self, frame: Frame, training: np.ndarray) -> Self:
        classes = int(np.count_nonzero(frame.labels(self.name)[training].counts()))
        if not 1 < classes <= MAX_CLASSES:
            raise DataError(
                f"'{shortened(self.name)}' has {counted(classes, 'label')} in the training rows, "
                f"and a target needs from 2 to {MAX_CLASSES:,}",
                "set task=regress if it holds numbers"
                if classes > 1
                else "add rows of another class",
                frame.source,
            )
        return self.fit_labels(frame, training, MAX_CLASSES)

    def fit_numbers(self, frame: Frame, training: np.ndarray) -> Self:
        outliers = self.limits is not None  # it is listed in `outliers`
        values, limits, log_floor = frame.numbers(self.name), None, None
        bulk = training
        if outliers or self.asinh:  # far values must not decide the scale of the others
            limits, bulk = plausible_range(values[training]), training.copy()
            bulk[far_rows(values, limits)] = False
        counted_rows = bulk if outliers else training
        mean, deviation = moments(values, counted_rows)
        offset, scale = moments(values, bulk) if self.asinh else (mean, deviation)
        if self.log:
            require_positive(frame, self.name, counted_rows)
            log_floor = float(np.fmin.reduce(values[counted_rows])) / 2
            offset, scale = moments(np.log(np.maximum(values, log_floor)), bulk)
        scaler = {"offset": offset, "scale": scale, "mean": mean, "deviation": deviation}
        ends = [
            float(each.reduce(values, where=counted_rows, initial=np.nan))
            for each in (np.fmin, np.fmax)
        ]
        limits = limits if outliers else None
        return self.updated(limits=limits, log_floor=log_floor, training_range=ends, **scaler)


def _match_key(label: str) -> str:
    """Spreadsheets and pandas drop the leading zeros of a code, and turn True into 1."""
    key = label_key(label)
    key = {"true": "1", "false": "0"}.get(key, key)
    return key.lstrip("0") if key.isdecimal() else key


def blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


def moments(values: np.ndarray, chosen: np.ndarray) -> tuple[float, float]:
    """Mean and deviation, without the missing values. A constant has a deviation of 1."""
    count, mean, squares = 0, 0.0, 0.0
    for rows in blocks(len(values)):
        block = values[rows][chosen[rows] & ~np.isnan(values[rows])].astype(np.float64, copy=False)
        if len(block):  # Chan's way to join the moments of two parts
            centre, total = float(block.mean()), count + len(block)
            block -= centre
            squares += (
                np.einsum("i,i", block, block) + (centre - mean) ** 2 * count * len(block) / total
            )
            count, mean = total, mean + (centre - mean) * len(block) / total
    deviation = float(np.sqrt(squares / max(count, 1)))
    return mean, deviation if deviation > 1e-13 * abs(mean) else 1.0


def require_positive(frame: Frame, name: str, rows: np.ndarray | bool = True) -> None:
    if (low := (frame.numbers(name) <= 0) & rows).any():
        row = int(low.argmax())
        raise DataError(
            f"'{shortened(name)}' is {frame.numbers(name)[row]:g}, which has no logarithm",
            "correct it, or train again without this column in log= of [data]",
            frame.where(row),
        )
