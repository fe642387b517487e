"""Runs a model with an int8 header's arithmetic, so that it can be scored without a compiler."""

from netrunner.backends.reference import ReferenceBackend
from netrunner.engine.arena import Arena
from netrunner.interop.folding import fold_batch_norm
from netrunner.interop.quantizing import Int8Arithmetic
from netrunner.model.saved import SavedModel


class _Int8Backend(Int8Arithmetic, ReferenceBackend):
    def __init__(self, saved: SavedModel) -> None:
        Int8Arithmetic.__init__(self, saved.network)
        ReferenceBackend.__init__(self)


def int8_weights(saved: SavedModel) -> Arena:
    saved = fold_batch_norm(saved)
    weights = Arena(saved.network, _Int8Backend(saved))
    weights.load(saved.arrays)
    return weights
