"""How a search judges its trials and spends its time. It is decided once, and kept for resuming."""

from dataclasses import dataclass, replace
from math import ceil
from time import monotonic
from typing import Self

import numpy as np

from netrunner.backends import open_backend
from netrunner.config import Config
from netrunner.data import open_data
from netrunner.data.batching.examples import Examples
from netrunner.data.batching.splitting import latest_fraction, validates_in_time
from netrunner.data.training_data import TrainingData
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.scoring import score
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, DivergedError, NetrunnerError, suggest
from netrunner.training.checks import check_network
from netrunner.training.world import World
from netrunner.tuning.space import changed, with_length
from netrunner.tuning.trial import seconds_to_train

MOST_MEMBERS = 8
_TRIAL_SHARE = 1 / 8  # of the budget, for the given config's trial
_FINAL_SHARE = 0.55
_ENOUGH_EXAMPLES, _ENOUGH_BLOCKS = 1000, 10  # for trials to be judged on
_MOST_FOLDS = 9
_MOST_LENGTHENING = 1.3  # of the final run, to use the time that is left
_SHORT_RUN = 0.7  # of the winner's length; one member is trained rather than several for less
_UNRANKED = ("loss", "coverage", "bias")


def with_one_split(config: Config) -> Config:
    """The split that the final score is from. With folds, that is the first of them."""
    options = config.data_options
    if config.has_source("valid") or (options.valid_fraction and not options.folds):
        return config
    in_time = validates_in_time(config)
    fraction = (latest_fraction(config) if in_time else 1 / options.folds) if options.folds else 0.1
    return changed(config, {"data.folds": None, "data.valid_fraction": fraction})


@dataclass(frozen=True)
class Plan:
    metric: str
    folds: list[int]  # never the first, which is kept for the final score
    shortening: float  # of every trial's run
    trial_seconds: float  # of the given config, over all folds

    @classmethod
    def make(
        cls, config: Config, data: TrainingData, metric: str | None, budget: float, device: str
    ) -> Self:
        metric = _checked_metric(data, metric, device)
        try:
            seconds = seconds_to_train(
                trial_config(config, config, 0), device, 1, World(), budget / 2
            )
        except DivergedError:  # another rate may not
            seconds = budget * _TRIAL_SHARE
        shortening = min(budget * _TRIAL_SHARE / max(seconds, 1e-3), 1)
        wanted = 1
        if isinstance(held := data.held_back, Examples):
            # Scores differ more between subjects or periods than the count of rows suggests.
            blocks = _ENOUGH_BLOCKS if held.blocks is None else len(np.unique(held.blocks))
            wanted = max(ceil(_ENOUGH_EXAMPLES / held.count), ceil(_ENOUGH_BLOCKS / blocks))
        count = max(min(wanted, _MOST_FOLDS, int(budget * _TRIAL_SHARE / max(seconds, 1e-3))), 1)
        folds = _usable_folds(config, count)
        return cls(metric, folds, shortening, len(folds) * seconds * shortening)

    def config_for(self, candidate: Config, given: Config, fold: int) -> Config:
        shortened = with_length(candidate, self.shortening) if self.shortening < 1 else candidate
        return trial_config(shortened, given, fold)

    def seconds_for_final(
        self, fit_seconds: float, passes: float, budget: float, cores: int
    ) -> float:
        """To keep for the ensemble, given the time of one of its fits in a trial."""
        one_round = 1.15 * passes * fit_seconds / self.shortening
        rounds = min(int(_FINAL_SHARE * budget / max(one_round, 1e-3)), ceil(MOST_MEMBERS / cores))
        return min(max(rounds, 1) * one_round + min(1.2, 0.1 * budget), 0.7 * budget)


def trial_config(candidate: Config, given: Config, fold: int) -> Config:
    """One member, which validates on a part of the training file."""
    keys = dict.fromkeys(
        ["net.ensemble", "net.refit", "data.valid", "data.valid_target", "data.folds"]
    )
    config = changed(
        candidate,
        keys | ({} if given.data_options.valid_fraction else {"data.valid_fraction": None}),
    )
    frames = {key: each for key, each in given.frames.items() if key == "train"}
    return replace(config, fold=fold, dataset=given.dataset, frames=frames)


def _usable_folds(config: Config, count: int) -> list[int]:
    """A validation file is kept for the final score, and then the first fold is free to use."""
    first, folds = int(not config.has_source("valid")), list[int]()
    fraction, in_time = config.data_options.valid_fraction or 0.1, validates_in_time(config)
    # In time order, each fold has less to train on than the one before it.
    last = max(int((0.5 if in_time else 1) / fraction + 1e-6), 2)
    for fold in range(first, last):
        try:
            if open_data(trial_config(config, config, fold)).has_validation:
                folds.append(fold)
        except NetrunnerError:
            break
        if len(folds) == count:
            break
    if not folds:
        cause = "there is too little data to give the trials validation rows of their own"
        raise ConfigError(cause, "lower valid_fraction", config.where("data", "valid_fraction"))
    return folds


def _checked_metric(data: TrainingData, metric: str | None, device: str) -> str:
    """Untrained weights show which scores this data has."""
    network = Network(data.config, data.codec.shape).member(0)
    check_network(network, data, 1)
    if not data.has_validation:
        cause = "there are no validation rows to score the trials on"
        raise ConfigError(cause, "add rows, or raise valid_fraction", data.config.where("data"))
    weights = Arena(network, open_backend(device, "float32", 1))
    weights.load(network.fresh_weights())
    card = score(Predictor(weights), data.codec, data.held_back, data.config.source, brief=True)
    scores, _ = card.model_scores(ranges=False)
    names = [name for name, x in scores.items() if isinstance(x, float) and name not in _UNRANKED]
    if metric and metric.lower() not in names:
        cause = f"trials on this data can't be ranked by '{metric}'"
        raise NetrunnerError(cause, suggest(metric, names))
    # Where many values are 0, the median often is too, and its error can't tell trials apart.
    intermittent = "wql" in names and data.config.topology.losses[0].trains_mean
    return (metric or ("wql" if intermittent else card.headline(scores))).lower()


def final_config(
    winner: Config,
    given: Config,
    seconds: float,
    passes: float,
    device: str,
    threads: int,
    world: World,
) -> Config:
    """The largest ensemble that can be trained, and refitted, in this time."""
    keys = {"net.refit": None if given.has_source("valid") else 1, "net.patience": None}
    for members in dict.fromkeys([min(threads, MOST_MEMBERS), 1]):
        config = replace(changed(winner, keys | {"net.ensemble": members}), dataset=given.dataset)
        start = monotonic()
        one_round = 1.05 * passes * seconds_to_train(config, device, threads, world, seconds)
        seconds = min(world.gather(seconds - (monotonic() - start)))
        affordable = max(seconds - 0.5, seconds / 2, 0) / max(one_round, 1e-3)
        if affordable > _SHORT_RUN:
            break
    rounds = max(min(int(affordable + 0.2), MOST_MEMBERS // members), 1)
    config = changed(config, {"net.ensemble": members * rounds})
    length = min(max(affordable / rounds, 0.01), _MOST_LENGTHENING)
    if length < _SHORT_RUN:
        world.say(
            f"the budget leaves time for only {length:.0%} of the final model's updates, so train "
            "may give a better model; to avoid that, raise --budget"
        )
    return with_length(config, length)
