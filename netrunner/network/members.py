"""Names in an ensemble: `0.weights` is the first member's, and `member2.0.weights` the next's."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

Arrays = dict[str, np.ndarray]

_PREFIX = re.compile(r"member\d+\.")


def member_prefix(member: int) -> str:
    return f"member{member + 1}." if member else ""


def without_member(name: str) -> str:
    return _PREFIX.sub("", name, count=1)


def joined(members: Iterable[Mapping[str, np.ndarray]]) -> Arrays:
    return {
        member_prefix(member) + name: array
        for member, arrays in enumerate(members)
        for name, array in arrays.items()
    }


def of_member(arrays: Mapping[str, np.ndarray], member: int) -> Arrays:
    """Undoes `joined`."""
    prefix = member_prefix(member)
    return {without_member(n): x for n, x in arrays.items() if n == prefix + without_member(n)}
