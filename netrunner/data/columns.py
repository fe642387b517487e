"""One column's scaler or labels, fitted to the training rows, and its encoding."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from netrunner.data.outliers import outside, plausible_range
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.labels import Labels, label_key
from netrunner.data.reading.table_file import Kind
from netrunner.data.scaling import Scaler
from netrunner.support.errors import DataError
from netrunner.support.wording import counted, listed, shortened

MAX_CATEGORIES = 1000  # of an input, whose rarer labels are read as unknown
MAX_CLASSES = 10_000
UNSEEN = -1.0  # a label that training never met; NaN is a missing value
_BLOCK = 1 << 18  # rows worked on at once in float64
_FAR = 1e30
_MULTIPLES = ("k", "K", "M", "B", "bn", "%")


class Stored(BaseModel):
    """Part of a codec, and so of the weight format."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Column(Stored):
    """Labels if it lists any, and otherwise numbers."""

    name: str
    labels: tuple[str, ...] = Field((), max_length=MAX_CLASSES)
    counts: tuple[int, ...] = ()  # of each label in training
    log: bool = False
    offset: float = 0.0
    scale: float = Field(1.0, gt=0)
    mean: float = 0.0  # this and the deviation are in the user's units, whatever `log` is
    deviation: float = Field(1.0, gt=0)
    unit: str = ""  # written beside the numbers in training
    limits: tuple[float, float] | None = None  # a value beyond them counts as missing

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.counts) != len(self.labels) or min(self.counts, default=0) < 0:
            raise ValueError("each label has a count")
        return self

    @classmethod
    def fit(
        cls, frame: Frame, name: str, training: np.ndarray, log: bool, target: bool, outliers: bool
    ) -> Self:
        """`training` is true for the rows that may be looked at."""
        column = frame.columns[name]
        if not (training & ~frame.absent(name)).any():
            fix = "check the file" if target else "list the features without it"
            raise DataError(
                f"column '{shortened(name)}' has no value to train on", fix, frame.source
            )
        if isinstance(column, Labels):
            return cls(name=name, **_fit_labels(frame, name, training, target))
        limits = plausible_range(column[training]) if outliers else None
        _blank_outliers(frame, name, limits)
        mean, deviation = offset, scale = moments(column, training)
        if log:
            _require_positive(frame, name)
            offset, scale = moments(np.log(column), training)
        return cls(
            name=name,
            log=log,
            offset=offset,
            scale=scale,
            mean=mean,
            deviation=deviation,
            unit=frame.units.get(name, ""),
            limits=limits,
        )

    @property
    def kind(self) -> Kind:
        return "label" if self.labels else "number"

    @property
    def width(self) -> int:
        return len(self.labels) or 1

    @property
    def scaled_mean(self) -> float:
        return float(self.scaled(np.array(self.mean)))

    def encode(self, frame: Frame, out: np.ndarray) -> None:
        """Scaled numbers, or places among the labels. New labels go into the frame's notes."""
        if self.labels:
            return self._encode_labels(frame, out)
        self._require_unit(frame)
        _blank_outliers(frame, self.name, self.limits)
        if self.log:
            _require_positive(frame, self.name)
        values = frame.numbers(self.name)
        for rows in blocks(len(values)):
            scaled = self.scaled(values[rows].astype(np.float64))
            if (far := np.abs(scaled) > _FAR).any():
                cause = f"this value of '{shortened(self.name)}' is far beyond those of training"
                raise DataError(cause, "correct it", frame.where(rows.start + int(far.argmax())))
            out[rows] = scaled
        return None

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return ((np.log(values) if self.log else values) - self.offset) / self.scale

    def _require_unit(self, frame: Frame) -> None:
        unit = frame.units.get(self.name, "")
        if unit and unit.lower() != self.unit.lower() and (self.unit or unit.endswith(_MULTIPLES)):
            own = f"in '{self.unit}'" if self.unit else "plain numbers"
            cause = f"'{shortened(self.name)}' is in '{unit}' here, but was {own} in training"
            raise DataError(cause, "write it as in training", frame.source)

    def _encode_labels(self, frame: Frame, out: np.ndarray) -> None:
        column = frame.labels(self.name)
        known = {label_key(label): place for place, label in enumerate(self.labels)}
        # Spreadsheets and pandas drop the leading zeros of a code.
        known = {key.lstrip("0"): at for key, at in known.items() if key.isdecimal()} | known
        places = [known.get(label_key(name), UNSEEN) for name in column.names]
        for rows in blocks(len(out)):
            out[rows] = np.array([*places, np.nan], np.float32)[column.codes[rows]]
        if len(new := column.codes[out == UNSEEN]):
            names = listed(column.names[code] for code in np.unique(new))
            found = f"labels that the model doesn't know, in {counted(len(new), 'row')}"
            frame.notes.append(f"'{shortened(self.name)}': {found}: {names}")


def blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


