"""A result for each row of a table or a log, or for each window of a recording."""

from math import ceil

from netrunner.data.sequences.codec import SequenceCodec
from netrunner.data.table.codec import TableCodec
from netrunner.interop.c.front_ends.base import FrontEnd, NoFrontEnd
from netrunner.interop.c.front_ends.readings import add_readings, static_parameter
from netrunner.support.errors import NetrunnerError


def add_rows(front: FrontEnd, codec: TableCodec | SequenceCodec, window: int | None) -> None:
    stacked = 1
    if isinstance(codec, TableCodec):
        window, summary = 1, "Each row gives a result of its own."
    elif not codec.per_step:
        window, stacked = _window(codec, window), codec.rows_per_step
        summary = f"Every {window:,} rows give a result. For a shorter recording, call model_end."
    elif front.network.plan.streams:
        summary = "Each row gives a result, from it and all rows since model_start."
    else:
        raise NoFrontEnd("each row's result needs the rows after it")
    add_readings(front, codec, codec.features)
    front.window = window
    front.enable(rows=True, window=window)
    if window:
        front.define("WINDOW", window, "rows for each result")
        front.define("ROWS_PER_STEP", stacked, "that the network reads side by side")
    front.add_sequence(ceil((window or 1) / stacked), codec.groups == 1)
    front.add("rows", static_parameter=static_parameter(front))
    front.description.append(summary)
    handler = f"on_row(const {front.network.number} *row)"
    front.show_use("statics" * bool(codec.statics), handler, "if (model_push(&stream, row))")


def _window(codec: SequenceCodec, given: int | None) -> int:
    most = codec.max_steps and codec.max_steps * codec.rows_per_step
    if given and most and given > most:
        cause = f"this model thins recordings of over {most:,} rows, which the header can't"
        raise NetrunnerError(cause, f"give a --window of up to {most:,}")
    if not (window := given or codec.longest_rows):
        raise NoFrontEnd("the weights don't say how long a recording is: give --window ROWS")
    return min(window, most or window)
