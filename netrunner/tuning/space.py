"""The configs that a search may try: around the given one, or as its [tune] section says."""

import re
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from math import ceil
from typing import Any

from optuna import Trial
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import TypeAdapter

from netrunner.config import Config, config_from_dict
from netrunner.config.data_options import AUGMENTATION, DataOptions
from netrunner.config.overrides import Override
from netrunner.config.run_length import rescaled_schedule
from netrunner.config.sections import Entry, Section
from netrunner.data.training_data import TrainingData
from netrunner.support.errors import ConfigError

Choices = dict[str, Any]  # a value for each of a space's distributions

GIVEN = "given"
_RANGE = re.compile(r"\s*([-+.\deE]*\d)\s*\.\.\s*([-+.\deE]+)\s*")
# Trials that differed in these would not be scored on the same values.
_FIXED_KEYS = {"type", "train", "valid", "valid_fraction", "folds", "split_seed", "group", "id"}
_FIXED_KEYS |= {"target", "task", "horizon", "time", "season", "max_validation", "symbols"}
_FIXED_KEYS |= {"ensemble", "refit", "gaps", "duplicates", "outliers", "missing", "frequency"}
_FIXED_KEYS |= {"train_target", "valid_target", "target_audio", "sample_rate", "target_channel"}
# A table's features decide its split, and a text is easier to predict in fewer distinct words.
_FIXED_KEYS_BY_TYPE = {"table": {"features"}, "text": {"min_count", "max_words", "lowercase"}}


class Space:
    distributions: dict[str, BaseDistribution]
    first_choices: list[Choices]  # to try in order, after the given config

    def config(self, choices: Choices) -> Config:
        """Raises a ConfigError if they don't make one."""
        raise NotImplementedError

    def choose(self, trial: Trial) -> None:
        for name, each in self.distributions.items():
            if isinstance(each, CategoricalDistribution):
                trial.suggest_categorical(name, each.choices)
            elif isinstance(each, IntDistribution):
                trial.suggest_int(name, each.low, each.high, log=each.log)
            elif isinstance(each, FloatDistribution):
                trial.suggest_float(name, each.low, each.high, log=each.log)


def changed(config: Config, changes: dict[str, Any]) -> Config:
    """As `--set` would change it, except that None removes a key of net or data."""
    parts = config.to_dict()
    for name in [name for name, value in changes.items() if value is None]:
        section, _, key = name.partition(".")
        parts[section].pop(key, None)
    overrides = [Override.of(name, value) for name, value in changes.items() if value is not None]
    result = config_from_dict(parts, config.source, overrides, config.folder)
    return replace(result, frames=config.frames)


def with_length(config: Config, factor: float) -> Config:
    schedule = rescaled_schedule(config.to_dict()["net"], factor)
    return changed(config, {f"net.{key}": value for key, value in schedule.items()})


class DefaultSpace(Space):
    """The given config or one of the recipe's alternatives, with its settings times factors."""

    def __init__(self, config: Config, data: TrainingData) -> None:
        self._networks = {GIVEN: config, **_alternatives(config, data)}
        factors: dict[str, BaseDistribution] = {
            "width": CategoricalDistribution((0.5, 1, 1.5, 2)),
            "length": CategoricalDistribution((0.5, 1, 2)),
            "rate": FloatDistribution(0.25, 4, log=True),
            "decay": FloatDistribution(0.1, 10, log=True),
            "dropout": FloatDistribution(0.3, 3, log=True),
            "augmentation": FloatDistribution(0.4, 2.5, log=True),
            "look_back": CategoricalDistribution((0.5, 1, 2)),
        }
        used = {name for name in factors for x in self._networks.values() if _scaled(x, name, 2)}
        factors = {name: each for name, each in factors.items() if name in used | {"length"}}
        self.distributions = {"network": CategoricalDistribution(list(self._networks)), **factors}
        plain = {"network": GIVEN} | dict.fromkeys(factors, 1)
        self.first_choices = [plain | {"network": name} for name in list(self._networks)[1:]]
        self.first_choices.append(
            plain | {"length": 2} | ({"width": 1.5} if "width" in used else {})
        )

    def config(self, choices: Choices) -> Config:
        config, changes = self._networks[choices["network"]], dict[str, Any]()
        for name, factor in choices.items():
            changes |= _scaled(config, name, factor) if factor != 1 else {}
        return with_length(changed(config, changes), choices["length"])


