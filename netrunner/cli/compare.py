from pathlib import Path

import click

from netrunner.cli import options


@click.command("compare")
@click.argument(
    "runs", nargs=-1, required=True, metavar="RUN...", type=click.Path(exists=True, path_type=Path)
)
@click.option("--plot", type=options.OUTPUT_FILE, metavar="FILE", help="Draw their loss curves.")
def command(runs: tuple[Path, ...], plot: Path | None) -> None:
    """Compare runs: their scores, times and differing settings.

    \b
      netrunner compare runs/model runs/model-2
      netrunner compare runs/* --plot curves.png
    """
    from netrunner.evaluation.plots import picture_format, plot_runs
    from netrunner.training.run.comparison import FinishedRun, format_comparison

    if plot:
        picture_format(plot)
    finished = [FinishedRun.read(each) for each in dict.fromkeys(runs)]
    click.echo(format_comparison(finished))
    if plot:
        plot_runs({each.name: each.folder.records() for each in finished}, plot)
