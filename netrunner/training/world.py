"""The processes that train one model together. Without MPI there is just this one."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Self, TypeVar

from netrunner.data.training_data import Share
from netrunner.engine.learner import Learner
from netrunner.support.terminal import note

Value = TypeVar("Value")


class World:
    """Every rank must make the same calls in the same order. Only the leader writes and speaks."""

    def __init__(self, quiet: bool = False, share: Share | None = None) -> None:
        self.share = share or Share()
        self.leads = self.share.rank == 0
        self.speaks = self.leads and not quiet

    def say(self, *notes: str) -> None:
        for text in notes if self.speaks else ():
            note(text)

    def silent(self) -> Self:
        twin = copy(self)
        twin.speaks = False
        return twin

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, in rank order."""
        return [value]

    def combine(self, learner: Learner, flag: bool) -> bool:
        """Sum the ranks' gradients. Whether any raised its flag is sent along with them."""
        return flag

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """An exception on any rank ends them all."""
        yield
