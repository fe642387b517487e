"""One fit of one config on one fold, scored on one metric. It runs in a worker process."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np

from netrunner.backends import open_backend
from netrunner.config import Config
from netrunner.config.data_options import AUGMENTATION
from netrunner.data import open_data
from netrunner.data.codec import Codec
from netrunner.data.training_data import TrainingData
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.scorecard import Scorecard
from netrunner.evaluation.scoring import calibrated, score
from netrunner.network.members import Arrays
from netrunner.network.wiring import Network
from netrunner.training.checks import check_memory, check_network
from netrunner.training.fit import Callback, Fitting, fit
from netrunner.training.world import World
from netrunner.weights import SavedModel, write_weights

_TIMED_SECONDS = 0.3  # of updates, from which the time of a whole fit is judged


@dataclass(frozen=True)
class Task:
    config: Config  # whose `fold` says which rows validate
    metric: str
    device: str
    seconds: float  # that it may take
    weights: Path | None  # where to keep them; and only then is it judged halfway


class FoldScore(NamedTuple):
    value: float
    left_out: list[float]  # with each block left out in turn
    seconds: float  # of training alone
    best_share: float  # of the schedule, at the best step


class Abandoned(NamedTuple):
    reason: str
    seconds: float = 0  # of training


class Clock(Callback):
    """Times the updates after the first, which compiles."""

    pause_seconds = 0.1

    def __init__(self, timed: float = _TIMED_SECONDS) -> None:
        self._timed = timed
        self.seconds_left = self.seconds_in_all = 0.0  # until enough updates are timed
        self.seconds_trained = 0.0
        self._first: tuple[float, int] | None = None

    def on_pause(self, fitting: Fitting) -> None:
        now, step = monotonic(), fitting.progress.step
        started, first_step = self._first = self._first or (now, step)
        self.seconds_trained = now - started
        if step > first_step and (now - started > self._timed or fitting.finished):
            each = (now - started) / (step - first_step)
            self.seconds_left = each * (fitting.total - step)
            self.seconds_in_all = each * fitting.total


class _Probe(Clock):
    def on_pause(self, fitting: Fitting) -> None:
        super().on_pause(fitting)
        fitting.stop_requested = bool(self.seconds_in_all)


def seconds_to_train(
    config: Config, device: str, threads: int, world: World, budget: float
) -> float:
    """For one fit, judged from its first updates."""
    start, probe = monotonic(), _Probe(np.clip(budget / 60, _TIMED_SECONDS, 5))
    data = open_data(config, None, world.share)
    network, preparing = Network(data.config, data.codec.shape), monotonic() - start
    backend = open_backend(device, config.net.precision, threads)
    check_memory(network, data, backend)
    fit(network, data, backend, [probe], world=world, until=1)
    return max(world.gather(preparing + probe.seconds_in_all))


class _Referee(Clock):
    """Stops a fit that would take too long, or that is far behind the others halfway."""

    def __init__(self, deadline: float, goes_on: Callable[[Arrays], bool] | None) -> None:
        super().__init__()
        self._deadline, self._goes_on, self.verdict = deadline, goes_on, ""

    def on_pause(self, fitting: Fitting) -> None:
        super().on_pause(fitting)
        if monotonic() + self.seconds_left > self._deadline and not fitting.finished:
            self.verdict = "too slow for the time left"
        elif self._goes_on and fitting.state.best and 2 * fitting.progress.step >= fitting.total:
            self.verdict = (
                "" if self._goes_on(fitting.state.best) else "worse than the median trial halfway"
            )
            self._goes_on = None
        fitting.stop_requested = bool(self.verdict)


class PreparedFolds:
    """Keeps each fold's examples for as long as trials differ only in how they train on them."""

    def __init__(self) -> None:
        self.dataset: bytes | None = None
        self._key: object = None
        self._folds: dict[int | None, TrainingData] = {}

    def data_for(self, config: Config) -> TrainingData:
        self.dataset = config.dataset or self.dataset
        options = config.data_options.model_dump(exclude=set(AUGMENTATION))
        layers = [(layer.section, layer.pools_steps) for layer in config.layers]
        if (key := (options, config.net.time_steps, layers)) != self._key:
            self._key, self._folds = key, {}
        if config.fold not in self._folds:
            self._folds[config.fold] = open_data(replace(config, dataset=self.dataset))
        return self._folds[config.fold].with_config(config)


def run_trial(
    task: Task, folds: PreparedFolds, goes_on: Callable[[float], bool]
) -> FoldScore | Abandoned:
    """`goes_on` is told the score halfway."""
    deadline, data = monotonic() + task.seconds, folds.data_for(task.config)
    network = Network(data.config, data.codec.shape)
    check_network(network, data, 1)
    backend = open_backend(task.device, network.config.net.precision, 1)
    check_memory(network, data, backend)
    predictor = Predictor(Arena(network, open_backend(task.device, "float32", 1)))
    scoring_seconds = 0.0

    def scored(arrays: Arrays) -> tuple[Scorecard, Codec]:
        predictor.weights.load(arrays)
        codec = calibrated(predictor, data.codec, data.held_back)
        return score(predictor, codec, data.held_back, task.config.source, brief=True), codec

    def is_promising(arrays: Arrays) -> bool:
        nonlocal scoring_seconds
        start = monotonic()
        answer = goes_on(scored(arrays)[0].model_scores(ranges=False)[0][task.metric])
        scoring_seconds += monotonic() - start
        return answer

    referee = _Referee(deadline, is_promising if task.weights else None)
    fitting = fit(network, data, backend, [referee])
    seconds = referee.seconds_trained - scoring_seconds
    if not fitting.finished:
        return Abandoned(referee.verdict, seconds)
    (card, codec), progress = scored(fitting.state.best), fitting.progress
    if task.weights:
        saved = SavedModel(network, fitting.state.best, codec, progress.best_step)
        write_weights(task.weights, replace(saved, seen=progress.best_seen))
    scores, left_out = card.model_scores()
    rest = left_out.get(task.metric, np.zeros(0)).tolist()
    return FoldScore(scores[task.metric], rest, seconds, progress.best_step / fitting.total)
