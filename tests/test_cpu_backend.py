"""The CPU back end computes what the float64 reference does, however the work is shared."""

import multiprocessing
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from netrunner.backends.code_cache import cached_code
from netrunner.backends.cpu import sharing
from netrunner.backends.cpu.backend import CpuBackend
from netrunner.backends.cpu.pipeline import pipeline_of
from netrunner.backends.cpu.target import available_builds, choose_target
from netrunner.backends.reference import ReferenceBackend
from netrunner.engine.predictor import Predictor
from netrunner.engine.session import Form
from netrunner.graph.builder import Capacity
from netrunner.layers.parts.activations import ACTIVATIONS
from tests.support.random_networks import (
    assert_conforms,
    everything,
    make_case,
    random_case,
    relative_error,
    started,
)

TOLERANCES = {"float32": 1e-5, "int16": 3e-3, "bf16": 2e-2}
needs_bf16 = pytest.mark.skipif(
    "bf16" not in choose_target().precisions, reason="no bf16 on this processor"
)


@pytest.fixture(autouse=True)
def every_thread_works(monkeypatch):
    """Small cases would otherwise be left to one thread."""
    monkeypatch.setattr(sharing, "THREAD_COST", 1)
    monkeypatch.setattr(sharing, "_BARRIER_COST", 100)


@pytest.mark.parametrize("seed", range(30))
def test_float32_matches_the_reference(seed):
    assert_conforms(random_case(seed, 70, smooth=True), CpuBackend(threads=1 + seed % 4), 1e-5)


@needs_bf16
@pytest.mark.parametrize("seed", range(30, 45))
def test_bf16_matches_the_reference(seed):
    assert_conforms(random_case(seed, 70, smooth=True), CpuBackend("bf16", 1 + seed % 3), 2e-2)


@pytest.mark.parametrize("build", available_builds()[1:])
@pytest.mark.parametrize("seed", range(45, 49))
def test_narrower_builds_match_the_reference(build, seed):
    assert_conforms(random_case(seed, 40, smooth=True), CpuBackend(threads=2, build=build), 1e-5)


@pytest.mark.parametrize("precision", choose_target().precisions)
@pytest.mark.parametrize(("units", "lengths"), [(531, [3] * 5), (70, [40] * 17), (131, [9, 4, 1])])
def test_sizes_that_span_several_blocks_match_the_reference(precision, units, lengths):
    layers = [{"lstm": {"output": units}}, {"connected": {"output": 1100, "activation": "linear"}}]
    case = make_case({"net": {"inputs": 601}, "layers": [*layers, "softmax"]}, lengths)
    assert_conforms(case, CpuBackend(precision, 2), TOLERANCES[precision])


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("ending", [[], [{"pool": {"type": "mean,max"}}]])
def test_one_long_sequence_passes_from_thread_to_thread(threads, ending):
    layers = [{"lstm": {"output": 20}}, {"gru": {"output": 9}}, {"rnn": {"output": 33}}, *ending]
    net = {"inputs": 5, "static_inputs": 2}
    case = make_case({"net": net, "layers": [*layers, "connected"]}, [101], symbols=True)
    predictor = started(Predictor, case, CpuBackend())
    (program,) = predictor.plan(Form(True, False, False), Capacity(101, 1)).programs
    assert len(pipeline_of(program, threads).parts) == threads
    assert_conforms(case, CpuBackend(threads=threads), 1e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_hold_from_tiny_to_huge_values(activation):
    layers = [{"connected": {"output": 1, "activation": activation}}]
    case = make_case({"net": {"inputs": 1}, "layers": layers}, [1200])
    case.weights = {"0.weights": np.ones((1, 1)), "0.bias": np.zeros(1)}
    sizes = np.geomspace(1e-6, 1e6, 600, dtype=np.float32)
    case.batch.inputs = np.concatenate([sizes, -sizes])[:, None]
    case.batch.inputs[0] = np.nan
    actual, expected = (
        started(Predictor, case, backend)(case.batch)
        for backend in (CpuBackend(), ReferenceBackend("float64"))
    )
    assert np.isnan(actual[0])
    np.testing.assert_allclose(actual, expected, rtol=2e-6, atol=1e-6)


def test_a_run_repeats_exactly():
    case = random_case(3, 70)
    first, second = (everything(case, CpuBackend(threads=3))["weights"] for _ in range(2))
    assert relative_error(first, second) == 0


def test_a_forked_process_starts_threads_of_its_own():
    case = random_case(3, 70, smooth=True)
    assert_conforms(case, CpuBackend(threads=2), 1e-5)
    child = multiprocessing.get_context("fork").Process(
        target=assert_conforms, args=(case, CpuBackend(threads=2), 1e-5), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_damaged_cache_entry_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("NETRUNNER_CACHE", str(tmp_path))
    assert cached_code("cpu", "kernel", lambda: b"first") == b"first"
    assert cached_code("cpu", "kernel", lambda: b"second") == b"first"
    (entry,) = tmp_path.glob("*/*")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cached_code("cpu", "kernel", lambda: b"third") == b"third"


def test_a_precision_that_the_build_lacks_is_named():
    backend = CpuBackend("bf16", build="generic")
    assert backend.precision == "float32"
    assert "no bf16" in backend.notes[0]


@pytest.mark.skipif(sys.platform != "linux", reason="it arranges Linux's address space")
def test_kernels_load_in_a_process_that_holds_a_large_array():
    script = Path(__file__).parent / "support/far_apart_kernels.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
