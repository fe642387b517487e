"""The lines that reports put below their table, such as `Source: ...`."""

import re
from collections.abc import Callable, Iterable, Iterator

from netrunner.tables.sources.header import Record, is_value

MOST_FOOTNOTE_LINES = 40

_CAPTION = re.compile(r"[^\W\d][\w ]*:(\s|$)")


def without_footnotes(records: Iterable[Record], report: Callable[[int], None]) -> Iterator[Record]:
    """They follow a blank line and end the file. `report` gets their first line."""
    held, single_spaced = list[Record](), False
    for record in records:
        filled = any(map(str.strip, record.cells))
        may_be_note = held or (filled and record.after_blank and single_spaced)
        if may_be_note and len(held) < MOST_FOOTNOTE_LINES and _is_note(record.cells):
            held.append(record)
            continue
        if held:
            yield from held
            held = []
        if filled:
            single_spaced = not record.after_blank
        yield record
    if held:
        report(held[0].line)


def _is_note(cells: list[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    if len(filled) > 1:
        return bool(_CAPTION.match(filled[0]))
    return not any(map(is_value, filled))
