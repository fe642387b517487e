"""From a given config to the final one: open the study, search, and size the ensemble."""

import pickle
from contextlib import ExitStack, closing
from dataclasses import asdict, replace

import optuna

from netrunner.config import Config, config_from_dict
from netrunner.config.overrides import PATH_KEYS
from netrunner.config.sections import Section
from netrunner.data import open_data
from netrunner.data.pipeline import Dataset
from netrunner.evaluation.report import format_figure
from netrunner.evaluation.scorecard import higher_is_better
from netrunner.support.wording import counted
from netrunner.tuning.plan import Plan, final_config
from netrunner.tuning.ranking import Ranking, is_given
from netrunner.tuning.search import Search, SearchContext, queue_first_trials
from netrunner.tuning.space import DefaultSpace, GivenSpace
from netrunner.tuning.worker import Worker

_STUDY = "tune"


def decide_final_config(
    given: Config, searched: Section | None, metric: str | None, context: SearchContext
) -> Config:
    """What an earlier, unfinished search in the folder had decided still stands."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    world, folder = context.world, context.folder
    studies = optuna.get_all_study_summaries(folder.storage(), include_best_trial=False)
    decided = world.gather(studies[0].user_attrs if studies else {})[0]
    if parts := decided.get("final"):
        paths = {key: path for key in PATH_KEYS if (path := getattr(given.data, key))}
        parts["data"] |= paths
        return replace(config_from_dict(parts, given.source, (), given.folder), frames=given.frames)
    with ExitStack() as held:
        # The workers start while the data is read.
        workers = [held.enter_context(closing(Worker())) for _ in range(context.threads)]
        given = replace(given, dataset=pickle.dumps(Dataset.read(given)))
        search = _open_search(given, searched, metric, decided.get("plan"), context)
        try:
            ranking = world.gather(search.run(workers))[0]
        except KeyboardInterrupt:
            kept = f"; the best model so far is {folder.best}" * folder.best.exists()
            world.say(f"interrupted: run the same command to resume the search{kept}")
            raise
    world.say(_outcome(search, ranking))
    seconds, passes = context.budget - search.context.elapsed, search.passes(ranking.chosen)
    winner = search.config_of(ranking.chosen)
    final = final_config(winner, given, seconds, passes, context.device, context.threads, world)
    if world.leads:
        folder.keep_config(final)
        search.study.set_user_attr("final", final.to_dict())
    return replace(final, dataset=given.dataset)


def _open_search(
    given: Config,
    searched: Section | None,
    metric: str | None,
    stored: dict | None,
    context: SearchContext,
) -> Search:
    world, data = context.world, open_data(given)
    world.say(*given.notes, *data.notes)
    space = (
        GivenSpace(given, searched) if searched and searched.entries else DefaultSpace(given, data)
    )
    plan = (
        Plan(**stored) if stored else Plan.make(given, data, metric, context.budget, context.device)
    )
    plan, study = world.gather(plan)[0], None
    if world.leads:
        study = _open_study(given, plan, context)
        study.set_user_attr("plan", asdict(plan))
        queue_first_trials(study, space)
    world.gather(None)
    study = study or _open_study(given, plan, context)
    outcomes = [each.user_attrs.get("outcome", {}) for each in study.trials]
    spent = max((each.get("elapsed", 0) for each in outcomes), default=0) if stored else 0
    if spent:
        world.say(f"resuming the search in {context.folder.path}, after {spent:.0f} s")
    cores = counted(sum(world.gather(context.threads)), "core")
    shortened = f", after {plan.shortening:.0%} of their updates" * (plan.shortening < 1)
    judged = f"by {plan.metric} on {counted(len(plan.folds), 'fold')}{shortened}"
    world.say(f"searching on {cores}, into {context.folder.path}; trials are scored {judged}")
    return Search(given, space, plan, study, replace(context, started=context.started - spent))


def _open_study(given: Config, plan: Plan, context: SearchContext) -> optuna.Study:
    storage = context.folder.storage()
    # Another seed for each rank, and after resuming, or they would draw the same trials.
    seed = hash((given.net.seed, context.world.share.rank, context.folder.journal.stat().st_size))
    return optuna.create_study(
        storage=storage,
        sampler=optuna.samplers.TPESampler(n_startup_trials=6, seed=seed % (1 << 32)),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=4),
        study_name=_STUDY,
        direction="maximize" if higher_is_better(plan.metric) else "minimize",
        load_if_exists=True,
    )


def _outcome(search: Search, ranking: Ranking) -> str:
    metric, chosen = search.plan.metric, ranking.chosen
    trials = counted(sum(each.state.is_finished() for each in search.study.trials), "trial")
    if is_given(chosen):
        return f"of {trials}, none was significantly better than the given config, so it is kept"
    given = format_figure(metric, ranking.given.value or 0) if ranking.given else "no result"
    scores = f"{metric} {format_figure(metric, chosen.value or 0)}, against {given}"
    return f"of {trials}, trial {chosen.number} is chosen: {scores} for the given config"
