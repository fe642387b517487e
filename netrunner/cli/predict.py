from __future__ import annotations

import gzip
import sys
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from netrunner.cli import options
from netrunner.cli.outputs import refuse_overwriting
from netrunner.support.errors import DataError, NetrunnerError, ShapeError
from netrunner.support.files import replacing
from netrunner.support.terminal import note, write_text

if TYPE_CHECKING:
    import numpy as np

    from netrunner.api.model import Model

_STANDARD_STREAM = Path("-")
_DEFAULT_LENGTH = 500


@click.command("predict")
@click.argument("weights", type=options.INPUT_FILE)
@click.argument("source", metavar="[INPUT]", required=False, type=options.DATA)
@click.option("-o", "--output", type=options.OUTPUT_FILE, help="Write here, not to the screen.")
@click.option("--plot", type=options.OUTPUT_FILE, help="Series: draw history and forecast here.")
@click.option("--series", multiple=True, metavar="ID", help="Series: plot this id. Repeatable.")
@click.option(
    "--future", type=options.DATA, metavar="FILE", help="Series: the values of future covariates."
)
@click.option(
    "--from", "start", metavar="ROW|TIME", help="Series: backtest from this row or time on."
)
@click.option(
    "--every",
    type=click.IntRange(1),
    metavar="N",
    help="Series: rows between a backtest's forecasts. [default: the horizon]",
)
@click.option("--quantiles", metavar="LIST", help="Quantiles to write, such as 0.05,0.95, or none.")
@click.option("--labels-only", is_flag=True, help="Classes: leave out the probabilities.")
@click.option(
    "--events", is_flag=True, help="Logs and sound: list events, with their start and end."
)
@click.option(
    "--min-rows",
    type=click.IntRange(1),
    help="With --events: merge shorter events into the one before. [default: 1]",
)
@click.option("--prompt", help="Text: what to continue.")
@click.option(
    "--length", type=click.IntRange(0), help=f"Text: symbols to add. [default: {_DEFAULT_LENGTH}]"
)
@click.option(
    "--temperature",
    type=click.FloatRange(0),
    help="Text: lower is less random; 0 takes the likeliest symbol. [default: the config's, or 1]",
)
@click.option(
    "--top-k", type=click.IntRange(1), help="Text: sample from this many likeliest symbols."
)
@click.option("--seed", type=click.IntRange(0), help="Text: random seed. [default: a new one]")
@options.knobs
@options.loading
def command(
    weights: Path,
    source: Path | None,
    output: Path | None,
    plot: Path | None,
    series: tuple[str, ...],
    labels_only: bool,
    events: bool,
    min_rows: int | None,
    knobs: dict[str, float],
    config: Path | None,
    dialect: str | None,
    device: str,
    threads: int | None,
    precision: str,
    **sampling: Any,
) -> None:
    """Forecast, classify, generate text or process sound.

    INPUT is the kind of data that the model was trained on, or a .npy array for the network alone.

    \b
      netrunner predict runs/towns/best.weights --prompt Saint- --temperature 0.8
      netrunner predict runs/sales/best.weights sales.csv -o forecast.csv
      netrunner predict runs/sales/best.weights sales.csv --from 2024-01-01 --every 7
      netrunner predict runs/amp/best.weights dry.wav -o wet.wav
      netrunner predict old.weights inputs.npy --config old.cfg -o outputs.npy
    """
    from netrunner.api.loading import load

    output = None if output == _STANDARD_STREAM else output
    forecasting = {name: sampling.pop(name) for name in ("start", "every", "future", "quantiles")}
    for written in (output, plot):
        refuse_overwriting(written, [weights, source, config, forecasting["future"]])
    model = load(weights, config, dialect, device, threads, precision)
    sampling = {name: value for name, value in sampling.items() if value is not None}
    is_array = source is not None and source.suffix.lower() == ".npy"
    if plot:
        _check_plot(model, plot, output, is_array)
    if min_rows and not events:
        raise NetrunnerError("--min-rows is only used with --events", "add --events")
    if series and not plot:
        raise NetrunnerError("--series chooses what --plot draws", "add --plot FILE")
    is_tagger = model.codec and model.codec.kind == "tags"
    is_effect = model.codec and model.codec.kind == "effect"
    if knobs and (is_array or not is_effect):
        raise NetrunnerError("--knob is for sound through an amplifier's model", "leave it out")
    if (is_array or events or is_tagger or not model.takes_tables) and any(forecasting.values()):
        cause = "--from, --every, --future and --quantiles are for forecasts of numbers"
        raise NetrunnerError(cause, "leave them out")
    if events:
        return _list_events(model, source, output, min_rows or 1)
    if model.codec and model.codec.kind == "text" and not is_array:
        return _continue_text(model, source, output, **sampling)
    if sampling:
        cause = f"--{next(iter(sampling)).replace('_', '-')} is only for generating text"
        fix = "these weights hold no vocabulary, so pass an INPUT file instead"
        raise NetrunnerError(cause, "leave it out" if source else fix)
    if is_effect and not is_array:
        return _process_sound(model, source, output, knobs)
    if is_tagger and not is_array:
        return _tag_words(model, source, output)
    if model.takes_tables and not is_array:
        return predict_table(model, source, output, plot, series, labels_only, **forecasting)
    if source is None or not is_array:
        raise NetrunnerError("this model takes an array of numbers", "name a .npy file as INPUT")
    return _run_on_array(model, source, output)


