"""A table gets two connected layers, regularised the harder the fewer rows it has."""

import numpy as np

from netrunner.data.columns.roles import Roles
from netrunner.recipes.columns import column_keys, heads, input_width, predicted
from netrunner.recipes.draft import BUDGET, Commented, Draft, Keys, training


def draft(roles: Roles) -> Draft:
    net, layers, data = connected(roles.frame.rows, input_width(roles))
    layers += heads(roles)
    if roles.group:  # the default holds back enough groups for a range
        del data["valid_fraction"]
    summary = f"Predicts {predicted(roles, 'classes')} from each row of a table."
    return Draft(summary, net, column_keys(roles) | data, layers)


def connected(rows: int, inputs: int) -> tuple[Keys, list[tuple[str, Keys]], Keys]:
    """[net], the hidden layers, and keys for [data]."""
    units = 64 if rows < 2000 else 128 if rows < 50_000 else 256
    batch = 32 if rows < 2000 else 128 if rows < 50_000 else 512
    affordable = BUDGET / (6 * units * (inputs + units) * batch)
    updates = min(np.clip(60 * rows / batch, 1000, 20_000), affordable)
    fraction, decay = 0.2 if rows < 1000 else 0.1, 0.3 if rows < 2000 else 0.1
    net = training(updates, batch, 0.003, decay, held=rows * fraction, validations=40)
    hidden = ("connected", {"output": units, "activation": "relu"})
    dropout = [("dropout", {"probability": 0.1})] * (rows < 50_000)
    return (
        net,
        [hidden, *dropout, hidden],
        {
            "valid_fraction": Commented(
                fraction, "this share of the rows is held back for validation"
            )
        },
    )
