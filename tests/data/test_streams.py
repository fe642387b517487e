"""Long signals as streams that carry their state."""

import numpy as np
import pytest

import netrunner
from netrunner.config import config_from_dict
from netrunner.data import open_data
from netrunner.data.batching.stream_data import ArrayRows, Segments
from netrunner.data.batching.streams import StreamPositions
from netrunner.data.training_data import Share
from netrunner.support.errors import ConfigError

HEAD = {"connected": {"output": "auto", "activation": "linear"}}


def numbered(lengths, warm_up):
    """Each row's input and target is its number, and each segment's static input its own."""
    lengths, rows = np.array(lengths), np.arange(sum(lengths), dtype=np.float32)
    read = ArrayRows(rows, rows, np.cumsum(lengths) - lengths, np.arange(len(lengths))[:, None])
    return Segments(lengths, read, warm_up)


def scored_rows(batches, segments):
    """Checks that each has an unbroken warm-up behind it, all within its own segment."""
    scored, last, ages = [], None, 0
    for batch in batches:
        inputs, targets = (x.reshape(-1, len(batch.carry)) for x in (batch.inputs, batch.targets))
        ages = np.where(batch.carry, ages, 0) + np.arange(len(inputs))[:, None]
        known = ~np.isnan(targets)
        assert last is None or (inputs[0] == last + 1)[batch.carry].all()
        assert (ages[known] >= segments.warm_up).all()
        for rows in (inputs, inputs - ages):
            assert (segments.ends.searchsorted(rows, "right") == batch.static.T)[known].all()
        scored += targets[known].tolist()
        last, ages = inputs[-1], ages[-1] + 1
    return np.array(scored, int)


def test_streams_score_warm_rows_evenly_and_never_across_segments():
    segments = numbered([900, 0, 5, 2000, 333], warm_up=21)
    positions = StreamPositions(segments.rows, 5, 16, 1, Share(), 400, 21)
    batches = (segments.batch(*positions.at(call), 16, 21) for call in range(2000))
    counts = np.bincount(scored_rows(batches, segments))
    assert 35 < counts[950:2905].min() <= counts.max() < 60


def test_validation_lanes_score_nearly_every_row():
    segments = numbered([30_000, 9000], warm_up=100)
    rows = scored_rows(segments.in_lanes(10**6), segments)
    assert 0.98 * segments.rows < len(set(rows)) <= len(rows) < 1.2 * segments.rows


def series_config(columns, layers=({"lstm": {"output": 12}}, HEAD), updates=1, **data):
    net = {"batch": 8, "time_steps": 16, "max_batches": updates, "optimizer": "adam", "decay": 0}
    net |= {"learning_rate": 0.02, "cooldown": 0.5}
    data = {"type": "series", "train": columns, "target": "y", "time": "none", "warm_up": 48} | data
    return config_from_dict({"net": net, "data": data, "layers": list(layers)}, "test")


@pytest.mark.parametrize("horizon", [0, 3])
def test_a_series_stream_holds_what_its_windows_hold(horizon):
    random, hours = np.random.default_rng(0), np.arange(1200) % 600
    columns = {name: random.normal(size=1200) for name in "xyz"}
    columns |= {"at": np.datetime64("2024-01-01T00") + hours, "site": np.repeat(["a", "b"], 600)}
    columns |= {"height": np.repeat([3.0, 8.0], 600)}
    columns["y"][::17] = np.nan
    keys = {"horizon": horizon, "time": "at", "id": "site", "static": "height", "calendar": "day"}
    keys |= {"target": ["y", "z"], "features": "x"}
    streams = open_data(series_config(columns, **keys))
    windows = open_data(series_config(columns, **keys, warm_up=None, center="none"))
    expected = {}
    for batch in map(windows.batch, range(150)):
        last_step = zip(batch.inputs[-8:], batch.targets[-8:], batch.static, strict=True)
        expected |= {row.tobytes(): rest for row, *rest in last_step}
    compared = 0
    for batch in map(streams.batch, range(5, 60)):
        for at in np.flatnonzero(~np.isnan(batch.targets).all(1)):
            if (key := batch.inputs[at].tobytes()) in expected:
                np.testing.assert_equal([batch.targets[at], batch.static[at % 8]], expected[key])
                compared += 1
    assert compared > 2000


def test_a_long_series_learns_a_memory_longer_than_its_time_steps(tmp_path):
    x = np.random.default_rng(0).normal(size=12_000)
    columns = {"x": x, "y": np.convolve(x, 0.93 ** np.arange(200))[: len(x)]}
    config = series_config(columns, updates=1500, horizon=0)
    run = netrunner.train(config, out=tmp_path / "run", quiet=True)
    assert run.report["mse"] < 0.02  # windows of 16 rows can't pass 0.93 ** 32, which is 0.1
    predicted = netrunner.load(run.best).predict({"x": x[:500]})["y"]
    assert np.mean((predicted - columns["y"][:500])[64:] ** 2) < 0.03 * columns["y"].var()
    longer = {"net.max_batches": 1510}
    assert (
        netrunner.train(config, run.checkpoint, resume=True, overrides=longer, quiet=True).step
        == 1510
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"center": "last"}, "center acts on each window"),
        ({"rows_per_step": 2}, "rows_per_step acts on each window"),
        ({"warm_up": 500}, "too few for warm_up=500"),
        ({"layers": [{"lstm": {"output": 2, "last": 1}}, HEAD]}, "needs whole sequences"),
        (
            {"layers": [HEAD, {"cost": {"type": "esr", "pre_emphasis": 0.8}}]},
            "target that is sound",
        ),
    ],
)
def test_what_streams_cannot_do_is_refused(keys, message, tmp_path):
    config = series_config({"y": np.sin(np.arange(900.0))}, **keys)
    with pytest.raises(ConfigError, match=message):
        netrunner.train(config, out=tmp_path, quiet=True)