def _opened(output: Path | None) -> AbstractContextManager[BinaryIO]:
    return replacing(output) if output else nullcontext(sys.stdout.buffer)


def _process_sound(
    model: Model, source: Path | None, output: Path | None, knobs: dict[str, float]
) -> None:
    if source in (None, _STANDARD_STREAM) or output is None:
        raise NetrunnerError(
            "this model turns one sound file into another", "add INPUT.wav -o OUTPUT.wav"
        )
    model.predict(source, knobs=knobs, output=output)


def _list_events(model: Model, source: Path | None, output: Path | None, min_rows: int) -> None:
    from netrunner.evaluation.csv_output import write_csv

    if source is None and sys.stdin.isatty():
        raise NetrunnerError("there is no log to find events in", "name one as INPUT")
    events = model.predict_events(source or _STANDARD_STREAM, min_rows)
    with _opened(output) as file:
        write_csv(file, [events], [])


def _continue_text(
    model: Model,
    source: Path | None,
    output: Path | None,
    prompt: str | None = None,
    length: int = _DEFAULT_LENGTH,
    **sampling: Any,
) -> None:
    from netrunner.data.text.codec import TextCodec
    from netrunner.evaluation.generation import Sampler, continue_text

    assert isinstance(model.codec, TextCodec)
    if source and prompt is not None:
        raise NetrunnerError("both INPUT and --prompt give a text to continue", "keep one of them")
    if source:
        raw = sys.stdin.buffer.read() if source == _STANDARD_STREAM else source.read_bytes()
        prompt = model.codec.vocabulary.text_of(raw, source)
    pieces = continue_text(Sampler(model.arena()), model.codec, prompt or "", length, **sampling)
    with _opened(output) as file:
        write_text(file, chain([prompt or ""], pieces, [] if output else ["\n"]))


def _check_plot(model: Model, plot: Path, output: Path | None, is_array: bool) -> None:
    from netrunner.data.series.codec import SeriesCodec
    from netrunner.evaluation.plots import picture_format

    codec = model.codec
    if is_array or not isinstance(codec, SeriesCodec) or codec.classes or not codec.window.horizon:
        raise NetrunnerError("--plot is only for models that forecast numbers", "leave it out")
    if output and output.resolve() == plot.resolve():
        raise NetrunnerError("-o and --plot name one file", "give each its own", plot)
    picture_format(plot)


def predict_table(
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
    codec, inputs = model.prediction_inputs(source or _STANDARD_STREAM, **forecasting)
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


def _tag_words(model: Model, source: Path | None, output: Path | None) -> None:
    from netrunner.engine.predictor import Predictor
    from netrunner.evaluation.tag_output import tagged_text

    if source is None and sys.stdin.isatty():
        raise NetrunnerError("this model tags words", "name a file of them, or pipe one in")
    text = tagged_text(Predictor(model.arena()), model.codec, source or _STANDARD_STREAM)
    with _opened(output) as file:
        if output and output.suffix.lower() == ".gz":
            file.write(gzip.compress(text.encode(), mtime=0))
        else:
            write_text(file, [text])


def _run_on_array(model: Model, source: Path, output: Path | None) -> None:
    import numpy as np

    from netrunner.engine.predictor import require_finite

    try:
        inputs = np.lib.format.open_memmap(source, mode="r")
    except (ValueError, SyntaxError, TokenError) as error:
        fix = "save an array of numbers with numpy.save"
        raise DataError(f"can't read it as a .npy file: {error}", fix, source) from None
    try:
        results = model.predict(inputs, raw=True)
    except ShapeError as error:
        raise DataError(error.cause, error.fix, source) from None
    require_finite(results)
    if model.codec and model.codec.kind not in ("text", "arrays"):
        note(f"{source}: an array goes through the network alone, without the columns' scaling")
    with _opened(output) as file:
        if output and output.suffix.lower() not in (".csv", ".txt"):
            np.save(file, results)
        else:
            _write_rows(file, results)


def _write_rows(file: BinaryIO, results: np.ndarray) -> None:
    """A line for each row, and an empty one between sequences."""
    import numpy as np

    for index, rows in enumerate(results if results.ndim == 3 else [np.atleast_2d(results)]):
        file.write(b"\n" * bool(index))
        np.savetxt(file, rows, "%.9g", ",")
