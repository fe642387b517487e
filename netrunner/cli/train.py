from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from netrunner.cli import options
from netrunner.support.terminal import plain

if TYPE_CHECKING:
    from netrunner.api.training import Run


@click.command("train")
@click.argument("config", type=options.INPUT_FILE)
@click.argument("weights", type=options.INPUT_FILE, required=False)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The run's folder. [default: runs/<config name>]",
)
@click.option(
    "--resume", is_flag=True, help="Continue a stopped run: from WEIGHTS, --out or the newest run."
)
@click.option(
    "--forecast",
    type=options.OUTPUT_FILE,
    metavar="FILE",
    help="Series: after training, forecast from the end of the data into this file.",
)
@click.option(
    "--future",
    type=options.DATA,
    metavar="FILE",
    help="With --forecast: the values of future covariates.",
)
@options.training
@options.dialect
def command(
    config: Path, weights: Path | None, forecast: Path | None, future: Path | None, **settings: Any
) -> None:
    """Train the network that CONFIG describes, or fine-tune WEIGHTS.

    \b
      netrunner train model.cfg
      netrunner train model.cfg --set net.learning_rate=0.01 --set 0.output=256
      netrunner train model.cfg --resume
      netrunner train model.cfg runs/model/best.weights --set data.train=more.txt
      netrunner train sales.cfg --forecast next-week.csv
    """
    from netrunner.api.training import train

    if not (forecast or future):
        return print_result(train(config, weights, **settings))
    from netrunner.cli.refresh import refresh

    return print_result(refresh(config, weights, forecast, future, **settings))


def print_result(run: "Run") -> None:
    from netrunner.evaluation.report import format_report

    if run.leads:
        if run.report:
            click.echo(format_report(run.report))
        click.echo(plain(run.predict_command))
