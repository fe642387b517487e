"""The search itself: a thread for each worker asks Optuna for a trial, runs it and tells."""

from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from math import inf
from statistics import fmean
from time import monotonic

import optuna
from optuna.trial import FrozenTrial, TrialState

from netrunner.config import Config
from netrunner.evaluation.report import format_figure
from netrunner.support.errors import ConfigError, NetrunnerError
from netrunner.support.wording import counted
from netrunner.training.world import World
from netrunner.tuning.folder import SearchFolder
from netrunner.tuning.plan import Plan
from netrunner.tuning.ranking import Ranking, fold_scores, is_given, rank
from netrunner.tuning.space import Space
from netrunner.tuning.trial import Abandoned, FoldScore, Task
from netrunner.tuning.worker import Worker

_LOOK_SECONDS, _LINE_SECONDS = 0.5, 5
_SLOWEST = 4  # times the given config's time, or else this share of the budget:
_SLOWEST_SHARE = 0.05


@dataclass(frozen=True)
class SearchContext:
    """Where a search runs, and for how long."""

    folder: SearchFolder
    world: World
    device: str
    threads: int
    budget: float
    started: float  # on a resumed search's clock, as if it had never stopped

    @property
    def elapsed(self) -> float:
        return monotonic() - self.started


def queue_first_trials(study: optuna.Study, space: Space) -> None:
    """Those that a kill or Ctrl-C cut short are queued again."""
    for trial in study.get_trials(False, [TrialState.RUNNING]):
        study.tell(trial.number, state=TrialState.FAIL)
    tried = [x for x in study.trials if "outcome" in x.user_attrs or x.state == TrialState.WAITING]
    if not any(map(is_given, tried)):
        study.enqueue_trial({}, {"given": True})
    queued = {each.user_attrs.get("queued") for each in tried}
    for number, choices in enumerate(space.first_choices):
        if number not in queued:
            study.enqueue_trial(choices, {"queued": number})


