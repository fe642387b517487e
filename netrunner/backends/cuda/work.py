"""What a device is given to run."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Work(NamedTuple):
    """A task, ready for capture. Work on one lane runs in order."""

    launch: Callable[[], None]
    lane: int
    after: Sequence[int]
    urgent: bool
