"""The public forecasting sets, and their scores. It needs pandas alone, so peers can use it too."""

import json

import numpy as np
import pandas as pd

METRICS = {
    "m4-hourly": "mase",
    "m4-weekly": "mase",
    "m3-monthly": "mase",
    "tourism-quarterly": "mase",
    "car-parts": "wql",
    "price-np": "mae",
    "bike-hourly": "mae",
}
DECILES = [level / 10 for level in range(1, 10)]


class ForecastSet:
    """Many series are forecast once, from their ends. A lone one is forecast day by day."""

    def __init__(self, source, scratch, rehearse=False):
        self.spec = spec = json.loads((source / "set.json").read_text())
        self.id, self.time, self.target = spec["id"], spec["time"], spec["target"]
        self.horizon, self.known = spec["horizon"], spec["known_ahead"]
        self.train_file = self.history_file = source / "train.csv.gz"
        self.train = pd.read_csv(self.train_file)
        if rehearse:
            self._hold_the_end_back(scratch)
        else:
            self.test = pd.read_csv(source / "test.csv.gz")
        self.start = None if self.id else self.test[self.time].iloc[0]
        if not self.id:
            self.history_file = scratch / "history.csv"
            pd.concat([self.train, self.test]).to_csv(self.history_file, index=False)

    @property
    def init_options(self):
        """What a user would say. The season is left for `init` to find."""
        names = {"target": self.target, "id": self.id, "time": self.time, "known": self.known}
        return {key: value for key, value in names.items() if value} | {"horizon": self.horizon}

    def scores(self, forecast):
        """`forecast` has the mean, and the deciles as TARGET_q0.1 and so on."""
        keys, target = [name for name in (self.id, self.time) if name], self.target
        test = self.test.dropna(subset=target).astype({self.time: str})
        rows = test[keys].merge(forecast.astype({self.time: str}), "left", keys, validate="1:1")
        truth = test[target].to_numpy(float)
        deciles = rows[[f"{target}_q{level}" for level in DECILES]].to_numpy(float)
        assert np.isfinite(deciles).all(), "some test rows have no forecast"
        over, levels = truth[:, None] - deciles, np.array(DECILES)
        scores = {
            "mae": np.abs(over[:, 4]).mean(),
            "wql": 2 * np.maximum(levels * over, (levels - 1) * over).mean() / np.abs(truth).mean(),
            "coverage": np.mean((over[:, 0] >= 0) & (over[:, -1] <= 0)),
            "bias": rows[target].sum() / truth.sum() - 1,
        }
        if self.id:
            changes = self.train.groupby(self.id)[target].diff(self.spec["season"]).abs()
            usual = test[self.id].map(changes.groupby(self.train[self.id]).mean()).to_numpy()
            scores["mase"] = np.mean(np.abs(over[usual > 0, 4]) / usual[usual > 0])
        return scores

    def _hold_the_end_back(self, scratch):
        rows = self.train.dropna(subset=self.target)
        if self.id:
            rows = rows[rows.groupby(self.id)[self.target].transform("size") > self.horizon + 3]
            held = rows.groupby(self.id).cumcount(ascending=False) < self.horizon
        else:
            held = np.arange(len(rows))[::-1] < len(rows) // 5 // self.horizon * self.horizon
        self.train, self.test = rows[~held], rows[held]
        self.train_file = self.history_file = scratch / "train.csv"
        self.train.to_csv(self.train_file, index=False)
