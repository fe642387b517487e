import numpy as np
import pytest

from netrunner.backends import open_backend
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.learner import Learner
from netrunner.engine.predictor import Predictor
from netrunner.interop.darknet.body import body_chunks, pieces
from netrunner.training.schedule import learning_rate
from tests.support.darknet_cases import CASES, LOADABLE, REFUSED, folder_of, load_case

DEVICES = ["reference", "cpu"]
INFERENCE = [case for case in LOADABLE if CASES[case]["kind"] == "inference"]
TRAINING = [case for case in LOADABLE if CASES[case]["kind"] == "training"]


def loaded(saved, device):
    weights = Arena(saved.network, open_backend(device, threads=1))
    weights.load(saved.arrays)
    return weights


def assert_close(case, actual, expected):
    np.testing.assert_allclose(actual, expected, CASES[case]["rtol"], CASES[case]["atol"])


def batch_of(inputs, truth=None):
    steps, streams, _ = inputs.shape
    targets = None if truth is None else truth.reshape(steps * streams, -1)
    rows = inputs.reshape(steps * streams, -1)
    return Batch(Packing.of(streams, steps), rows, targets, carry=np.ones(streams))


def in_file_order(saved, arrays):
    layout = pieces(saved.network, saved.dialect)
    return np.frombuffer(b"".join(body_chunks(arrays, layout)), "<f4")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", INFERENCE)
def test_outputs_are_darknets(case, device):
    saved, recorded = load_case(case), np.load(folder_of(case) / "expected.npz")
    predict, chunk = Predictor(loaded(saved, device)), CASES[case]["chunk"]
    calls = np.split(recorded["input"], len(recorded["input"]) // chunk)
    outputs = np.concatenate([predict(batch_of(inputs)).copy() for inputs in calls])
    assert_close(case, outputs.reshape(recorded["output"].shape), recorded["output"])
    assert saved.seen == CASES[case]["seen"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", TRAINING)
def test_training_ends_in_darknets_weights(case, device):
    saved, recorded = load_case(case), np.load(folder_of(case) / "expected.npz")
    learner, net = Learner(loaded(saved, device)), saved.network.config.net
    calls = iter(zip(recorded["input"], recorded["truth"], strict=True))
    rates, losses = [], []
    for update in range(saved.step + 1, saved.step + 1 + CASES[case]["updates"]):
        for _ in range(net.subdivisions):
            learner.accumulate(batch_of(*next(calls)))
        rates.append(learning_rate(net, update, net.max_batches or 1))
        learner.update(rates[-1])
        losses.append(learner.take_totals().loss)

    # darknet's batch-norm gradient is approximate, so those cases also record the exact run.
    exact = "final_exact" in recorded
    darknets = in_file_order(saved, load_case(case, "final.weights").arrays)
    ours = in_file_order(saved, learner.result())
    assert_close(case, ours, recorded["final_exact"] if exact else darknets)
    assert_close(case, rates, recorded["rate"])
    objective = saved.network.objective
    if not (objective.softmax and objective.cost):  # darknet reports the mean of those two
        per_call = recorded["loss_exact" if exact else "loss"]
        assert_close(case, losses, per_call.reshape(-1, net.subdivisions).sum(1))


@pytest.mark.parametrize("case", ["pj-lstm-bn", "ab-rnn-bn-shortcut", "old-gru", "ab-cfg-crlf"])
def test_predict_runs_a_bare_file_with_its_config(case, run, tmp_path):
    folder = folder_of(case)
    recorded = np.load(folder / "expected.npz")
    np.save(tmp_path / "in.npy", recorded["input"].swapaxes(0, 1))
    files = (folder / "model.weights", tmp_path / "in.npy", "-o", tmp_path / "out.npy")
    assert run("predict", *files, "--config", folder / "model.cfg").status == 0
    assert_close(case, np.load(tmp_path / "out.npy").swapaxes(0, 1), recorded["output"])


def test_a_cfg_that_only_darknets_grammar_can_read_is_refused_by_line(run):
    folder = folder_of(REFUSED)
    outcome = run("predict", folder / "model.weights", "--config", folder / "model.cfg")
    assert outcome.status == 2
    assert "model.cfg:7: [net] sets 'batch' twice: 11 here, and 3.9 on line 6" in outcome.stderr
    assert "darknet would use the first" in outcome.stderr
