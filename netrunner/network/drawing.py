"""A network's wiring in ASCII, to stand beside the table of its layers.

,-o  0  lstm        Each `o` is a layer, and reads the one above it. A `*` does not.
| o  1  lstm        A line leaves a layer at `,` and enters later ones at `>`.
`>o  2  shortcut
"""

from collections.abc import Sequence
from typing import NamedTuple

from netrunner.layers.parts.references import FEEDS
from netrunner.layers.topology import Source, Topology

_MOST_LANES = 8


class RowArt(NamedTuple):
    beside: str
    below: str  # for the lines that a long row runs on to


def draw_wiring(sources: Sequence[Sequence[Source]]) -> dict[Source, RowArt]:
    """For each feed that is read, and each layer. Empty for a chain, or a tangle too wide."""
    feeds = [feed for feed in reversed(FEEDS) if any(feed in each for each in sources)]
    rows: list[Source] = [*feeds, *range(len(sources))]
    readers: dict[int, list[int]] = {}  # by row, leaving out the row below
    for index, each in enumerate(sources):
        for source in each:
            if source != Topology.before(index):
                readers.setdefault(rows.index(source), []).append(len(feeds) + index)

    lanes: list[list[int]] = []  # each holds the lines, by starting row, that share a column
    for start in sorted(readers, key=lambda start: readers[start][-1] - start):
        for lane in [*lanes, new := list[int]()]:
            if all(readers[other][-1] < start or readers[start][-1] < other for other in lane):
                lane.append(start)
                break
        lanes += [new] if new else []
    if not 0 < len(lanes) <= _MOST_LANES:
        return {}

    def art(row: int, source: Source) -> RowArt:
        beside, below, joined = "", "", False
        for lane in reversed(lanes):
            start = next((start for start in lane if start <= row <= readers[start][-1]), None)
            goes_on = start is not None and row < readers[start][-1]
            if start == row:
                beside, joined = beside + ",-", True
            elif start is not None and row in readers[start]:
                beside, joined = beside + ("+>" if goes_on else "`>"), True
            else:
                beside += ("|" if goes_on else "-" if joined else " ") + ("-" if joined else " ")
            below += "| " if goes_on else "  "
        chained = isinstance(source, int) and Topology.before(source) in sources[source]
        return RowArt(beside + ("o " if chained else "* "), below)

    return {source: art(row, source) for row, source in enumerate(rows)}
