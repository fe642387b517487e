"""`--device`: what is chosen, what is said when a GPU can't be had, and files that cross over."""

import json
import subprocess
import sys

import pytest

from netrunner.api.training import train
from netrunner.backends import open_backend
from netrunner.backends.cuda import driver, libraries, opening
from netrunner.backends.cuda.backend import CudaBackend
from netrunner.backends.cuda.libraries import CUPY_12, CUPY_13
from netrunner.engine.arena import Arena
from netrunner.graph.tensor import Rows, Tensor
from netrunner.support.errors import DeviceError
from netrunner.weights import read_weights
from tests.gpu.cases import language_model
from tests.support.random_networks import relative_error
from tests.support.runs import CONFIG

LARGE_JOB = 1e14


@pytest.fixture
def config(tmp_path):
    (tmp_path / "text.txt").write_text("the quick brown fox jumps over the lazy dog\n" * 40)
    (tmp_path / "net.cfg").write_text(CONFIG)
    return tmp_path / "net.cfg"


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setattr(driver, "library", lambda: "a driver")
    monkeypatch.setattr(driver, "gpu_count", lambda: 2)
    monkeypatch.setattr(driver, "cuda_version", lambda: 13)
    monkeypatch.setattr(driver, "capability", lambda index: (9, 0))
    monkeypatch.setattr(opening, "find_spec", lambda name: "installed")
    monkeypatch.setattr(libraries, "installed_cupys", lambda: [CUPY_13])


def broken(index):
    raise ImportError("\n=====\nlibcublas.so.13 was not found\nmore detail")


@pytest.mark.parametrize(
    ("device", "missing", "cause"),
    [
        ("gpu", (driver, "library", lambda: None), "no NVIDIA driver"),
        ("gpu", (driver, "gpu_count", lambda: 0), "finds no GPU"),
        ("gpu", (driver, "cuda_version", lambda: 11), "too old for CUDA 12"),
        ("gpu", (opening, "find_spec", lambda name: None), "CuPy is not installed"),
        ("gpu:2", (opening, "open_device", broken), "there is no gpu:2"),
        ("gpu:1", (opening, "open_device", broken), "libcublas.so.13 was not found"),
    ],
)
def test_a_gpu_that_was_asked_for_is_never_replaced(
    run, config, two_gpus, monkeypatch, device, missing, cause
):
    monkeypatch.setattr(*missing)
    outcome = run("train", config, "--device", device, "--out", config.parent / "run")
    assert outcome.status == 2
    assert cause in outcome.stderr and "fix:" in outcome.stderr


@pytest.mark.parametrize(
    ("version", "capability", "installed", "removed", "wanted"),
    [
        (13, (7, 5), [], "", CUPY_13),
        (13, (7, 0), [], "", CUPY_12),
        (12, (8, 6), [], "", CUPY_12),
        (13, (7, 0), [CUPY_13], CUPY_13, CUPY_12),
        (12, (8, 6), [CUPY_13], CUPY_13, CUPY_12),
        (13, (7, 0), [CUPY_12, CUPY_13], f"{CUPY_12} {CUPY_13}", CUPY_12),
        (13, (9, 0), [CUPY_12, CUPY_13], f"{CUPY_12} {CUPY_13}", CUPY_13),
    ],
)
def test_the_advice_leaves_only_the_cupy_that_suits_card_and_driver(
    two_gpus, monkeypatch, version, capability, installed, removed, wanted
):
    monkeypatch.setattr(driver, "cuda_version", lambda: version)
    monkeypatch.setattr(driver, "capability", lambda index: capability)
    monkeypatch.setattr(opening, "find_spec", lambda name: installed or None)
    monkeypatch.setattr(libraries, "installed_cupys", lambda: installed)
    with pytest.raises(DeviceError) as caught:
        open_backend("gpu")
    first = f"pip uninstall {removed}, then " if removed else ""
    assert caught.value.fix.startswith(f'{first}pip install "{wanted}[ctk]"')


