"""Each layer's options, shapes and maths. Importing a layer's module gives it its section name."""

from netrunner.layers import (
    batchnorm,
    connected,
    cost,
    dropout,
    elman,
    embedding,
    gru,
    linear_path,
    lstm,
    pool,
    rnn,
    softmax,
)
from netrunner.layers.base import LAYERS, Layer

__all__ = [
    "LAYERS",
    "Layer",
    "batchnorm",
    "connected",
    "cost",
    "dropout",
    "elman",
    "embedding",
    "gru",
    "linear_path",
    "lstm",
    "pool",
    "rnn",
    "softmax",
]
