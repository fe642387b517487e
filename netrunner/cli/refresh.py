"""`train --forecast`: trains on the file as it is now, and forecasts from its end."""

from pathlib import Path
from typing import Any

from netrunner.api.forecasting import inputs_for
from netrunner.api.loading import load
from netrunner.api.training import Run, train
from netrunner.cli.outputs import refuse_overwriting
from netrunner.cli.results import write_table
from netrunner.config import read_config
from netrunner.data import open_data
from netrunner.data.sources import data_sources
from netrunner.network.wiring import Network
from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import note


def refresh(
    config: Path, weights: Path | None, output: Path | None, future: Path | None, **settings: Any
) -> Run:
    if output is None:
        raise NetrunnerError("--future is only used with --forecast", "add --forecast FILE")
    description = read_config(config, settings["overrides"])
    options, (source, *others) = description.data_options, data_sources(description)
    if options.type != "series" or not options.horizon:
        raise NetrunnerError("--forecast is for a series with a horizon", "use predict afterwards")
    if others:
        cause = "the training file ends before the valid file, so its forecast would be of the past"
        raise NetrunnerError(cause, "join the two files, and use valid_fraction")
    assert isinstance(source, Path)
    refuse_overwriting(output, [config, weights, source, future])
    if (options.known or future) and weights is None:  # a faulty plan needn't wait for training
        data = open_data(description)
        inputs_for(data.codec, Network(data.config, data.codec.shape), source, future=future)
    run = train(config, weights, **settings)
    if run.leads:
        model = load(run.best, device=settings["device"], threads=settings["threads"])
        write_table(model, source, output, future=future)
        if not settings["quiet"]:
            note(f"Wrote {output}")
    return run
