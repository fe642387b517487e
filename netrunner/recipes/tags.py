"""Words are embedded with their affixes and shapes, and read both ways by an LSTM."""

import numpy as np

from netrunner.config import Config
from netrunner.data.columns.roles import Roles
from netrunner.data.training_data import TrainingData
from netrunner.recipes.columns import column_keys, heads
from netrunner.recipes.draft import AVERAGED, Commented, Draft, Keys, training
from netrunner.recipes.signals import TWO_MEMBERS, Layers, on_few_examples, varied

_EPOCHS, _UPDATES = 20, (500, 2500)
_WORDS_IN_A_BATCH = 350
_MANY_WORDS = 200_000  # from here on, a larger batch is worth more than the held-back tenth
_LONGEST = 300  # words of any one sentence


def draft(roles: Roles) -> Draft:
    words, lengths = roles.frame.rows, np.diff(roles.edges)
    many = words >= _MANY_WORDS
    sentences = _WORDS_IN_A_BATCH * (1 + many) / lengths.clip(max=_LONGEST).mean()
    batch = int(2 ** np.round(np.log2(max(sentences, 2))))
    updates = np.clip(_EPOCHS * words / _WORDS_IN_A_BATCH, *_UPDATES)
    net = training(updates, batch, rate=0.01, decay=0.05, held=len(lengths) / 10) | TWO_MEMBERS
    net["average"] = AVERAGED["average"]._replace(value=0.99)
    net["sparse_updates"] = Commented(1, "only the words in a batch are updated")
    data = column_keys(roles) | {
        "type": "tags",
        "task": None,
        "time": roles.time,
        "group": roles.group,
        "features": roles.features,
        "categorical": roles.named["categorical"],
        "max_steps": Commented(
            _LONGEST if lengths.max() > _LONGEST else None, "longer sentences train in pieces"
        ),
        "prefixes": Commented(4, "also embeds each word's first 1 to 4 letters"),
        "suffixes": Commented(5, "also embeds its last 1 to 5 letters"),
        "word_dropout": Commented(2, "hides rare words in training, to learn to tag new ones"),
    }
    *linear, (loss, keys) = heads(roles)
    layers = [*_network(32, 48), *linear, (loss, keys | {"smoothing": 0.05})]
    net = net if many else on_few_examples(roles, net)
    return Draft("Predicts a tag for each word of a sentence.", net, data, layers)


def alternatives(config: Config, data: TrainingData) -> dict[str, Config]:
    """Other configs for `tune` to try, the likeliest to be better first."""
    linear = ("connected", {"output": "auto", "activation": "linear"})
    *first, lstm, dropout = _network(32, 64)
    deeper = [*first, lstm, dropout, lstm, ("shortcut", {"from": -3}), dropout, linear]
    return {
        "narrow": varied(config, [*_network(16, 32, 0.3), linear]),
        "two layers": varied(config, deeper),
        "longer affixes": varied(config, prefixes=5, suffixes=7, word_dropout=4),
    }


def _network(width: int, units: int, dropout: float = 0.5) -> Layers:
    embedding: Keys = {"output": Commented(width, "for each part of a word"), "init_range": 0.5}
    return [
        ("embedding", embedding),
        ("dropout", {"probability": dropout}),
        ("lstm", {"output": units, "bidirectional": 1}),
        ("dropout", {"probability": 0.3}),
    ]
