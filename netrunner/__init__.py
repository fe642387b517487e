"""Train small recurrent networks from one config file.

>>> model = netrunner.load("runs/towns/best.weights")
>>> print(model.predict("Saint-"))
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from netrunner.support.errors import NetrunnerError, ShapeError

if TYPE_CHECKING:
    from netrunner.api import Gradients, Model, Pass, Result, Stream, build, load
    from netrunner.api.trainer import Trainer
    from netrunner.api.training import train

__all__ = [
    "Gradients",
    "Model",
    "NetrunnerError",
    "Pass",
    "Result",
    "ShapeError",
    "Stream",
    "Trainer",
    "build",
    "load",
    "train",
]
_HOMES = {"train": "api.training", "Trainer": "api.trainer"}


def __getattr__(name: str) -> Any:
    """Each name is imported when it is first used, so that `--help` need not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
