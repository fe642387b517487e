from pathlib import Path
from time import monotonic
from typing import Any

import click

from netrunner.cli import options
from netrunner.cli.train import print_result


@click.command("tune")
@click.argument("config", type=options.INPUT_FILE)
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    default=60,
    metavar="SECONDS",
    help="The time for the search and the final model together. [default: 60]",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The search's folder. [default: runs/<config name>-tuned]",
)
@click.option(
    "--metric",
    metavar="NAME",
    help="The score to optimise. [default: that of train's verdict; wql with mean=1]",
)
@options.training
def command(config: Path, budget: float, **settings: Any) -> None:
    """Search for better hyperparameters, and train with them.

    The search starts from CONFIG, and ends by training an ensemble of the best config that it
    found. To resume a search that was stopped, run the same command again.

    \b
      netrunner tune model.cfg --budget 120
      netrunner tune sales.cfg --budget 600 --metric mae --out runs/sales
    """
    start = monotonic()
    from netrunner.api.tuning import tune

    print_result(tune(config, max(budget - (monotonic() - start), budget / 2), **settings))
