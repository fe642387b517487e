"""Weight files: our own, which hold their network, and the bare ones of darknet's forks.

`forks.matching_forks` says which darknet computes a network as we do, and `stock.to_darknet` gives
the files for it.
"""

from netrunner.weights.files import FileContents, read_weights, survey, write_weights
from netrunner.weights.fine_tuning import config_for, starting_weights
from netrunner.weights.saved import Checkpoint, SavedModel

__all__ = [
    "Checkpoint",
    "FileContents",
    "SavedModel",
    "config_for",
    "read_weights",
    "starting_weights",
    "survey",
    "write_weights",
]
