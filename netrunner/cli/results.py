"""What `predict` reads and writes, for each kind of model."""

from __future__ import annotations

import gzip
import sys
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, BinaryIO

from netrunner.cli.options import STANDARD_STREAM
from netrunner.support.errors import DataError, NetrunnerError, ShapeError
from netrunner.support.files import reading_errors, replacing
from netrunner.support.terminal import note, write_text

if TYPE_CHECKING:
    import numpy as np

    from netrunner.api.model import Model

DEFAULT_LENGTH = 500


def _opened(output: Path | None) -> AbstractContextManager[BinaryIO]:
    return replacing(output) if output else nullcontext(sys.stdout.buffer)


def write_sound(
    model: Model, source: Path | None, output: Path | None, knobs: dict[str, float]
) -> None:
    if source in (None, STANDARD_STREAM) or output is None:
        raise NetrunnerError(
            "this model turns one sound file into another", "add INPUT.wav -o OUTPUT.wav"
        )
    model.predict(source, knobs=knobs, output=output)


def write_events(model: Model, source: Path | None, output: Path | None, min_rows: int) -> None:
    from netrunner.evaluation.csv_output import write_csv

    if source is None and sys.stdin.isatty():
        raise NetrunnerError("there is no log to find events in", "name one as INPUT")
    events = model.predict_events(source or STANDARD_STREAM, min_rows)
    with _opened(output) as file:
        write_csv(file, [events], [])


def write_continuation(
    model: Model,
    source: Path | None,
    output: Path | None,
    prompt: str | None = None,
    length: int = DEFAULT_LENGTH,
    **sampling: Any,
) -> None:
    from netrunner.data.text.codec import TextCodec
    from netrunner.evaluation.generation import Sampler, continue_text

    assert isinstance(model.codec, TextCodec)
    if source and prompt is not None:
        raise NetrunnerError("both INPUT and --prompt give a text to continue", "keep one of them")
    if source:
        raw = sys.stdin.buffer.read() if source == STANDARD_STREAM else source.read_bytes()
        prompt = model.codec.vocabulary.text_of(raw, source)
    pieces = continue_text(Sampler(model.arena()), model.codec, prompt or "", length, **sampling)
    with _opened(output) as file:
        write_text(file, chain([prompt or ""], pieces, [] if output else ["\n"]))


def write_table(
    model: Model,
    source: Path | None,
    output: Path | None,
    plot: Path | None = None,
    series: tuple[str, ...] = (),
    labels_only: bool = False,
    **forecasting: Any,
) -> None:
    from netrunner.engine.predictor import Predictor
    from netrunner.evaluation.csv_output import write_csv
    from netrunner.evaluation.plots import plot_forecast
    from netrunner.evaluation.prediction import gathered, predict_blocks

    if source is None and sys.stdin.isatty():
        raise NetrunnerError("this model takes a table", "name a CSV file as INPUT, or pipe one in")
    codec, inputs = model.prediction_inputs(source or STANDARD_STREAM, **forecasting)
    shown = inputs.panels.chosen(series) if plot else []
    predictor = Predictor(model.arena(inputs.examples.most_rows(inputs.examples.count)))
    blocks = predict_blocks(predictor, codec, inputs, not labels_only)
    if plot:
        forecasts = gathered(blocks, inputs.result_rows)
        blocks = iter([forecasts])
    with _opened(output) as file:
        write_csv(file, blocks, codec.targets)
    if plot:
        plot_forecast(chain.from_iterable(inputs.panels.of(at, forecasts) for at in shown), plot)


def write_tags(model: Model, source: Path | None, output: Path | None) -> None:
    from netrunner.engine.predictor import Predictor
    from netrunner.evaluation.tag_output import tagged_text

    if source is None and sys.stdin.isatty():
        raise NetrunnerError("this model tags words", "name a file of them, or pipe one in")
    text = tagged_text(Predictor(model.arena()), model.codec, source or STANDARD_STREAM)
    with _opened(output) as file:
        if output and output.suffix.lower() == ".gz":
            file.write(gzip.compress(text.encode(), mtime=0))
        else:
            write_text(file, [text])


def write_array(model: Model, source: Path, output: Path | None) -> None:
    import numpy as np

    from netrunner.engine.predictor import require_finite

    try:
        with reading_errors(source, DataError):
            inputs = np.lib.format.open_memmap(source, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        fix = "save an array of numbers with numpy.save"
        raise DataError(f"can't read it as a .npy file: {error}", fix, source) from None
    try:
        outputs = model.predict(inputs, raw=True)
    except ShapeError as error:
        raise DataError(error.cause, error.fix, source) from None
    require_finite(outputs)
    if model.codec and model.codec.kind not in ("text", "arrays"):
        note(f"{source}: an array goes through the network alone, without the columns' scaling")
    with _opened(output) as file:
        if output and output.suffix.lower() not in (".csv", ".txt"):
            np.save(file, outputs)
        else:
            _write_rows(file, outputs)


def _write_rows(file: BinaryIO, outputs: np.ndarray) -> None:
    """A line for each row, and an empty one between sequences."""
    import numpy as np

    for index, rows in enumerate(outputs if outputs.ndim == 3 else [np.atleast_2d(outputs)]):
        file.write(b"\n" * bool(index))
        np.savetxt(file, rows, "%.9g", ",")
