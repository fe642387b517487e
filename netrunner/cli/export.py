"""`netrunner export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netrunner.cli import options
from netrunner.cli.outputs import refuse_overwriting
from netrunner.interop.exporting import TARGETS, export
from netrunner.support.errors import DataError, NetrunnerError
from netrunner.support.files import reading_errors
from netrunner.support.terminal import note, note_once_each

if TYPE_CHECKING:
    from netrunner.model.saved import SavedModel


@click.command("export")
@click.argument("weights", type=options.INPUT_FILE)
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The file to write."
)
@click.option(
    "--to",
    type=click.Choice(list(TARGETS), case_sensitive=False),
    help="The format. [default: from the file's extension]",
)
@click.option("--raw", is_flag=True, help="onnx, c: the network alone, without its scalers.")
@click.option("--int8", is_flag=True, help="c: 8-bit weights and integer products.")
@click.option("--data", type=options.DATA, help="With --int8: score this data before and after.")
@click.option(
    "--window",
    type=click.IntRange(1, 1 << 20),
    metavar="ROWS",
    help="c: the length of a recording. [default: the longest in training]",
)
@click.option("--self-test", is_flag=True, help="c: add a function that checks the build.")
@click.option(
    "--explicit-state", is_flag=True, help="onnx: make the state and lengths required inputs."
)
@options.knobs
@options.config
@options.dialect
def command(
    weights: Path,
    output: Path,
    to: str | None,
    raw: bool,
    data: Path | None,
    config: Path | None,
    dialect: str | None,
    **choices: Any,
) -> None:
    """Write a model for ONNX, C, PyTorch, darknet or a guitar plug-in.

    \b
      netrunner export runs/towns/best.weights -o towns.onnx
      netrunner export runs/words/best.weights -o words.h --int8 --data test.csv
      netrunner export runs/amp/best.weights -o amp.nam
    """
    from netrunner.config import read_config
    from netrunner.weights import read_weights

    if data and not choices["int8"]:
        raise NetrunnerError("--data scores what --int8 changes", "add --int8, or use eval")
    refuse_overwriting(output, [weights, config, data])
    saved = read_weights(weights, read_config(config) if config else None, dialect)
    for each in saved.network.config.notes:
        note(each)
    scores = _before_and_after(saved, data) if data else None
    written = export(saved, output, to, raw, **choices)
    if scores:
        click.echo(scores)
    note(f"wrote {', '.join(map(str, written))}")


def _before_and_after(saved: "SavedModel", data: Path) -> str:
    from netrunner.api.model import Model
    from netrunner.api.sources import scored_source
    from netrunner.engine.predictor import Predictor
    from netrunner.evaluation.report import format_figure
    from netrunner.evaluation.scoring import score
    from netrunner.interop.int8_backend import int8_weights

    model = Model(saved, "cpu")
    codec, source = scored_source(model.codec, data, None, None, None)
    codec.check(saved.network)
    with reading_errors(data, DataError):
        scored, notes = codec.scored_data(source, saved.network.config, None)
        note_once_each(notes)
        before, after = (
            score(Predictor(weights), codec, scored, data).report()
            for weights in (model.arena(), int8_weights(saved))
        )
    metric = before["metric"]
    figures = (format_figure(metric, report[metric]) for report in (before, after))
    return "{}: {} in float32, {} in int8".format(metric.replace("_", " "), *figures)