def test_cupy_for_cuda_12_gets_its_own_libraries_in_order(monkeypatch, tmp_path):
    names = ["libcublas.so.12", "libnvblas.so.12", "libcublasLt.so.12"]
    for package, files in [("cupy_cuda12x", []), ("nvidia_cublas_cu12", names)]:
        folder = tmp_path / f"{package}-1.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {package}\n")
        (folder / "RECORD").write_text("".join(f"{name},,\n" for name in files))
        for name in files:
            (tmp_path / name).touch()
    loaded = []
    monkeypatch.setattr(libraries.ctypes, "CDLL", loaded.append)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    libraries.load_matching_libraries()
    assert loaded == [str(tmp_path / name) for name in ("libcublasLt.so.12", "libcublas.so.12")]


def test_auto_takes_the_gpu_for_large_jobs_only(two_gpus, monkeypatch, emulated):
    monkeypatch.setattr(opening, "open_device", lambda index: emulated)
    assert open_backend("auto", work=LARGE_JOB).kind == "gpu"
    assert open_backend("auto", work=1e9).kind == "cpu"


def test_auto_says_why_it_passes_over_a_gpu(two_gpus, monkeypatch, capsys):
    monkeypatch.setattr(opening, "open_device", broken)
    assert open_backend("auto", work=LARGE_JOB).kind == "cpu"
    assert "libcublas" in capsys.readouterr().err


def test_ranks_take_the_gpus_in_turn(two_gpus, monkeypatch, emulated):
    opened = []
    monkeypatch.setattr(opening, "open_device", lambda index: opened.append(index) or emulated)
    for rank in range(3):
        monkeypatch.setenv("MPI_LOCALRANKID", str(rank))
        open_backend("gpu")
    assert opened == [0, 1, 0]


def test_without_a_gpu_nothing_imports_cupy(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = (
        "import sys; from netrunner.backends import open_backend;"
        f"print(open_backend('auto', work={LARGE_JOB}).kind, 'cupy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "cpu False\n"


@pytest.mark.hardware
def test_too_little_memory_is_explained_and_survived(gpu):
    backend = open_backend("gpu")
    with pytest.raises(DeviceError, match="out of memory"):
        backend.read(Tensor("huge", Rows.FIXED, gpu.memory, 1, kept=True), 1)
    case = language_model("lstm", 4, [1])
    weights = Arena(case.network, backend)
    weights.load(case.weights)
    assert relative_error(weights.fetch(), case.weights) == 0


@pytest.mark.parametrize("devices", [("gpu", "cpu"), ("cpu", "gpu")], ids=" then ".join)
def test_a_run_resumes_and_predicts_on_the_other_device(run, config, device, monkeypatch, devices):
    monkeypatch.setattr(opening, "open_gpu", lambda _, precision: CudaBackend(device, precision))
    straight, moved = config.parent / "straight", config.parent / "moved"
    train(config, out=straight, device="cpu", threads=1)
    first, second = (("--device", each, "--threads", 1) for each in devices)
    assert run("train", config, "--out", moved, *first, "--set", "net.max_batches=8").status == 0
    resumed = run(
        "train", config, "--out", moved, *second, "--resume", "--set", "net.max_batches=20"
    )
    assert resumed.status == 0, resumed.stderr

    final = moved / "final.weights"
    expected = read_weights(straight / "final.weights").arrays
    assert relative_error(read_weights(final).arrays, expected) < 1e-4
    texts = {
        run("predict", final, "--length", 30, "--seed", 1, *on).stdout for on in (first, second)
    }
    assert len(texts) == 1 and len(texts.pop()) >= 30
    text = config.parent / "text.txt"
    losses = [
        json.loads(run("eval", final, text, "--json", *on).stdout)["loss"] for on in (first, second)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)
