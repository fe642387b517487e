"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]
STANDARD_STREAM = Path("-")
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DATA = click.Path(allow_dash=True, path_type=Path)  # which may be a folder or a pattern
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)

device = click.option(
    "--device",
    default="auto",
    metavar="auto|cpu|gpu[:N]",
    help="Where to compute. [default: auto, by the size of the job]",
)
threads = click.option(
    "--threads", type=click.IntRange(1, 1024), help="CPU threads. [default: the usable cores]"
)
config = click.option(
    "--config",
    type=INPUT_FILE,
    metavar="CFG",
    help="The network's config, for darknet or PyTorch weights.",
)
dialect = click.option(
    "--dialect",
    type=click.Choice(["pjreddie", "alexeyab", "old"], case_sensitive=False),
    help="The darknet fork that wrote the weights, if it is detected wrongly.",
)
precision = click.option(
    "--precision",
    type=click.Choice(["float32", "int16", "bf16", "tf32"], case_sensitive=False),
    default="float32",
    help="The number format of matrix products. int16 is faster on most CPUs, and accurate to "
    "about four digits. [default: float32]",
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
    help="Amplifiers: a knob's setting. Repeatable.",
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
        help="Override a config key. SECTION is net, data or a layer's number, from 0. Repeatable.",
    )
    seed = click.option(
        "--seed", type=click.IntRange(0), metavar="N", help="The same as --set net.seed=N."
    )
    quiet = click.option("--quiet", is_flag=True, help="Print no notes or progress.")
    return overrides(seed(quiet(device(threads(command)))))
