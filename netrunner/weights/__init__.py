"""Our own weight format, and the opening of a weight file of any kind."""

from netrunner.model.saved import Checkpoint, SavedModel
from netrunner.weights.files import FileContents, examine_weights, read_weights, write_weights

__all__ = [
    "Checkpoint",
    "FileContents",
    "SavedModel",
    "examine_weights",
    "read_weights",
    "write_weights",
]
