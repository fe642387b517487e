"""What the data gives a network and asks of it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class LabelColumn(NamedTuple):
    """A column of the input or static input that holds ids, which the network embeds."""

    feed: Literal["input", "static"]
    position: int
    labels: int
    width: int  # of each label's row, unless an [embedding] comes first and sets it


@dataclass(frozen=True)
class DataShape:
    inputs: int | None = None  # features a step, or the size of the vocabulary
    outputs: int | None = None  # the numbers or the class probabilities that a row predicts
    symbols: bool = False  # inputs are ids, not rows of numbers
    static: int | None = None  # features that a sequence has once
    steps: int | None = None  # in a window, where that is not `time_steps`
    label_columns: tuple[LabelColumn, ...] = ()
    class_counts: tuple[tuple[int, ...], ...] = ()  # training examples, for each class target
