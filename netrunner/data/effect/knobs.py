"""An amplifier's controls, which are the network's static inputs."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any

import numpy as np

from netrunner.support.errors import NetrunnerError, suggest
from netrunner.support.stored import Stored
from netrunner.support.wording import shortened


class Knob(Stored):
    """The network sees the range that it was trained on as -1 to 1."""

    name: str
    low: float
    high: float

    def model_post_init(self, context: Any) -> None:
        if not self.low < self.high:
            raise ValueError("a knob's range rises")

    def __str__(self) -> str:
        return f"'{shortened(self.name)}' from {self.low:g} to {self.high:g}"

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def reach(self) -> float:
        return (self.high - self.low) / 2

    def scaled(self, setting: float) -> float:
        return (setting - self.middle) / self.reach


def scaled_knobs(knobs: Sequence[Knob], settings: Mapping[str, float]) -> np.ndarray:
    """One static row. Every knob needs a setting."""
    check_settings(knobs, settings)
    if unset := [knob for knob in knobs if knob.name not in settings]:
        example = " ".join(f"--knob {shortened(knob.name)}={knob.middle:g}" for knob in unset)
        raise NetrunnerError(
            f"no setting is given for {', '.join(map(str, unset))}", f"add {example}"
        )
    return np.array([knob.scaled(settings[knob.name]) for knob in knobs], np.float32)


def check_settings(knobs: Sequence[Knob], settings: Mapping[str, float]) -> None:
    by_name = {knob.name: knob for knob in knobs}
    for name, value in settings.items():
        if name not in by_name:
            fix = suggest(name, by_name) if knobs else "leave it out: this model has no knobs"
            raise NetrunnerError(f"there is no knob '{shortened(name)}'", fix)
        if not isfinite(value):
            raise NetrunnerError(f"a knob can't be set to {value}", f"set {by_name[name]}")


def range_notes(knobs: Sequence[Knob], settings: Mapping[str, float]) -> list[str]:
    return [
        f"the model was trained with {knob}, so at {settings[knob.name]:g} it can only guess"
        for knob in knobs
        if not knob.low <= settings.get(knob.name, knob.low) <= knob.high
    ]
