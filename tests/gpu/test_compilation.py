"""Kernels compile with NVRTC, which needs no GPU."""

import re
from types import SimpleNamespace

import pytest

from netrunner.backends.cuda.backend import CudaBackend
from netrunner.engine.learner import Learner
from tests.gpu.cases import language_model
from tests.gpu.emulation.device import EmulatedDevice
from tests.support.random_networks import random_case, started

compiler = pytest.importorskip("netrunner.backends.cuda.compiler", exc_type=ImportError)


class Collector(EmulatedDevice):
    """Notes the kernels, and runs nothing."""

    def __init__(self, capability):
        self.capability, self.sources = capability, {}

    def allocate(self, size, zeroed):
        return SimpleNamespace(ptr=256)

    def load(self, sources):
        self.sources |= dict.fromkeys(sources)

    def launch(self, *_):
        pass

    gemm = download = launch


def training_kernels(cases, capability):
    device = Collector(capability)
    for case, precision in cases:
        started(Learner, case, CudaBackend(device, precision)).accumulate(case.batch)
    return list(device.sources)


@pytest.mark.parametrize("capability", [80, 90])
def test_every_kind_of_kernel_compiles(capability):
    cases = [
        (language_model("layer_norm", 45, [3] * 9, symbols=600), "bf16"),
        (random_case(4), "float32"),
    ]
    sources = training_kernels(cases, capability)
    names = {"deliver", "pointwise", "gather", "scatter", "arrange", "recurrence"}
    assert {source.name for source in sources} == names
    for source in sources:
        assert compiler.compile_source(source, capability)[0].startswith(b"\x7fELF")


def test_a_gpu_without_bf16_trains_in_float32_and_says_so():
    backend = CudaBackend(Collector(75), "bf16")
    assert backend.precision == "float32"
    assert "no bf16" in backend.notes[0]
    for source in training_kernels([(language_model("elman", 5, [2]), "bf16")], 75):
        assert compiler.compile_source(source, 75)[0].startswith(b"\x7fELF")


@pytest.mark.parametrize(("cell", "units"), [("lstm", 512), ("layer_norm", 256)])
def test_wide_loops_keep_their_weights_in_registers(cell, units):
    sources = training_kernels([(language_model(cell, units, [2] * 64), "bf16")], 90)
    loops = [source for source in sources if source.name == "recurrence"]
    assert len(loops) == 2
    for source in loops:
        assert re.search(r"\b0 bytes stack frame", compiler.compile_source(source, 90)[1])
