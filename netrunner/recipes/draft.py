"""A config with comments, written as cfg or YAML."""

import json
from dataclasses import dataclass, field, replace
from math import ceil, floor, log10
from pathlib import Path
from typing import Any, NamedTuple

from netrunner.config.cfg_syntax import format_value
from netrunner.config.data_options import DataOptions
from netrunner.data.training_data import FORWARD_COST, validation_cost

# A default run is sized to this many floating-point operations: 20 seconds or so on two cores.
BUDGET = 2e12
_VALIDATIONS = 10
_VALIDATION_SHARE = 0.05  # of the work of a run
_COMMENT_COLUMN = 24


class Commented(NamedTuple):
    """A value, with a comment to stand beside it."""

    value: Any
    comment: str


Keys = dict[str, Any]
AVERAGED = {"average": Commented(0.98, "saves a moving average of the weights, which is steadier")}


@dataclass
class Draft:
    """A key whose value is None or empty is left out."""

    summary: str
    net: Keys
    data: Keys
    layers: list[tuple[str, Keys]]
    findings: list[str] = field(default_factory=list)  # to tell the user

    def with_paths(self, paths: dict[str, str]) -> "Draft":
        relative = "relative to this file"
        keys = {
            key: Commented(path, relative * (not Path(path).is_absolute()))
            for key, path in paths.items()
        }
        return replace(self, data=self.data | keys)

    def text(self, as_yaml: bool, commands: list[str]) -> str:
        lines = [f"# {line}" for line in [self.summary, *(f"  {each}" for each in commands)]]
        for name, keys in [("net", self.net), ("data", self.data)]:
            lines += ["", f"{name}:" if as_yaml else f"[{name}]", *_lines(keys, as_yaml, "  ")]
        lines += ["", "layers:"] * as_yaml
        for name, keys in self.layers:
            options = _lines(keys, as_yaml, "      ")
            lines += (
                [f"  - {name}{':' * bool(options)}", *options]
                if as_yaml
                else ["", f"[{name}]", *options]
            )
        return "\n".join(lines) + "\n"


def _lines(keys: Keys, as_yaml: bool, indent: str) -> list[str]:
    lines = []
    for key, given in keys.items():
        value, comment = given if isinstance(given, Commented) else (given, "")
        if value is None or value in ([], ()):
            continue
        line = f"{indent}{key}: {_yaml(value)}" if as_yaml else f"{key}={format_value(value)}"
        lines.append(f"{line:<{_COMMENT_COLUMN - 2}}  # {comment}" if comment else line)
    return lines


def _yaml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    word = isinstance(value, str) and value.isalpha() and value not in ("no", "yes", "on", "off")
    return value if word and value.islower() else json.dumps(value, ensure_ascii=False)


def value_of(given: Any) -> Any:
    return given.value if isinstance(given, Commented) else given


def change_value(keys: Keys, key: str, value: Any) -> None:
    """Any comment stays."""
    given = keys.get(key)
    keys[key] = given._replace(value=value) if isinstance(given, Commented) else value


def rounded(count: float) -> int:
    """To two digits, which read better in a config."""
    return int(round(count, 1 - floor(log10(count)))) if count >= 1 else 1


def training(
    updates: float,
    batch: int,
    rate: float,
    decay: float,
    held: float,
    validations: int = _VALIDATIONS,
) -> Keys:
    """AdamW with a warm-up, cosine decay, clipping and early stopping.

    The `held` examples are scored fewer than `validations` times if that would be slow.
    """
    total = rounded(updates)
    scored = min(held, DataOptions.model_fields["max_validation"].default)
    affordable = _VALIDATION_SHARE * total / validation_cost(scored, batch)
    validations = max(min(validations, int(affordable)), 2)
    return {
        "batch": batch,
        "max_batches": Commented(
            total, "updates; raise it if validation is still improving at the end"
        ),
        "optimizer": "adamw",
        "learning_rate": rate,
        "decay": decay,
        "policy": "cosine",
        "burn_in": Commented(
            rounded(min(total / 20, 200)), "updates over which the learning rate warms up"
        ),
        "power": 1,
        "max_grad_norm": 1,
        "eval_every": ceil(total / validations),
        "patience": patience(ceil(validations / 2)),
    }


def affordable_examples(updates: float, batch: int) -> int:
    """The most that each of the usual number of validations can score, to a hundred."""
    spare = _VALIDATION_SHARE * rounded(updates) / _VALIDATIONS - 1
    return int(spare * batch / FORWARD_COST) // 100 * 100


def patience(validations: int) -> Commented:
    return Commented(validations, "stop after this many validations without a new best")


def head(groups: int | None, cost: Keys | None = None) -> list[tuple[str, Keys]]:
    """The last layers: for this many class targets, or with None for numbers."""
    linear = (
        "connected",
        {"output": Commented("auto", "set from the data"), "activation": "linear"},
    )
    if groups is None:
        return [linear, ("cost", cost)] if cost else [linear]
    return [linear, ("softmax", {"groups": groups if groups > 1 else None})]


def recurrent_work(gates: int, inputs: int, units: int) -> float:
    """Operations to train on one step in one direction."""
    return 6.0 * gates * units * (inputs + units)
