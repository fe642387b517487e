import json
from pathlib import Path
from typing import Any

import click

from netrunner.cli import options


@click.command("eval")
@click.argument("weights", type=options.INPUT_FILE)
@click.argument("data", type=options.DATA)
@options.as_json
@click.option(
    "--from",
    "start",
    metavar="ROW|TIME",
    help="Score from here on; earlier data serves only as history.",
)
@click.option(
    "--window", type=click.IntRange(1), metavar="N", help="Text: reset the state every N symbols."
)
@click.option(
    "--plot",
    type=options.OUTPUT_FILE,
    metavar="FILE",
    help="Draw the confusion matrix, predicted against actual values, or waveforms and spectra.",
)
@click.option("--target", type=options.INPUT_FILE, help="Amplifiers: the recording of DATA.")
@options.knobs
@options.loading
def command(
    weights: Path,
    data: Path,
    as_json: bool,
    start: str | None,
    window: int | None,
    plot: Path | None,
    target: Path | None,
    knobs: dict[str, float],
    **loading: Any,
) -> None:
    """Score a model on a file, beside a naive baseline.

    \b
      netrunner eval runs/towns/best.weights data/towns.txt --from 450000
      netrunner eval runs/sales/best.weights sales.csv --from 2024-01-01 --json
      netrunner eval runs/amp/best.weights dry.wav --target amp.wav --plot amp.png
    """
    from netrunner.api.loading import load
    from netrunner.evaluation.report import format_report

    report = load(weights, **loading).evaluate(data, start, window, plot, target, knobs)
    click.echo(json.dumps(report, indent=2) if as_json else format_report(report))
