"""Notes for the user, on standard error."""

import re
import sys
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """Spell out control characters, so that users' text can't drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def note(text: object) -> None:
    """A terminal or pipe that has closed never ends a job."""
    with suppress(OSError):
        print(plain(text), file=sys.stderr, flush=True)


def note_once_each(notes: Iterable[str]) -> None:
    for line in dict.fromkeys(notes):
        note(line)


def write_text(file: BinaryIO, pieces: Iterable[str]) -> None:
    """A pipe or file gets the very bytes; a terminal gets nothing that could drive it."""
    on_screen = file.isatty()
    for piece in pieces:
        raw = piece.encode(errors="surrogateescape")
        if on_screen:
            raw = plain(raw.decode(errors="replace").replace("\r\n", "\n")).encode()
        file.write(raw)
        file.flush()


def format_bytes(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def align_columns(rows: Sequence[Sequence[str]], left: Container[int] = (0,)) -> list[str]:
    """A line for each row. The columns in `left` are flush left, and the others flush right."""
    from rich.cells import cell_len  # counts a Chinese character as two places

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        padding = " " * (widths[at] - cell_len(cell))
        return cell + padding if at in left else padding + cell

    return ["  ".join(map(padded, range(len(row)), row)).rstrip() for row in rows]