def moments(values: np.ndarray, chosen: np.ndarray) -> tuple[float, float]:
    """Mean and deviation, without the missing values. A constant has a deviation of 1."""

    def present() -> Iterator[np.ndarray]:
        for rows in blocks(len(values)):
            yield values[rows][chosen[rows] & ~np.isnan(values[rows])].astype(np.float64)

    count, total = np.sum([(len(block), block.sum()) for block in present()], axis=0)
    mean = total / max(count, 1)
    deviation = np.sqrt(sum(np.square(block - mean).sum() for block in present()) / max(count, 1))
    return float(mean), float(deviation) if deviation > 1e-13 * abs(mean) else 1.0


def _fit_labels(frame: Frame, name: str, training: np.ndarray, target: bool) -> dict:
    column = frame.labels(name)
    counts = np.zeros(len(column.names) + 1, np.int64)
    np.add.at(counts, column.codes[training], 1)
    seen = np.flatnonzero(counts[:-1])
    if target and not 1 < len(seen) <= MAX_CLASSES:
        fix = "set task=regress if it holds amounts" if len(seen) > 1 else "add rows of another"
        raise DataError(
            f"'{shortened(name)}' has {counted(len(seen), 'label')} in the training rows, "
            f"and a target needs from 2 to {MAX_CLASSES:,}",
            fix,
            frame.source,
        )
    if not target:
        seen = np.sort(seen[np.argsort(-counts[seen], kind="stable")[:MAX_CATEGORIES]])
    return {
        "labels": [column.names[code] for code in seen.tolist()],
        "counts": counts[seen].tolist(),
    }


def _blank_outliers(frame: Frame, name: str, limits: tuple[float, float] | None) -> None:
    values = frame.numbers(name)
    if limits and len(rows := np.flatnonzero(outside(values, limits))):
        found = f"{counted(len(rows), 'outlier')} in '{shortened(name)}' read as missing"
        frame.notes.append(f"{frame.where(rows[0])}: {found}, starting with {values[rows[0]]:g}")
        values[rows] = np.nan


def _require_positive(frame: Frame, name: str) -> None:
    if (low := frame.numbers(name) <= 0).any():
        row = int(low.argmax())
        raise DataError(
            f"'{shortened(name)}' is {frame.numbers(name)[row]:g}, which has no logarithm",
            "correct it, or train without this column in log",
            frame.where(row),
        )


def encode(columns: Sequence[Column], frame: Frame, order: str = "C") -> np.ndarray:
    """[rows, columns] in float32. The frame gives each column up, to spare memory."""
    encoded = np.empty((frame.rows, len(columns)), np.float32, order)  # type: ignore[call-overload]
    for index, column in enumerate(columns):
        column.encode(frame, encoded[:, index])
        del frame.columns[column.name]
    return encoded


def fill_missing(
    encoded: np.ndarray, columns: Sequence[Column], notes: list[str], starts: np.ndarray | None
) -> None:
    """The last value in the same series, which begin at `starts`; or else the training mean.

    A missing label stays unknown. No rule looks at a later row.
    """
    counts = {}
    for values, column in zip(encoded.T, columns, strict=True):
        absent = np.flatnonzero(np.isnan(values))
        if not len(absent):
            continue
        counts[column.name] = len(absent)
        values[absent] = UNSEEN if column.labels else 0
        if starts is not None and not column.labels:
            opens_series = np.isin(absent, starts)
            opens_run = np.diff(absent, prepend=-2) > 1
            source = np.where(opens_series, absent, np.where(opens_run, absent - 1, 0))
            values[absent] = values[np.maximum.accumulate(source)]
    if counts:
        rule = "the training mean" if starts is None else "the last known value"
        shown = [f"{count:,} in '{shortened(name)}'" for name, count in list(counts.items())[:8]]
        more = f" and more in {counted(len(counts) - 8, 'column')}" * (len(counts) > 8)
        found = f"{', '.join(shown)}{more}"
        notes.append(f"missing inputs: {found}; numbers take {rule}, labels are unknown")


class OneHot:
    """Spreads each label of encoded rows over a 0-or-1 input for every label of its column."""

    def __init__(self, columns: Sequence[Column]) -> None:
        widths = [column.width for column in columns]
        self.width, self._needed = sum(widths), any(column.labels for column in columns)
        self.sources = np.repeat(np.arange(len(columns)), widths)
        self._is_label = np.repeat([bool(column.labels) for column in columns], widths)
        self._places = np.array([place for width in widths for place in range(width)], np.float32)

    def __call__(self, encoded: np.ndarray) -> np.ndarray:
        if not self._needed:
            return encoded
        spread = encoded.take(self.sources, axis=-1)
        np.copyto(spread, spread == self._places, where=self._is_label)
        return spread


def scaler_of(columns: Sequence[Column]) -> Scaler:
    spread = [(column, label) for column in columns for label in column.labels or [None]]
    return Scaler(
        tuple(each.name if label is None else f"{each.name}={label}" for each, label in spread),
        np.array([column.offset for column, _ in spread], np.float64),
        np.array([column.scale for column, _ in spread], np.float64),
        np.array([column.log for column, _ in spread], bool),
    )


def unscaled(columns: Sequence[Column], scaled: np.ndarray) -> np.ndarray:
    """[..., columns] back in the user's units."""
    scaler = scaler_of(columns)
    values = scaled * scaler.scale + scaler.offset
    with np.errstate(over="ignore"):
        return np.exp(values, out=values, where=scaler.log) if scaler.log.any() else values
