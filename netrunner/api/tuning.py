"""`tune`: from a config and a budget of time to a better model."""

import json
import shutil
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from math import isfinite
from time import monotonic
from typing import TYPE_CHECKING

from netrunner.api.training import Run, train
from netrunner.config import Config
from netrunner.config.overrides import PATH_KEYS, Overrides, parse_overrides
from netrunner.config.reading import ConfigSource, as_config
from netrunner.config.sections import Section
from netrunner.data.digests import data_digests
from netrunner.support.errors import NetrunnerError
from netrunner.support.extras import require_package
from netrunner.support.files import FilePath
from netrunner.support.processes import command_line
from netrunner.support.resources import usable_cores
from netrunner.training.checks import check_config
from netrunner.training.joining import join_world
from netrunner.training.run.locating import config_path

if TYPE_CHECKING:
    from netrunner.tuning.search import SearchContext


def tune(
    config: ConfigSource,
    budget: float = 60,
    *,
    out: FilePath | None = None,
    metric: str | None = None,
    overrides: Overrides = (),
    seed: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    quiet: bool = False,
) -> Run:
    """Search as `netrunner tune` does, for `budget` seconds in all, and give the final run.

    An unfinished search of the same config and data goes on. The other keywords are `train`'s.
    """
    started = monotonic()
    require_package("optuna", "tune")
    from netrunner.tuning.deciding import decide_final_config
    from netrunner.tuning.folder import claimed_folder
    from netrunner.tuning.plan import with_one_split
    from netrunner.tuning.search import SearchContext

    world = join_world(quiet)
    if not (budget > 0 and isfinite(budget)):
        raise NetrunnerError(f"the budget must be a positive number of seconds, not {budget:g}")
    with ExitStack() as held:
        with world.failing_together():
            given = as_config(config, parse_overrides(overrides, seed))
            space = (config if isinstance(config, Config) else given).sections.get("tune")
            check_config(given)
            identity = _identity(given, space, metric)
            folder = claimed_folder(out, config_path(config).stem, identity, world, held)
            context = SearchContext(
                folder, world, device, threads or usable_cores(), budget, started
            )
            final = decide_final_config(with_one_split(given), space, metric, context)
        return _train_final(final, context, quiet)


def _identity(config: Config, space: Section | None, metric: str | None) -> str:
    digests, parts = data_digests(config), config.to_dict()
    parts["data"] = {key: x for key, x in parts["data"].items() if key not in PATH_KEYS}
    searched = {key: entry.value for key, entry in space.entries.items()} if space else {}
    return sha256(json.dumps([parts, digests, searched, metric], default=str).encode()).hexdigest()


def _train_final(config: Config, context: "SearchContext", quiet: bool) -> Run:
    folder, final = context.folder, context.folder.final_run
    resume = context.world.gather(final.checkpoint.exists())[0]
    if final.summary.exists():
        context.world.say(
            f"the search in {folder.path} is already finished; for a new one, choose another --out"
        )
        quiet = True
    device, threads = context.device, context.threads
    run = train(config, out=final.path, resume=resume, device=device, threads=threads, quiet=quiet)
    if run.leads:
        folder.keep_weights(run.best)
        shutil.rmtree(folder.trial_weights, ignore_errors=True)
    command = run.predict_command.replace(command_line([run.best]), command_line([folder.best]))
    return replace(run, folder=folder.path, best=folder.best, predict_command=command)
