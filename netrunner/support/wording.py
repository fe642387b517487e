"""Users' names and values inside our messages."""

from collections.abc import Iterable

from netrunner.support.terminal import plain


def shortened(text: str, room: int = 40) -> str:
    """On one line, without control characters."""
    line = " ".join(plain(text).split())
    return line if len(line) <= room else f"{line[: room - 1]}~"


def listed(names: Iterable[str], most: int = 8) -> str:
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(f"'{shortened(name)}'" for name in every[:most]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1 and not noun.endswith('s'))}"
