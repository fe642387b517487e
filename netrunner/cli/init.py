from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netrunner.cli import options
from netrunner.support.errors import ConfigError, NetrunnerError
from netrunner.support.files import replacing
from netrunner.support.terminal import note, plain

if TYPE_CHECKING:
    from netrunner.recipes import Draft

_STOPPING = ("patience", "eval_every")


@click.command("init")
@click.argument("data", type=options.INPUT_FILE)
@click.option(
    "-o",
    "--output",
    type=options.OUTPUT_FILE,
    help="The config to write. [default: DATA's name.cfg]",
)
@click.option("--target", multiple=True, metavar="COL", help="What to predict: one or several.")
@click.option("--id", multiple=True, metavar="COL", help="What tells series or sequences apart.")
@click.option("--time", metavar="COL", help="What orders the rows.")
@click.option("--text", metavar="COL", help="A column of text to predict from.")
@click.option(
    "--horizon", type=click.IntRange(0), help="Rows to forecast; 0 for each row's own target."
)
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="data.KEY=VALUE",
    help="Settle a key of [data], such as data.date_order=dmy.",
)
def command(data: Path, output: Path | None, overrides: tuple[str, ...], **given: Any) -> None:
    """Look at a data file, and write a config that suits it.

    \b
      netrunner init sales.csv --target units --horizon 14 -o sales.cfg
      netrunner init reviews.csv --text review --target stars -o reviews.yaml
      netrunner init poems.txt -o poems.cfg
    """
    output = output or Path(f"{data.name.split('.')[0] or 'model'}.cfg")
    if output.is_file() or (output.is_symlink() and not output.exists()):
        raise NetrunnerError(
            "this file exists", "choose another name with -o, or delete it", output
        )
    if not output.parent.is_dir():
        raise NetrunnerError("there is no such folder", "make it first", output.parent)
    given |= {key: ",".join(given[key]) or None for key in ("target", "id")}
    keys = {key: value for key, value in given.items() if value is not None}
    try:
        drafted, text, notes = _draft(data, output, keys | dict(map(_setting, overrides)))
    except NetrunnerError as error:
        if getattr(error.where, "source", None) == str(output):  # which was never written
            error.where = data
        if error.fix and "[data]" in error.fix:
            error.fix += "; init takes these as --set data.KEY=VALUE"
        raise
    with replacing(output) as file:
        file.write(text.encode(errors="surrogateescape"))
    for line in [f"{data}:", *drafted.findings, *notes]:
        note(line)
    note(f"{drafted.summary} Wrote {output}; next, run:")
    click.echo(plain(_train_command(output)))


def _setting(override: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in override.partition("="))
    section, _, key = name.lower().partition(".")
    if section != "data" or not (key and value):
        fix = "write it like data.date_order=dmy, and edit other sections in the config"
        raise ConfigError("expected data.KEY=VALUE", fix, f"--set {override}")
    return key, value


def _train_command(config: Path) -> str:
    return shlex.join(["netrunner", "train", str(config)])


def _draft(data: Path, output: Path, keys: dict[str, Any]) -> tuple[Draft, str, list[str]]:
    """The config is tried on the data before it is written, so that `train` won't refuse it."""
    from netrunner.config import parse_config
    from netrunner.config.reading import YAML_SUFFIXES
    from netrunner.data import open_data
    from netrunner.network.wiring import Network
    from netrunner.recipes import Request, draft_config

    request = Request.of(data, keys)
    drafted = draft_config(request)
    drafted.settle(request.settled(), _path_from(output, data))
    if request.options.valid:
        drafted.data["valid"] = _path_from(output, Path(request.options.valid))

    def write() -> str:
        commands = [" ".join(plain(_train_command(output)).splitlines())]
        return drafted.text(output.suffix.lower() in YAML_SUFFIXES, commands)

    opened = open_data(parse_config(write(), str(output), folder=output.parent))
    opened.check(Network(opened.config, opened.codec.shape))
    if not opened.has_validation:
        drafted.net = {key: drafted.net[key] for key in drafted.net if key not in _STOPPING}
    return drafted, write(), list(opened.notes)


def _path_from(config: Path, file: Path) -> str:
    """Relative if the two are near each other, so that they can move together."""
    relative = Path(os.path.relpath(file.absolute().parent.resolve(), config.resolve().parent))
    return str(relative / file.name if relative.parts.count("..") < 3 else file.absolute())
