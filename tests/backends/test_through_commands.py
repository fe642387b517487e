"""int16, sparse updates and data on the disk, as a user meets them."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

from netrunner.backends.cpu import disk_arrays
from netrunner.backends.cpu.target import available_builds
from netrunner.data import pipeline
from netrunner.weights import read_weights

ROOT = Path(__file__).parents[2]
HEAD = {"connected": {"output": "auto", "activation": "linear"}}


def write_config(folder, data, layers, **net):
    net = {"batch": 16, "time_steps": 8, "max_batches": 6, "optimizer": "adamw"} | net
    path = folder / "model.yaml"
    path.write_text(json.dumps({"net": net, "data": data, "layers": layers}))
    return path


def text_config(folder, symbols="chars", **net):
    data = {"type": "text", "symbols": symbols, "train": str(ROOT / "data/towns.txt")}
    layers = [{"embedding": {"output": 32}}, {"lstm": {"output": 32}}, HEAD, "softmax"]
    return write_config(folder, data | {"valid_fraction": 0.01}, layers, **net)


def assert_same_weights(first, second):
    first, second = (read_weights(each / "final.weights").arrays for each in (first, second))
    for name in first:
        np.testing.assert_array_equal(first[name], second[name])


@pytest.mark.skipif("avx2" not in available_builds(), reason="no AVX2 on this processor")
def test_int16_trains_resumes_and_predicts(run, tmp_path, monkeypatch):
    monkeypatch.setenv("NETRUNNER_CPU", "avx2")
    config = text_config(tmp_path, precision="bf16", sparse_updates=1)
    trained = run("train", config, "--out", tmp_path / "whole")
    assert "so int16 is used" in trained.stdout + trained.stderr
    run("train", config, "--out", tmp_path / "parts", "--set", "net.max_batches=3")
    longer = ["--resume", "--set", "net.max_batches=6"]
    assert run("train", config, "--out", tmp_path / "parts", *longer).status == 0
    assert_same_weights(tmp_path / "whole", tmp_path / "parts")

    np.save(tmp_path / "ids.npy", np.arange(40))
    command = ["predict", tmp_path / "whole/final.weights", tmp_path / "ids.npy"]
    plain, exact, rough = (
        np.loadtxt(io.StringIO(run(*command, *more).stdout), delimiter=",")
        for more in ([], ["--precision", "float32"], ["--precision", "int16"])
    )
    np.testing.assert_array_equal(plain, exact)
    assert 0 < np.abs(rough / exact - 1).max() < 2e-3


def number_config(folder, kind):
    values = np.random.default_rng(0).standard_normal((40_000, 3)).round(3)
    if kind == "arrays":
        np.savez_compressed(folder / "data.npz", x=values[:, 1:], y=values[:, 0])
        data = {"train": "data.npz"}
    else:
        np.savetxt(folder / "data.csv", values, "%g", ",", header="a,b,c", comments="")
        data = {"train": "data.csv", "target": "a"} | ({"horizon": 1} if kind == "series" else {})
    body = [{"lstm": {"output": 8, "last": 1}}] * (kind == "series")
    steps = 8 if kind == "series" else 1
    return write_config(folder, data | {"type": kind}, [*body, HEAD, "cost"], time_steps=steps)


@pytest.mark.parametrize("kind", ["chars", "bytes", "words", "table", "series", "arrays"])
def test_data_on_the_disk_trains_as_it_does_in_memory(run, tmp_path, monkeypatch, kind):
    is_text = kind in ("chars", "bytes", "words")
    config = text_config(tmp_path, kind) if is_text else number_config(tmp_path, kind)
    assert run("train", config, "--out", tmp_path / "memory").status == 0
    shared_files, share = [], disk_arrays._share
    monkeypatch.setattr(disk_arrays, "_share", lambda *given: shared_files.append(share(*given)))
    monkeypatch.setattr(pipeline, "_SMALL_BYTES", 0)
    monkeypatch.setattr(pipeline, "available_memory", lambda: 100_000)
    monkeypatch.setattr(pipeline, "local_ranks", lambda: 2)
    assert run("train", config, "--out", tmp_path / "disk").status == 0
    assert shared_files
    assert_same_weights(tmp_path / "memory", tmp_path / "disk")
