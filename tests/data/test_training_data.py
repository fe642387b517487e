"""What every type of data promises to training."""

import numpy as np
import pytest

import netrunner
from netrunner.data import codec_from_dict, codec_to_dict
from netrunner.data.batching import sampling
from netrunner.data.training_data import Share
from netrunner.support.errors import ConfigError, DataError
from tests.support.tables import (
    KINDS,
    LAST,
    LINEAR,
    described,
    everything,
    example_of,
    fitted,
    opened,
    write,
)


def train(config, out, *weights, **options):
    return netrunner.train(config, *weights, out=out, threads=1, quiet=True, plot=False, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_depends_on_the_seed_and_the_call_alone(kind, tmp_path):
    config = example_of(kind, tmp_path)
    first = opened(config)
    in_order = everything(map(first.batch, range(30)))
    reopened = opened(config, codec_from_dict(codec_to_dict(first.codec)))
    assert everything(map(reopened.batch, range(29, -1, -1))) == in_order[::-1]
    config["net"]["seed"] = 2
    assert everything([opened(config).batch(0)]) != in_order[:1]


@pytest.mark.parametrize("kind", KINDS)
def test_ranks_divide_a_batch_between_them(kind, tmp_path):
    def sequences(batch):
        padded = batch.packing.unpack(batch.inputs, 9)
        return [own.tobytes() for own in padded]

    config = example_of(kind, tmp_path)
    parts = [opened(config, share=Share(rank, 3)).batch(5) for rank in range(3)]
    assert [each for part in parts for each in sequences(part)] == sequences(
        opened(config).batch(5)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_stopping_and_resuming_changes_nothing(kind, tmp_path):
    config = example_of(kind, tmp_path)
    straight = train(config, tmp_path / "straight", overrides=["net.max_batches=20"])
    train(config, tmp_path / "paused", overrides=["net.max_batches=7"])
    resumed = train(config, tmp_path / "paused", overrides=["net.max_batches=20"], resume=True)
    expected, found = (netrunner.load(run.final).weights() for run in (straight, resumed))
    assert all(expected[name].tobytes() == found[name].tobytes() for name in expected)
    assert straight.report["loss"] == pytest.approx(straight.valid_loss, rel=1e-4)


@pytest.mark.parametrize("longest_permutation", [1000, 10])
def test_an_epoch_visits_every_example_once(longest_permutation, monkeypatch):
    monkeypatch.setattr(sampling, "_LONGEST_PERMUTATION", longest_permutation)
    order = sampling.Order(60, seed=1)
    picks = np.concatenate([order.take(start, start + 7) for start in range(0, 126, 7)])
    assert sorted(picks[:60]) == sorted(picks[60:120]) == list(range(60))
    assert picks[:60].tolist() != picks[60:120].tolist()


def test_a_table_is_scaled_and_filled_from_its_training_rows_alone(tmp_path):
    def data(value):
        rows = [[f"2024-03-{i // 2 + 1:02}", i % 7 or "", "red", i * 0.5] for i in range(50)]
        for row in rows[40:]:
            row[1:3] = value, f"colour {value}"
        path = write(tmp_path / "t.csv", ["date", "x", "c", "y"], rows)
        keys = {"target": "y", "features": "x,c", "valid_fraction": 0.2}
        return opened(described(path, [LINEAR], type="table", **keys))

    one, other = data(3), data(9000)
    assert fitted(one.codec) == fitted(other.codec)
    assert everything(map(one.batch, range(9))) == everything(map(other.batch, range(9)))
    assert everything(one.validation()) != everything(other.validation())


def test_a_sequence_is_never_split_between_training_and_validation(tmp_path):
    rows = [[s, s, step % 2] for step in range(4) for s in range(20)]
    path = write(tmp_path / "s.csv", ["id", "x", "y"], rows)
    keys = {"target": "y", "id": "id", "features": "x", "valid_fraction": 0.25}
    data = opened(described(path, [{"lstm": {"output": 4}}, LINEAR], type="sequences", **keys))
    trained = {x for call in range(4) for x in data.batch(call).inputs.ravel()}
    (held,) = data.validation()
    assert held.lengths.tolist() == [4] * 5
    assert len(trained) == 15
    assert trained.isdisjoint(held.inputs.ravel())


def test_fine_tuning_keeps_labels_and_scalers_and_reports_what_is_new(tmp_path):
    config = example_of("table", tmp_path)
    first = train(config, tmp_path / "first")
    rows = [[i, 100 + i, ["aaa", "teal"][i % 2], "ynm"[i % 3]] for i in range(30)]
    config["data"]["train"] = str(write(tmp_path / "new.csv", ["id", "x", "colour", "y"], rows))
    second = train(config, tmp_path / "second", first.best)
    assert fitted(second.model.codec) == fitted(first.model.codec)
    notes = "\n".join(opened(config, first.model.codec).notes)
    assert "in 15 rows: 'teal'" in notes
    assert "in 10 rows: 'm'" in notes
    with pytest.raises(ConfigError, match="trained with, which is 'y'"):
        train(config, tmp_path / "third", first.best, overrides=["data.target=x"])


@pytest.mark.parametrize(
    ("kind", "layers", "keys", "message"),
    [
        ("table", None, {"features": "x,y"}, "would see the value that it must predict"),
        ("table", None, {"target": "colur"}, "did you mean 'colour'"),
        ("table", None, {"horizon": 2}, "type=table has no use for 'horizon'"),
        ("table", [LINEAR], {}, r"no \[softmax\] ends the network"),
        ("table", None, {"target": "x"}, "holds continuous numbers"),
        ("table", [LINEAR], {"target": "x,y"}, "mix numbers with classes"),
        ("table", None, {"target": "y,colour"}, "groups=2"),
        ("table", [{"connected": {"output": 5, "activation": "linear"}}, "softmax"], {}, "auto"),
        ("series", None, {"horizon": 0, "features": "y"}, "would see the value"),
        ("series", None, {"rows_per_step": 4}, "time_steps=8"),
        ("series", ["pool", LINEAR], {}, "no layer reads the static columns"),
        ("sequences", [LAST, LINEAR], {"target": "x"}, "'x' changes between the rows of one id"),
        ("sentences", [{"lstm": {"output": 4}}, LINEAR, "softmax"], {}, r"add \[pool\]"),
        ("arrays", [{"lstm": {"output": 4}}, LINEAR], {}, r"y has shape \(30, 1\)"),
    ],
)
def test_a_config_that_does_not_suit_its_data_is_refused(kind, layers, keys, message, tmp_path):
    config = example_of(kind, tmp_path)
    config["data"] |= keys
    config["layers"] = layers or config["layers"]
    with pytest.raises(netrunner.NetrunnerError, match=message):
        train(config, tmp_path / "run")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": [[1.0], [np.nan]], "y": [1, 2]}, r"x\[1\] is not finite"),
        ({"x": [[1.0], [2]], "y": [1]}, "same length"),
        ({"inputs": [1], "y": [1]}, "not x and y"),
        ({"x": np.array([None, 1]), "y": [1, 2]}, "can't read it"),
        ({"x": np.ones((2, 3, 1)), "y": [1, 2], "lengths": [1, 4]}, "from 1 to 3"),
    ],
)
def test_unusable_arrays_are_refused(arrays, message, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(DataError, match=message):
        opened(described(tmp_path / "a.npz", [LAST, LINEAR], type="arrays"))


def test_padding_in_arrays_is_neither_read_nor_scored(tmp_path):
    x = np.array([[[1], [2], [np.nan]], [[3], [np.nan], [np.nan]]])
    np.savez(tmp_path / "a.npz", x=x, y=[[0, 1, 77], [1, 77, 77]], lengths=[2, 1])
    layers = [{"lstm": {"output": 4}}, LINEAR, "softmax"]
    data = opened(described(tmp_path / "a.npz", layers, type="arrays", valid_fraction=0))
    batch = data.batch(0)
    assert (batch.inputs.ravel().tolist(), batch.targets.ravel().tolist()) == ([1, 3, 2], [0, 1, 1])
    assert data.codec.outputs == 2
