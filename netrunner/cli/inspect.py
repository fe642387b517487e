"""`netrunner inspect`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netrunner.cli import options
from netrunner.cli.outputs import refuse_overwriting
from netrunner.support.errors import NetrunnerError
from netrunner.support.files import replacing

if TYPE_CHECKING:
    from netrunner.inspection.tensors import NamedTensor

_ASCII_BARS = str.maketrans("▁▂▃▄▅▆▇█", "..::||##")


@click.command("inspect")
@click.argument("file", type=options.INPUT_FILE)
@options.config
@options.dialect
@options.as_json
@click.option("--diff", type=options.INPUT_FILE, metavar="OTHER", help="Show OTHER minus FILE.")
@click.option("--plot", type=options.OUTPUT_FILE, help="Draw histograms and weight maps.")
@click.option("--tensor", metavar="NAME", help="Print this tensor, such as 0.input.weights.")
@click.option("-o", "--output", type=options.OUTPUT_FILE, help="Save the --tensor as .npy.")
def command(
    file: Path,
    config: Path | None,
    dialect: str | None,
    as_json: bool,
    diff: Path | None,
    plot: Path | None,
    tensor: str | None,
    output: Path | None,
) -> None:
    """Look inside a weight file or a config.

    \b
      netrunner inspect runs/towns/best.weights --plot weights.png
      netrunner inspect best.weights --diff final.weights
      netrunner inspect best.weights --tensor 0.input.weights.forget -o forget.npy
    """
    from netrunner.config import read_config
    from netrunner.inspection import difference, report, tensors, text

    if output and not tensor:
        raise NetrunnerError("-o saves one tensor", "name it with --tensor")
    if report.is_config(file):
        if any([config, dialect, diff, plot, tensor]):
            fix = "to look at its weights, name them first: inspect WEIGHTS --config CFG"
            raise NetrunnerError("this is a config, which takes no option but --json", fix, file)
        facts = report.report_config(file)
        _print(_json(facts) if as_json else text.format_report(facts))
        return

    for each in (plot, output):
        refuse_overwriting(each, [file, config, diff])
    network = read_config(config) if config else None
    opened = [report.open_weights(path, network, dialect) for path in (file, diff) if path]
    shown = difference.changes(*opened) if diff else opened[0].tensors
    if tensor:
        shown = {tensor: tensors.pick(shown, tensor)}
    if plot:
        from netrunner.inspection.pictures import plot_weights

        plot_weights(shown, plot, f"{diff.name} minus {file.name}" if diff else file.name)
    if not tensor:
        facts = difference.report_difference(*opened) if diff else report.report_weights(opened[0])
        spell = text.format_difference if diff else text.format_report
        _print(_json(facts) if as_json else spell(facts))
    elif output or as_json or not plot:
        _give_tensor(shown[tensor], output, as_json)
    for problem in (each.contents.problem for each in opened):
        if problem:
            raise problem


def _give_tensor(tensor: "NamedTensor", output: Path | None, as_json: bool) -> None:
    import numpy as np

    if output:
        with replacing(output) as file:
            np.save(file, np.ascontiguousarray(tensor.values))
    elif as_json:
        _print(
            _json(tensor.summary() | {"rows": tensor.row_names, "values": tensor.values.tolist()})
        )
    elif tensor.values.size:
        rows = np.atleast_2d(tensor.values)
        np.savetxt(sys.stdout, rows.reshape(-1, rows.shape[-1]), "%.9g")


def _json(facts: dict[str, Any]) -> str:
    """NaN and infinity, which JSON lacks, become null."""
    import json

    return json.dumps(json.loads(json.dumps(facts), parse_constant=lambda _: None), indent=2)


def _print(text: str) -> None:
    if not sys.stdout.encoding.lower().startswith("utf"):
        text = text.translate(_ASCII_BARS)
    colourless = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(text, color=False if colourless else None)
