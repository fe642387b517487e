"""The back end matches the float64 reference, on a real GPU and with its kernels emulated."""

import numpy as np
import pytest

from netrunner.backends.cuda import recurrence, schedule
from netrunner.backends.cuda.backend import CudaBackend
from netrunner.backends.cuda.tiling import MOST_STEPS, Tiling
from netrunner.engine.learner import Learner
from netrunner.graph.tensor import Rows, Tensor
from tests.gpu.cases import CELLS, TOLERANCES, language_model, uneven
from tests.support.random_branches import branching_case
from tests.support.random_networks import assert_conforms, make_case, random_case, started

hardware = pytest.mark.hardware


def three_stretches(jobs, steps):
    return 3 if steps else 1


def check(case, device, precision, persistent=True):
    assert_conforms(case, CudaBackend(device, precision, persistent), TOLERANCES[precision])


@pytest.mark.parametrize("seed", range(4))
def test_random_networks_conform_in_emulation(emulated, seed):
    check(random_case(seed, smooth=True), emulated, ["float32", "bf16"][seed % 2], seed < 3)


@pytest.mark.parametrize("seed", range(3))
def test_branching_networks_conform_in_emulation(emulated, seed):
    check(branching_case(seed), emulated, "float32")


@hardware
@pytest.mark.parametrize("seed", range(60))
def test_branching_networks_conform(gpu, seed):
    check(branching_case(seed, widest=[12, 70][seed % 2]), gpu, "float32", seed % 3 > 0)


@hardware
@pytest.mark.parametrize("seed", range(60))
def test_random_networks_conform(gpu, seed):
    case = random_case(seed, widest=[40, 150][seed % 2], smooth=True)
    check(case, gpu, ["float32", "bf16", "float32", "bf16", "tf32"][seed % 5], seed % 3 > 0)


@pytest.mark.parametrize(
    ("cell", "units", "precision", "tiles", "quads", "warps"),
    [
        ("lstm", 32, "bf16", 2, 1, 4),
        ("peepholes", 41, "bf16", 1, 3, 3),
        ("layer_norm", 23, "float32", 2, 2, 4),
        ("layer_norm", 138, "bf16", 1, 1, 2),
        ("gru", 50, "float32", 2, 2, 5),
    ],
)
def test_any_tiling_conforms(device, monkeypatch, cell, units, precision, tiles, quads, warps):
    used = []

    def forced(shape, _):
        used.append(shape.forward)
        return Tiling(shape, tiles, quads, warps)

    if not device.clusters_at_once(-(-units // (16 * tiles))):
        pytest.skip("this GPU has no clusters")
    monkeypatch.setattr(recurrence, "best_tiling", forced)
    check(language_model(cell, units, uneven(13, 6)), device, precision)
    assert set(used) == {True, False}


@hardware
@pytest.mark.parametrize(("cell", "units"), [("lstm", 512), ("layer_norm", 256)])
def test_large_clusters_conform(gpu, cell, units):
    check(language_model(cell, units, [4, 2]), gpu, "bf16")


@hardware
@pytest.mark.parametrize("precision", ["float32", "bf16"])
@pytest.mark.parametrize("units", [127, 256, 333, 512])
@pytest.mark.parametrize("cell", CELLS)
def test_wide_layers_conform(gpu, cell, units, precision):
    check(language_model(cell, units, uneven(67, 9)), gpu, precision)


@hardware
@pytest.mark.parametrize("lengths", [[MOST_STEPS + 3, 5], uneven(1100, 3)], ids=["long", "many"])
def test_loops_that_take_several_launches_conform(gpu, lengths):
    check(language_model("gru", 20, lengths), gpu, "float32")


def test_a_large_vocabulary_conforms(device):
    check(language_model("elman", 6, uneven(5, 4), symbols=601), device, "float32")


def test_pooling_conforms(device):
    layers = [{"pool": {"type": "mean,last"}}, {"connected": {"output": 3, "activation": "linear"}}]
    feeder = {"connected": {"output": 12, "activation": "tanh"}}
    description = {"net": {"inputs": 5}, "layers": [feeder, *layers, "softmax"]}
    check(make_case(description, uneven(9, 5)), device, "float32")


def test_scratch_may_be_overlaid_when_memory_is_scarce(device, monkeypatch):
    monkeypatch.setattr(device, "memory", 0)
    check(language_model("lstm", 12, uneven(5, 6), layers=2), device, "float32")


@pytest.mark.parametrize("persistent", [True, False])
def test_layers_that_overlap_in_time_conform(device, monkeypatch, persistent):
    monkeypatch.setattr(schedule, "stretches_for", three_stretches)
    check(language_model("lstm", 12, [7] * 5, layers=2), device, "float32", persistent)


@hardware
@pytest.mark.parametrize(("units", "layers"), [(256, 2), (1024, 3)])
def test_the_benchmarks_schedule_conforms(gpu, units, layers):
    check(language_model("lstm", units, [48] * 16, layers), gpu, "bf16")


def trained(case, backend, updates, resume_at=None):
    learner = started(Learner, case, backend)
    for update in range(updates):
        if update == resume_at:
            learner.reserve(learner.capacity)  # compiles afresh, as a resumed run does
        learner.accumulate(case.batch, update)
        learner.update(0.01)
    return learner.result()


@pytest.mark.parametrize(
    ("precision", "persistent"), [("float32", True), ("bf16", False), ("bf16", True)]
)
def test_replayed_steps_give_the_same_bits_as_fresh_ones(
    device, monkeypatch, precision, persistent
):
    monkeypatch.setattr(schedule, "stretches_for", three_stretches)
    units, lengths = (12, [7] * 5) if device.name.startswith("emulated") else (256, [64] * 64)
    case = language_model("lstm", units, lengths, layers=2)
    straight = trained(case, CudaBackend(device, precision, persistent), 6)
    resumed = trained(case, CudaBackend(device, precision, persistent), 6, resume_at=3)
    assert all(np.array_equal(straight[name], resumed[name]) for name in straight)


def test_writes_of_any_size_land_in_order(device):
    backend, random = CudaBackend(device), np.random.default_rng(0)
    height = 600 if device.name.startswith("emulated") else 6000
    tensor = Tensor("kept", Rows.FIXED, height, 1001, kept=True)
    expected = np.zeros((height, 1001), np.float32)
    for rows in [height - 1, 5, 3, 0, 2, 1]:
        expected[:rows] = values = random.standard_normal((rows, 1001))
        backend.write(tensor, values)
    assert np.array_equal(backend.read(tensor), expected)


def test_int16_runs_as_tf32_and_says_so(emulated):
    backend = CudaBackend(emulated, "int16")
    assert backend.precision == "tf32"
    assert "int16 is for CPUs" in backend.notes[0]


def test_sparse_updates_conform(device):
    layers = [{"embedding": {"output": 5}}, "softmax"]
    net = {"inputs": 40, "sparse_updates": 1, "decay": 0.1, "average": 0.5}
    check(make_case({"net": net, "layers": layers}, [4, 2], symbols=True), device, "float32")


def test_the_error_to_signal_ratio_conforms(device):
    layers = [{"lstm": {"output": 8}}, {"connected": {"output": 1, "activation": "linear"}}]
    layers.append({"cost": {"type": "esr", "pre_emphasis": 0.85}})
    check(make_case({"net": {"inputs": 1}, "layers": layers}, [9, 9, 4]), device, "float32")
