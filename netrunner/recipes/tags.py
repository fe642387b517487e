"""Words are embedded with their affixes and shapes, and read both ways by an LSTM."""

from netrunner.data.columns.roles import Roles
from netrunner.recipes.columns import column_keys, heads
from netrunner.recipes.draft import AVERAGED, Draft, Keys, training


def draft(roles: Roles) -> Draft:
    net = training(1000, 16, rate=0.005, decay=0.05, held=100) | AVERAGED
    data = column_keys(roles) | {
        "type": "tags",
        "task": None,
        "time": roles.time,
        "features": roles.features,
        "categorical": roles.named["categorical"],
    }
    layers: list[tuple[str, Keys]] = [
        ("embedding", {"output": 32}),
        ("dropout", {"probability": 0.3}),
        ("lstm", {"output": 64, "bidirectional": 1}),
        ("dropout", {"probability": 0.3}),
        *heads(roles),
    ]
    return Draft("Predicts a tag for each word of a sentence.", net, data, layers)
