"""Small models for tests of the weight file."""

import numpy as np

from netrunner.config import parse_config
from netrunner.data.text.codec import TextCodec
from netrunner.data.text.vocabulary import Vocabulary
from netrunner.network.wiring import Network
from netrunner.weights import Checkpoint, SavedModel

CFG = """[net]
time_steps=4
[data]
type=text
train=/somewhere/private/poems.txt
[embedding]
output=2
[lstm]
output=2
peepholes=1
[gru]
output=3
[rnn]
output=2
batch_normalize=1
[connected]
output=auto
activation=linear
[softmax]
"""


def small_model(cfg=CFG):
    """A checkpoint that uses every part of the format. No two of its values are equal."""
    codec = TextCodec(vocabulary=Vocabulary(symbols="chars", entries=("\n", "a", "é")))
    network, arrays, count = Network(parse_config(cfg), codec.shape), {}, 0
    for name, parameter in sorted(network.parameters.items()):
        values = np.arange(count, count := count + parameter.size, dtype=np.float32) / 256
        arrays[name] = values.reshape(parameter.shape)
    state = {"order": np.arange(6).reshape(2, 3).T, "none": np.zeros((0, 2)), "one": np.array(True)}
    checkpoint = Checkpoint({"best": 1.5, "history": [1, None]}, state)
    return SavedModel(network, arrays, codec, 7, 1 << 33, {"loss": 0.25}, checkpoint)