@dataclass
class Search:
    given: Config
    space: Space
    plan: Plan
    study: optuna.Study
    context: SearchContext
    _ranking: Ranking | None = None
    _stopping: bool = False

    def run(self, workers: list[Worker]) -> Ranking:
        """The leader keeps the best so far in the folder, whatever ends the search."""
        next_line = monotonic() + _LINE_SECONDS
        with ThreadPoolExecutor(len(workers)) as pool:
            running = {pool.submit(self._work, worker) for worker in workers}
            try:
                while running:
                    done, running = wait(running, _LOOK_SECONDS, FIRST_EXCEPTION)
                    for each in done:
                        each.result()
                    if self._take_stock() or monotonic() > next_line:
                        next_line = monotonic() + max(_LINE_SECONDS, self.context.budget / 30)
                        self._show_progress()
            finally:
                self._stopping = True
                for worker in workers:
                    worker.close()
                self._take_stock()
        self.context.world.gather(None)  # until every rank's trials are in
        self._take_stock()
        if self._ranking is None:
            notes = (x.user_attrs.get("outcome", {}).get("note") for x in self.study.trials)
            cause = f"no trial finished: {next(filter(None, notes), 'there was no time for one')}"
            raise NetrunnerError(cause, "raise the budget, or check that train takes the config")
        return self._ranking

    def config_of(self, trial: FrozenTrial) -> Config:
        return self.given if is_given(trial) else self.space.config(trial.params)

    def passes(self, trial: FrozenTrial) -> float:
        """Fits in the final run, where a refit stops at the best step."""
        best = max(each.best_share for each in fold_scores(trial))
        return 1 if self.given.has_source("valid") else 1 + min(best + 0.25, 1)

    def _seconds_left(self) -> float:
        plan, fit_seconds, passes = self.plan, self.plan.trial_seconds / len(self.plan.folds), 2.0
        if self._ranking:
            fit_seconds = fmean(each.seconds for each in fold_scores(self._ranking.chosen))
            passes = self.passes(self._ranking.chosen)
        kept = plan.seconds_for_final(
            fit_seconds, passes, self.context.budget, self.context.threads
        )
        return self.context.budget - kept - self.context.elapsed

    def _work(self, worker: Worker) -> None:
        while not self._stopping:
            waiting = self.study.get_trials(False, [TrialState.WAITING])
            if self._seconds_left() < self.plan.trial_seconds and not any(map(is_given, waiting)):
                return
            trial = self.study.ask()
            if not trial.user_attrs.get("given"):
                self.space.choose(trial)
            self._judge(trial, worker)

    def _judge(self, trial: optuna.Trial, worker: Worker) -> None:
        scores, end = self._score_folds(trial, worker)
        if self._stopping:
            return
        note = end.reason if isinstance(end, Abandoned) else end or ""
        seconds = sum(getattr(each, "seconds", 0) for each in [*scores, end])
        outcome = {"folds": scores, "note": note, "seconds": seconds}
        outcome["elapsed"] = self.context.elapsed
        trial.set_user_attr("outcome", outcome)
        if end is None:
            self.study.tell(trial, fmean(each.value for each in scores))
        else:
            state = TrialState.PRUNED if isinstance(end, Abandoned) else TrialState.FAIL
            self.study.tell(trial, state=state)
            self.context.folder.weights_of(trial.number).unlink(missing_ok=True)

    def _score_folds(
        self, trial: optuna.Trial, worker: Worker
    ) -> tuple[list[FoldScore], Abandoned | str | None]:
        """And what ended the trial early, if anything did."""
        plan, scores, given = self.plan, list[FoldScore](), bool(trial.user_attrs.get("given"))

        def goes_on(value: float, step: int = 0) -> bool:
            trial.report(value, step)
            return given or not trial.should_prune()

        slowest = max(_SLOWEST * plan.trial_seconds + 2, _SLOWEST_SHARE * self.context.budget)
        deadline = monotonic() + (inf if given else min(slowest, self._seconds_left()))
        for fold in plan.folds:
            try:
                candidate = self.given if given else self.space.config(trial.params)
                config = plan.config_for(candidate, self.given, fold)
            except ConfigError as error:
                return scores, error.cause
            seconds = (deadline - monotonic()) / (len(plan.folds) - len(scores))
            weights = None if scores else self.context.folder.weights_of(trial.number).absolute()
            reply = worker.run(
                Task(config, plan.metric, self.context.device, seconds, weights), goes_on
            )
            if not isinstance(reply, FoldScore):
                return scores, reply
            scores.append(reply)
            mean = fmean(each.value for each in scores)
            if fold != plan.folds[-1] and not goes_on(mean, len(scores)):
                folds = counted(len(scores), "fold")
                return scores, Abandoned(f"worse than the median trial after {folds}")
        return scores, None

    def _take_stock(self) -> bool:
        """Whether there is a new best."""
        trials, earlier = self.study.get_trials(False), self._ranking
        self._ranking = ranking = rank(trials, self.plan.metric)
        if not (ranking and self.context.world.leads):
            return False
        if not earlier or ranking.chosen.number != earlier.chosen.number:
            self.context.folder.keep_weights(self.context.folder.weights_of(ranking.chosen.number))
            self.context.folder.keep_config(self.config_of(ranking.chosen))
        for trial in ranking.hopeless:
            self.context.folder.weights_of(trial.number).unlink(missing_ok=True)
        if self._stopping or not earlier or ranking.best.number != earlier.best.number:
            self.context.folder.write_trials(
                trials, self.plan.metric, list(self.space.distributions)
            )
        return not earlier or ranking.best.number != earlier.best.number

    def _show_progress(self) -> None:
        count = sum(each.state.is_finished() for each in self.study.get_trials(False))
        line = f"{self.context.elapsed:4.0f} s  {counted(count, 'trial')}"
        if ranking := self._ranking:
            metric, best = self.plan.metric, ranking.best
            line += f"  best {metric} {format_figure(metric, best.value or 0)}"
            line += " (the given config)" if is_given(best) else f" (trial {best.number})"
        self.context.world.say(line)
