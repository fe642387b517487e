"""A wide softmax runs in chunks, and an embedding's unused rows can be left alone."""

import numpy as np
import pytest

from netrunner.backends import chunks
from netrunner.backends.cpu.backend import CpuBackend
from netrunner.backends.cpu.target import choose_target
from netrunner.config import config_from_dict
from netrunner.engine.footprint import training_footprint
from netrunner.engine.learner import Learner
from netrunner.network.wiring import Network
from tests.support.random_networks import (
    assert_conforms,
    make_case,
    random_case,
    relative_error,
    started,
)

TOLERANCES = {"float32": 1e-5, "int16": 3e-3, "bf16": 2e-2}


def word_model(words, units=34, **net):
    head = [{"connected": {"output": words, "activation": "linear"}}, "softmax"]
    body = [{"embedding": {"output": units}}, {"lstm": {"output": units}}, "dropout"]
    return {"net": {"inputs": words, **net}, "layers": body + head}


@pytest.mark.parametrize("precision", choose_target().precisions)
def test_a_softmax_in_chunks_matches_the_reference(precision):
    case = make_case(word_model(chunks.WIDE + 3), [50] * 8 + [7], symbols=True)
    assert case.batch.packing.extent.rows > chunks.CHUNK_ROWS
    assert_conforms(case, CpuBackend(precision, 2), TOLERANCES[precision])


@pytest.mark.parametrize("seed", range(12))
def test_any_network_in_chunks_matches_the_reference(seed, monkeypatch):
    monkeypatch.setattr(chunks, "WIDE", 2)
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 5)
    assert_conforms(random_case(seed, 70, smooth=True), CpuBackend(threads=2), 1e-5)


def test_the_logits_of_a_batch_are_never_held_whole():
    network = Network(config_from_dict(word_model(50_000, batch=64, time_steps=100)))
    logits = 4 * 50_000 * 64 * 100
    assert training_footprint(network, symbols=True).activations < logits / 5


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
def test_sparse_updates_change_the_used_rows_as_dense_ones_do_and_no_others(optimizer):
    results = []
    for sparse in (0, 1):
        net = {"optimizer": optimizer, "decay": 0.1, "max_grad_norm": 0.05, "average": 0.5}
        case = make_case(word_model(300, sparse_updates=sparse, **net), [9, 5], symbols=True)
        learner = started(Learner, case, CpuBackend(threads=2))
        learner.accumulate(case.batch)
        learner.update(0.1)
        results.append(learner.result())
    (dense, sparse), fresh = results, case.weights["0.weights"]
    unused = np.setdiff1d(np.arange(300), case.batch.inputs)
    assert (dense["0.weights"][unused] != fresh[unused]).any(1).all()
    dense["0.weights"][unused] = fresh[unused]
    for name in dense:
        np.testing.assert_allclose(sparse[name], dense[name], atol=1e-6)
    np.testing.assert_array_equal(sparse["0.weights"][unused], fresh[unused])
    assert_conforms(case, CpuBackend(threads=3), 1e-4)


def test_a_tied_table_is_updated_whole_after_a_batch_in_parts():
    results = []
    for sparse in (0, 1):
        description = word_model(300, sparse_updates=sparse, optimizer="adamw", average=0.5)
        description["layers"][-2]["connected"]["tied"] = 0
        case = make_case(description, [9, 5], symbols=True)
        learner = started(Learner, case, CpuBackend(threads=2))
        for _ in range(3):
            for part in range(2):
                learner.accumulate(case.batch, part)
            learner.update(0.01)
        results.append(learner.result())
    assert (results[1]["0.weights"] != case.weights["0.weights"]).any(1).all()
    assert relative_error(*results) < 1e-6
