"""A planner's file, and a small forecaster that uses all of what such a file offers."""

import numpy as np

from tests.support.tables import LAST, LINEAR, described, write

LOOK_BACK, HORIZON = 14, 3
LEVELS = [0.05, 0.1, 0.5, 0.9, 0.95]
LAYERS = [
    LAST,
    {"route": {"layers": "-1,window,static"}},
    LINEAR,
    {"linear_path": {"groups": len(LEVELS), "static": 1}},
    {"cost": {"type": "quantile", "quantiles": LEVELS}},
]
WITH_MEAN = [
    *LAYERS[:3],
    {"linear_path": {"groups": len(LEVELS) + 1, "static": 1}},
    {"cost": {"type": "quantile", "quantiles": LEVELS, "mean": 1}},
]


def shop_table(days=80, plan=False):
    """An offer doubles sales. With `plan`, each shop's last rows wait for theirs."""
    random, parts = np.random.default_rng(0), []
    for shop, size, first in [("large", 500, 0), ("small", 5, 0), ("new", 1, days - 9)]:
        numbers = np.arange(first, days)
        offer = random.random(len(numbers)) < 0.3
        sales = random.poisson(size * (1 + offer) * (1 + 0.3 * (numbers % 7 > 4))).astype(float)
        heat = np.round(random.normal(0, 3, len(numbers)), 1)
        if plan:
            sales[-HORIZON:] = heat[-HORIZON:] = np.nan
        parts.append(
            {
                "shop": np.full(len(numbers), shop),
                "date": np.datetime64("2024-05-08") + numbers,
                "sales": sales,
                "offer": np.where(offer, "half off", "full price"),
                "price": np.round((1 + size / 10) * (1 - 0.5 * offer), 2),
                "heat": heat,
            }
        )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def rows_of(table, chosen, names=None):
    return {name: table[name][chosen] for name in names or table}


def saved(path, table):
    cells = (["" if each != each else each for each in column] for column in table.values())
    return write(path, list(table), zip(*cells, strict=True))


def config_for(folder, table, net=(), layers=LAYERS, **keys):
    data = {"type": "series", "target": "sales", "id": "shop", "time": "date", "features": "none"}
    data |= {"horizon": HORIZON, "center": "season", "known": "offer,price", "bounded": "sales"}
    data |= {"quantiles": "0.1,0.5,0.9", "balance": 1, "recency": 2, "valid_fraction": 0.2}
    path = saved(folder / "shops.csv", table)
    return described(path, layers, {"time_steps": LOOK_BACK} | dict(net), **data | keys)
