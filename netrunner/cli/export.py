"""`netrunner export`."""

from pathlib import Path
from typing import Any

import click

from netrunner.cli import options
from netrunner.cli.outputs import refuse_overwriting
from netrunner.interop.exporting import TARGETS, export
from netrunner.support.terminal import note


@click.command("export")
@click.argument("weights", type=options.INPUT_FILE)
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The file.")
@click.option(
    "--to",
    type=click.Choice(list(TARGETS), case_sensitive=False),
    help="The format. [default: by the file's name]",
)
@click.option("--raw", is_flag=True, help="onnx and c: no scalers, and symbols one-hot.")
@click.option("--int8", is_flag=True, help="c: 8-bit weights and integer products.")
@click.option(
    "--explicit-state", is_flag=True, help="onnx: state and lengths are inputs with no default."
)
@options.config
@options.dialect
def command(
    weights: Path,
    output: Path,
    to: str | None,
    raw: bool,
    config: Path | None,
    dialect: str | None,
    **choices: Any,
) -> None:
    """Write a model for ONNX, C, PyTorch or darknet.

    \b
      netrunner export runs/towns/best.weights -o towns.onnx
      netrunner export runs/towns/best.weights -o towns.h --to c
    """
    from netrunner.config import read_config
    from netrunner.weights import read_weights

    refuse_overwriting(output, [weights, config])
    saved = read_weights(weights, read_config(config) if config else None, dialect)
    for each in saved.network.config.notes:
        note(each)
    note(f"wrote {', '.join(map(str, export(saved, output, to, raw, **choices)))}")
