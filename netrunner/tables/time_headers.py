"""Column names that are times, as a wide table has them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from netrunner.tables.times.numeric import guess_format
from netrunner.tables.times.text import is_date

FEWEST_TIMES = 3

# The number may come twice, as in 1980 [YR1980].
_NUMBERED = re.compile(r"(\D{0,12}?)(\d{1,14})(?:\D{1,12}\2)?(\D{0,12})")


def time_columns(names: Sequence[str]) -> dict[int, str]:
    """The columns that are named by a date, or by the same words and a number, with their times."""
    times = {at: name for at, name in enumerate(names) if is_date(name)}
    if len(times) < FEWEST_TIMES:
        matches = enumerate(map(_NUMBERED.fullmatch, names))
        numbered = {at: match for at, match in matches if match}
        words = Counter(match.group(1, 3) for match in numbered.values()).most_common(1)
        times = {at: match[2] for at, match in numbered.items() if match.group(1, 3) == words[0][0]}
    return times if len(times) >= FEWEST_TIMES else {}


def are_calendar_times(texts: Collection[str]) -> bool:
    """Whether all are dates, years, or dates in digits such as 201501."""
    if not all(text.isdecimal() and len(text) < 15 for text in texts):
        return all(map(is_date, texts))
    numbers = np.array(list(map(int, texts)), float)
    if np.all((numbers > 1800) & (numbers < 2200)):
        return True
    return guess_format(numbers, "").startswith("yyyy")
