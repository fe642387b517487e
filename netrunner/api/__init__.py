"""The Python interface: a network and its weights, on a device."""

from netrunner.api.gradients import Gradients, Pass
from netrunner.api.loading import build, load
from netrunner.api.model import Model
from netrunner.api.prediction import Result
from netrunner.api.stream import Stream

__all__ = ["Gradients", "Model", "Pass", "Result", "Stream", "build", "load"]
