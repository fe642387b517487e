from pathlib import Path
from typing import Any

import click

from netrunner.cli import options
from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import note


@click.command("init")
@click.argument("data", nargs=-1, required=True, metavar="DATA", type=options.DATA)
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT_FILE,
    help="The config to write. [default: DATA's name.cfg]",
)
@click.option(
    "--target",
    multiple=True,
    metavar="COL",
    help="The columns to predict. For a sound file, an amplifier's recording of it.",
)
@click.option("--id", multiple=True, metavar="COL", help="The column of series or sequence ids.")
@click.option("--time", metavar="COL", help="The column of dates or times that orders the rows.")
@click.option("--group", metavar="COL", help="Split validation by this column, such as subject.")
@click.option(
    "--known", multiple=True, metavar="COL", help="Future covariates, such as planned prices."
)
@click.option("--text", metavar="COL", help="A column of text to predict from.")
@click.option("--audio", metavar="COL", help="A column with the paths of sound files.")
@click.option(
    "--horizon",
    type=click.IntRange(0),
    help="How many rows ahead to forecast. 0 predicts each row's own target.",
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="data.KEY=VALUE",
    help="Set a key of [data], such as data.date_order=dmy.",
)
def command(data: tuple[Path, ...], output: Path | None, **given: Any) -> None:
    """Write a config that suits your data.

    DATA is a file, a folder or a pattern of files.

    \b
      netrunner init sales.csv --target units --horizon 14 -o sales.cfg
      netrunner init reviews.csv --text review --target stars -o reviews.yaml
      netrunner init 'logs/*.csv' --target load --horizon 24
      netrunner init recordings/ -o words.cfg
      netrunner init dry.wav --target amp.wav -o amp.cfg
      netrunner init train.conllu --target upos
      netrunner init poems.txt -o poems.cfg
    """
    from netrunner.api.initializing import default_name, init, train_command

    if len(data) > 1:
        fix = "name their folder, or put the pattern in quotes, as in 'logs/*.csv'"
        if len(data) == 2 and not given["target"]:
            fix += "; for an amplifier, put --target before its recording"
        raise NetrunnerError(f"{len(data)} files were named, but a config names one path", fix)
    output = output or Path(default_name(data[0], given["target"]))
    init(data[0], output, **given)
    note(f"Wrote {output}; next, run:")
    click.echo(train_command(output))
