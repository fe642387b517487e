"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DATA = click.Path(allow_dash=True, path_type=Path)  # which may be a folder or a pattern
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

device = click.option(
    "--device", default="auto", metavar="auto|cpu|gpu[:N]", help="Where to compute."
)
threads = click.option(
    "--threads", type=click.IntRange(1, 1024), help="CPU threads. [default: the usable cores]"
)
config = click.option(
    "--config", type=INPUT_FILE, metavar="CFG", help="The network, for weights that don't hold it."
)
dialect = click.option(
    "--dialect",
    type=click.Choice(["pjreddie", "alexeyab", "old"], case_sensitive=False),
    help="The darknet fork that wrote a bare file, if its header misleads.",
)
precision = click.option(
    "--precision",
    type=click.Choice(["float32", "int16", "bf16", "tf32"], case_sensitive=False),
    default="float32",
    help="Of products: int16 is faster on most CPUs, and good to about four digits.",
)


def _settings(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    try:
        return {name.strip(): float(x) for name, _, x in (each.rpartition("=") for each in given)}
    except ValueError:
        raise click.BadParameter("write a name and a number, as in gain=5") from None


knobs = click.option(
    "--knob",
    "knobs",
    multiple=True,
    callback=_settings,
    metavar="NAME=VALUE",
    help="Amplifiers: a knob's setting. Repeats.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def loading(command: Command) -> Command:
    """The keywords of `netrunner.load`."""
    return config(dialect(device(threads(precision(command)))))


def training(command: Command) -> Command:
    """The keywords that `train` and `tune` share."""
    overrides = click.option(
        "--set",
        "overrides",
        multiple=True,
        metavar="SECTION.KEY=VALUE",
        help="Override a key of net, data, or a layer counted from 0. Repeats.",
    )
    seed = click.option(
        "--seed", type=click.IntRange(0), metavar="N", help="The same as --set net.seed=N."
    )
    quiet = click.option("--quiet", is_flag=True, help="Print no notes or progress.")
    return overrides(seed(quiet(device(threads(command)))))