def _alternatives(config: Config, data: TrainingData) -> dict[str, Config]:
    recipe = f"netrunner.recipes.{config.data_options.kind}"
    propose = getattr(import_module(recipe), "alternatives", None) if find_spec(recipe) else None
    return propose(config, data) if propose else {}


def _scaled(config: Config, name: str, factor: float) -> dict[str, Any]:
    """The keys that one factor changes."""
    net, options, layers = config.net, config.data_options, list(enumerate(config.layers))
    match name:
        case "rate":
            return {"net.learning_rate": _rounded(net.learning_rate * factor)}
        case "decay" if net.decay:
            return {"net.decay": _rounded(net.decay * factor)}
        case "width":
            sized = [(at, x) for at, x in layers if isinstance(vars(x).get("output"), int)]
            last = max((at for at, x in layers if "output" in vars(x)), default=0)
            hidden = [(at, vars(x)["output"]) for at, x in sized if at < last and not x.freeze]
            return {f"{at}.output": ceil(units * factor / 4) * 4 for at, units in hidden}
        case "dropout":  # its odds are scaled, so that it stays below 1
            chances = {at: vars(x)["probability"] for at, x in layers if x.section == "dropout"}
            odds = {at: factor * chance / (1 - chance) for at, chance in chances.items()}
            return {f"{at}.probability": round(each / (1 + each), 2) for at, each in odds.items()}
        case "augmentation":
            scaled = {key: getattr(options, key) * factor for key in sorted(AUGMENTATION)}
            return {f"data.{k}": _rounded(min(x, _highest(k))) for k, x in scaled.items() if x}
        case "look_back" if options.type == "series":
            steps = ceil(net.time_steps / options.rows_per_step * factor)
            return {"net.time_steps": max(steps, 2) * options.rows_per_step}
        case "look_back" if options.window:
            return {"data.window": ceil(options.window * factor)}
    return {}


def _highest(key: str) -> float:
    """The limit of a key of [data], or a little less if the limit itself is not allowed."""
    schema = TypeAdapter(DataOptions.model_fields[key].rebuild_annotation()).json_schema()
    return schema.get("maximum") or 0.9 * schema["exclusiveMaximum"]


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


class GivenSpace(Space):
    """Each key of [tune] is one that `--set` takes, with a range `LOW..HIGH` or some choices."""

    def __init__(self, config: Config, section: Section) -> None:
        self._config, self.first_choices = config, list[Choices]()
        self.distributions = {
            key: _distribution(key, x, config) for key, x in section.entries.items()
        }
        for key, each in self.distributions.items():
            ends = each.choices if isinstance(each, CategoricalDistribution) else _ends(each)
            for value in ends:
                try:
                    self.config({key: value})
                except ConfigError as error:
                    raise ConfigError(error.cause, error.fix, section.locate(key)) from None

    def config(self, choices: Choices) -> Config:
        values = {k: float(f"{x:.3g}") if isinstance(x, float) else x for k, x in choices.items()}
        return changed(self._config, values)


def _ends(distribution: Any) -> tuple[float, float]:
    return distribution.low, distribution.high


def _distribution(key: str, entry: Entry, config: Config) -> BaseDistribution:
    section, _, name = key.partition(".")
    fixed = _FIXED_KEYS | _FIXED_KEYS_BY_TYPE.get(config.data_options.type, set())
    if section in ("net", "data") and name in fixed:
        cause = f"{key} can't be searched, because the trials' scores would not be comparable"
        raise ConfigError(cause, f"set it in [{section}]", entry.where)
    value = entry.value
    if isinstance(value, list | tuple) and value:
        return CategoricalDistribution([str(each) for each in value])
    if ends := _RANGE.fullmatch(str(value)):
        try:
            low, high = map(float, ends.groups())
            wide = 0 < 8 * low <= high
            if all(each.isdecimal() for each in ends.groups()):
                return IntDistribution(int(low), int(high), log=wide)
            return FloatDistribution(low, high, log=wide)
        except (ValueError, OverflowError):
            fix = "write two numbers, the lower first, as in 0.001..0.01"
            raise ConfigError(f"'{value}' is not a range", fix, entry.where) from None
    choices = str(value).split("|" if "|" in str(value) else ",")
    return CategoricalDistribution([each.strip() for each in choices])
