"""Train small recurrent networks from one config file.

>>> model = netrunner.load("runs/towns/best.weights")
>>> print(model.predict("Saint-"))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from netrunner.support.errors import DivergedError, NetrunnerError, ShapeError

if TYPE_CHECKING:
    from netrunner.api.effect import Effect
    from netrunner.api.gradients import Gradients, Pass
    from netrunner.api.initializing import init
    from netrunner.api.loading import build, load
    from netrunner.api.model import Model
    from netrunner.api.prediction import Result
    from netrunner.api.stream import Stream
    from netrunner.api.trainer import Trainer
    from netrunner.api.training import train
    from netrunner.api.tuning import tune

__all__ = [
    "DivergedError",
    "Effect",
    "Gradients",
    "Model",
    "NetrunnerError",
    "Pass",
    "Result",
    "ShapeError",
    "Stream",
    "Trainer",
    "build",
    "init",
    "load",
    "train",
    "tune",
]
_HOMES = {"Gradients": "gradients", "Pass": "gradients", "Result": "prediction", "Model": "model"}
_HOMES |= {"Stream": "stream", "Trainer": "trainer", "train": "training", "init": "initializing"}
_HOMES |= {"build": "loading", "load": "loading", "tune": "tuning", "Effect": "effect"}


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, so that `--help` need not wait for NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
