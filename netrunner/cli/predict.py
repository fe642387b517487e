from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netrunner.cli import options, results
from netrunner.cli.outputs import refuse_overwriting
from netrunner.support.errors import NetrunnerError

if TYPE_CHECKING:
    from netrunner.api.model import Model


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
    "--length",
    type=click.IntRange(0),
    help=f"Text: symbols to add. [default: {results.DEFAULT_LENGTH}]",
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

    output = None if output == options.STANDARD_STREAM else output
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
        return results.write_events(model, source, output, min_rows or 1)
    if model.codec and model.codec.kind == "text" and not is_array:
        return results.write_continuation(model, source, output, **sampling)
    if sampling:
        cause = f"--{next(iter(sampling)).replace('_', '-')} is only for generating text"
        fix = "these weights hold no vocabulary, so pass an INPUT file instead"
        raise NetrunnerError(cause, "leave it out" if source else fix)
    if is_effect and not is_array:
        return results.write_sound(model, source, output, knobs)
    if is_tagger and not is_array:
        return results.write_tags(model, source, output)
    if model.takes_tables and not is_array:
        return results.write_table(model, source, output, plot, series, labels_only, **forecasting)
    if source is None or not is_array:
        raise NetrunnerError("this model takes an array of numbers", "name a .npy file as INPUT")
    return results.write_array(model, source, output)


def _check_plot(model: Model, plot: Path, output: Path | None, is_array: bool) -> None:
    from netrunner.data.series.codec import SeriesCodec
    from netrunner.evaluation.plots import picture_format

    codec = model.codec
    if is_array or not isinstance(codec, SeriesCodec) or codec.classes or not codec.window.horizon:
        raise NetrunnerError("--plot is only for models that forecast numbers", "leave it out")
    if output and output.resolve() == plot.resolve():
        raise NetrunnerError("-o and --plot name one file", "give each its own", plot)
    picture_format(plot)
