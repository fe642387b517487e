"""The Python interface: a network and its weights, on a device."""

from netrunner.model.gradients import Gradients, Pass
from netrunner.model.loading import build, load
from netrunner.model.model import Model
from netrunner.model.prediction import Result
from netrunner.model.stream import Stream

__all__ = ["Gradients", "Model", "Pass", "Result", "Stream", "build", "load"]
