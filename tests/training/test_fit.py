"""Training in memory, and its one update, which the Python Trainer shares."""

import numpy as np

from netrunner import Model, Trainer
from netrunner.backends import open_backend
from netrunner.network.wiring import Network
from netrunner.training.fit import Callback, fit
from netrunner.weights import SavedModel
from tests.support.tables import LINEAR, opened


def small_data():
    x = np.random.default_rng(0).normal(size=50)
    net = {"batch": 8, "max_batches": 12, "policy": "cosine", "learning_rate": 0.1}
    data = {"type": "table", "train": {"x": x, "y": 2 * x}, "target": "y"}
    hidden = {"connected": {"output": 6, "activation": "tanh"}}
    data = opened({"net": net, "data": data, "layers": [hidden, "dropout", LINEAR]})
    return Network(data.config, data.codec.shape), data


def test_fit_writes_nothing_and_a_trainer_on_its_batches_ends_with_its_weights(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    network, data = small_data()
    fitted = fit(network, data, open_backend("cpu", "float32", 1)).members.arrays()
    assert not list(tmp_path.iterdir())
    trainer = Trainer(Model(SavedModel(network, network.fresh_weights()), "cpu", 1))
    for batch in map(data.batch, range(12)):
        trainer.step(batch.inputs[:, None], batch.targets[:, None])
    for name, values in trainer.model.weights().items():
        np.testing.assert_array_equal(values, fitted[name])


def test_a_callback_sees_each_record_and_can_stop_the_fit():
    class StopEarly(Callback):
        def __init__(self):
            self.steps = []

        def on_record(self, record):
            self.steps.append(record["step"])

        def on_pause(self, fitting):
            fitting.stop_requested = len(self.steps) >= 3

    callback = StopEarly()
    fitting = fit(*small_data(), open_backend("reference"), [callback])
    assert (callback.steps, fitting.finished) == ([1, 2, 3, 4], False)
