"""A forecast after each row of a series, from the window that ends there."""

import numpy as np

from netrunner.data.series.calendar import Calendar
from netrunner.data.series.codec import SeriesCodec
from netrunner.data.series.known import known_steps
from netrunner.interop.c.front_ends.base import FrontEnd
from netrunner.interop.c.front_ends.readings import add_readings, static_parameter
from netrunner.interop.c.front_ends.times import add_times
from netrunner.interop.c.syntax import array

_LONGEST_GAP_OF_ZEROS = 100_000  # rows; a longer one is dated as if it were this long


def add_series(front: FrontEnd, codec: SeriesCodec) -> None:
    window, number = codec.window, front.network.number
    targets = len(codec.targets) * bool(window.horizon)  # among a row's readings
    add_readings(front, codec, codec.targets[:targets] + codec.features)
    timed = bool(codec.frequencies or window.needs_dates)
    earliest, latest = add_times(front, codec) if timed else (0, 0)
    zero_gaps = codec.gaps == "zero" and targets
    front.enable(known=window.known, observed=window.center == "season", zero_gaps=zero_gaps)

    tables, runs = _tables(front, codec, targets), len(codec.scalings())
    kept = max(window.look_back, window.known_history)
    fewest = 1 if window.center == "season" or not window.horizon else window.look_back
    front.define("WINDOW", window.look_back, "rows that each result reads")
    front.define("FEWEST_ROWS", fewest, "before the first result")
    front.define("KEPT_ROWS", kept, "of history")
    front.define("ROWS_PER_STEP", window.rows_per_step, "that the network reads side by side")
    front.define("HORIZON", window.horizon, "rows in a forecast")
    front.define("RESULTS", runs * front.network.program.output.width, "numbers in a result")
    if window.known:
        front.define("KNOWN", len(window.known), "readings for each row of a plan")
    front.add_sequence(window.steps, codec.groups == runs == 1)
    front.steps *= runs

    time, plan = ", double time" * timed, f", const {number} *plan" * bool(window.known)
    skipped = window.look_back + window.ahead  # as `open_gaps` limits a gap
    front.add(
        "series",
        tables="\n".join(line for name, x in tables.items() for line in array(f"model_{name}", x)),
        static_parameter=static_parameter(front),
        time_parameter=time,
        time_argument=", time" * timed,
        plan_parameter=plan,
        push_parameters=f"model_stream *stream, const {number} *row{time}{plan}",
        utc_offset=codec.utc_offset,
        earliest=earliest,
        latest=latest,
        longest_gap=_LONGEST_GAP_OF_ZEROS if zero_gaps else skipped + 1,
        longest_fill=max(kept, skipped),
        target_columns=targets,
        run_targets=targets // runs,
        window_columns=tables["window_columns"].shape[1],
        static_inputs=sum(column.width for column in codec.statics),
        first_known=known_steps(window).start,
        cycles=len(tables.get("rates", ())),
        future_cycles=len(tables.get("future_rates", ())),
    )
    _describe(front, codec, fewest, tables)
    arguments = "&stream, row" + ", time" * timed + ", plan" * bool(plan)
    handler = f"on_row(const {number} *row{time}{plan})"
    front.show_use("statics" * bool(codec.statics), handler, f"if (model_push({arguments}))")


def _tables(front: FrontEnd, codec: SeriesCodec, targets: int) -> dict[str, np.ndarray]:
    window, count = codec.window, len(codec.targets)
    read = window.input_columns(count, len(codec.features)) - (count - targets)
    tables = {
        "window_columns": read.astype(np.int32),
        "known": np.array(window.known, np.int32) + targets,
        "rates": Calendar(window.calendar).rates[::2],
        "future_rates": Calendar(window.future_calendar).rates[::2],
    }
    return {name: values for name, values in tables.items() if values.size}


def _describe(
    front: FrontEnd, codec: SeriesCodec, fewest: int, tables: dict[str, np.ndarray]
) -> None:
    window, lines = codec.window, front.description
    result = f"a forecast of the next {window.horizon:,}" if window.horizon else "a result"
    lines.append(
        f"From row {fewest:,} on, each gives {result}, from the last {window.look_back:,}."
    )
    if window.horizon:
        lines.append("model_output_name names each output. One name's outputs go row by row.")
    if window.known:
        columns = ", ".join(map(str, tables["known"]))
        lines.append(f"`plan` has, for each row being forecast, its readings {columns}.")
    lines.append("To catch up on history without computing, call model_record instead.")
