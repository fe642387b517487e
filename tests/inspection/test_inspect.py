"""`netrunner inspect`."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from netrunner.inspection.statistics import measure
from netrunner.weights import SavedModel, write_weights
from tests.support.darknet_cases import folder_of
from tests.support.random_networks import make_case, random_case

LAYERS = [
    {"lstm": {"output": 12, "batch_normalize": 1}},
    {"connected": {"output": 9, "activation": "relu"}},
    "softmax",
]
CFG = "[net]\ninputs=10\nbatch=4\ntime_steps=8\n[lstm]\noutput=12\n[connected]\noutput=9\n"


@pytest.fixture
def case():
    return make_case({"net": {"inputs": 10}, "layers": LAYERS}, [1])


@pytest.fixture
def save(case, tmp_path):
    def write(name="a.weights", **facts):
        write_weights(tmp_path / name, SavedModel(case.network, case.weights, **facts))
        return tmp_path / name

    return write


@pytest.fixture
def report(run):
    def parsed(*arguments, status=0):
        done = run("inspect", *arguments, "--json")
        assert done.status == status, done.stderr
        return json.loads(done.stdout, parse_constant=pytest.fail)

    return parsed


def test_weights_show_their_facts_and_each_gate(case, save, report):
    found = report(save(step=7, scores={"valid_loss": 0.5}))
    assert (found["format"], found["checksum"], found["step"]) == ("netrunner", "ok", 7)
    assert found["scores"] == {"valid_loss": 0.5}
    assert found["parameters"] == 48 * (10 + 12 + 4) + 9 * 13
    assert [layer["type"] for layer in found["layers"]] == ["lstm", "connected", "softmax"]
    assert found["trouble"] == []
    forget = case.weights["0.input.weights"][:, 12:24]
    (shown,) = [each for each in found["tensors"] if each["name"] == "0.input.weights.forget"]
    assert shown["shape"] == [10, 12]
    expected = [forget.mean(), forget.std(), forget.min(), forget.max()]
    assert [shown[key] for key in ("mean", "deviation", "min", "max")] == pytest.approx(
        expected, abs=1e-6
    )
    assert shown["histogram"] == pytest.approx(np.histogram(forget)[0] / 120, abs=1e-4)


@pytest.mark.parametrize("shape", [(), (5,), (300_001,), (700, 400), (3, 200_000), (4, 5, 6)])
@pytest.mark.parametrize(
    ("mean", "deviation"), [(0, 1), (1000, 0.01), (0, 1e30), (0, 1e-30), (3, 0)]
)
def test_statistics_hold_at_any_size_and_scale(shape, mean, deviation):
    values = np.array(np.random.default_rng(0).normal(mean, deviation, shape), np.float32)
    if values.size > 1:
        values.flat[-1] = np.nan
    found, finite = measure(values), values[np.isfinite(values)].astype(float)
    assert found.not_finite == values.size - finite.size
    assert (found.min, found.max) == (finite.min(), finite.max())
    assert found.mean == pytest.approx(finite.mean(), abs=1e-5 * deviation)
    assert found.deviation == pytest.approx(finite.std(), rel=1e-4, abs=0)
    assert sum(found.histogram) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "place", "value", "kind", "words"),
    [
        ("0.input.weights", np.s_[3, 13], np.nan, "not_finite", "NaN"),
        ("1.bias", np.s_[:], np.inf, "not_finite", "9 of 9 values"),
        ("1.weights", np.s_[:, 4], 0, "dead", "1 of 9 units (4) are dead"),
        ("1.bias", np.s_[2], -50, "dead", "relu"),
        ("0.recurrent.weights", np.s_[:, 5], 30, "exploding", "1 of 12 units (5)"),
        ("1.weights", np.s_[:], 1e5, "exploding", "exploding"),
        ("0.input.mass", np.s_[:], 0, "statistics", "never updated"),
    ],
)
def test_trouble_is_put_in_words(name, place, value, kind, words, case, save, report, run):
    case.weights[name][place] = value
    assert {each["kind"] for each in report(save())["trouble"]} == {kind}
    assert words in " ".join(run("inspect", save()).stdout.split("Trouble")[1].split())


@pytest.mark.parametrize("seed", range(20))
def test_any_healthy_network_fits_80_columns_without_alarm(seed, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = random_case(seed)
    write_weights("a.weights", SavedModel(case.network, case.weights))
    lines = run("inspect", "a.weights").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[-1] == "No trouble found."


def test_a_damaged_file_shows_what_can_be_read_and_exits_2(save, report):
    path = save(step=7)
    raw = path.read_bytes()
    path.write_bytes(raw[:100] + bytes([raw[100] ^ 1]) + raw[101:])
    flipped = report(path, status=2)
    assert (flipped["checksum"], flipped["step"], len(flipped["layers"])) == ("failed", 7, 3)
    path.write_bytes(raw[:1020])
    cut = report(path, status=2)
    assert (cut["parameters"], "cut short" in cut["damage"]) == (250, True)


def test_no_damage_gives_a_traceback(save, run):
    path, random = save(), np.random.default_rng(0)
    raw = path.read_bytes()
    for size in [0, 1, 11, 12, 19, 20, 21, 24, *random.integers(25, len(raw), 10)]:
        path.write_bytes(raw[:size])
        assert run("inspect", path).status == 2
        path.write_bytes(random.bytes(size))
        assert run("inspect", path).status in (0, 2)


def test_a_bare_file_shows_its_header_and_with_a_cfg_its_layers(report):
    folder = folder_of("ab-lstm")
    values = np.fromfile(folder / "model.weights", "<f4", offset=20)
    alone = report(folder / "model.weights")
    assert (alone["dialect"], alone["header"]["version"]) == ("alexeyab", "0.2.5")
    assert alone["parameters"] == values.size
    assert alone["tensors"][0]["deviation"] == pytest.approx(values.std(), rel=1e-5)
    known = report(folder / "model.weights", "--config", folder / "model.cfg")
    assert (known["parameters"], known["layers"][0]["type"]) == (values.size, "lstm")


def test_a_config_shows_its_arithmetic_and_memory(report, tmp_path):
    (tmp_path / "a.cfg").write_text(CFG)
    (tmp_path / "b.conf").write_text(CFG.replace("batch=4", "batch=400"))
    small, large = report(tmp_path / "a.cfg"), report(tmp_path / "b.conf")
    assert small["parameters"] == 48 * (10 + 12 + 2) + 9 * 13
    assert small["operations_per_step"] == 2 * (48 * 22 + 12 * 9)
    assert large["memory"]["activations"] > 50 * small["memory"]["activations"]


def test_a_config_takes_its_sizes_from_its_data(report, run, tmp_path):
    text = "[net]\ntime_steps=4\n[data]\ntype=text\ntrain=a.txt\n[gru]\noutput=auto\n[softmax]\n"
    (tmp_path / "a.cfg").write_text(text)
    assert "a.txt" in run("inspect", tmp_path / "a.cfg").stderr
    (tmp_path / "a.txt").write_text("abc" * 100)
    assert report(tmp_path / "a.cfg")["layers"][0]["outputs"] == 3


def test_a_diff_shows_only_what_moved(case, save, report, run):
    case.weights["1.bias"][0] = np.nan
    first = save(step=1)
    assert report(first, "--diff", first)["identical"]
    case.weights["0.recurrent.weights"][:, 24:36] *= 1.5
    second = save("b.weights", step=9)
    found = report(first, "--diff", second)
    (moved,) = [each for each in found["tensors"] if each["changed"]]
    assert (moved["name"], moved["relative"]) == ("0.recurrent.weights.output", pytest.approx(0.5))
    assert found["facts"] == {"step": [1, 9]}
    assert "50.0%" in run("inspect", first, "--diff", second).stdout


def test_a_diff_of_different_networks_names_what_has_no_partner(save, report, run, tmp_path):
    other = make_case({"net": {"inputs": 10}, "layers": [{"gru": {"output": 16}}]}, [1])
    write_weights(tmp_path / "b.weights", SavedModel(other.network, other.weights))
    found = report(save(), "--diff", tmp_path / "b.weights")
    assert (found["tensors"], found["unmatched"]["1.bias"]) == ([], [[9], None])
    assert "lstm -> gru" in run("inspect", save(), "--diff", tmp_path / "b.weights").stdout


def test_a_tensor_is_printed_or_saved_exactly(case, save, run, tmp_path):
    forget = case.weights["0.input.weights"][:, 12:24]
    printed = run("inspect", save(), "--tensor", "0.input.weights.forget").stdout
    assert np.array_equal(np.loadtxt(printed.splitlines(), np.float32), forget)
    assert run("inspect", save(), "--tensor", "1.weights", "-o", tmp_path / "w.npy").status == 0
    assert np.array_equal(np.load(tmp_path / "w.npy"), case.weights["1.weights"])
    assert "did you mean '1.bias'" in run("inspect", save(), "--tensor", "1.bais").stderr
    assert run("inspect", save(), "--tensor", "1.bias", "-o", save()).status == 2


def test_a_plot_has_every_matrix_even_with_nan(case, save, run, tmp_path):
    case.weights["1.weights"][:] = np.nan
    assert run("inspect", save(), "--plot", tmp_path / "w.svg").status == 0
    drawn = (tmp_path / "w.svg").read_text()
    assert all(name in drawn for name in ["0.input.weights", "1.weights", "forget", "NaN"])


def on_a_terminal(*arguments, **environment):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    variables = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    with subprocess.Popen([sys.executable, *arguments], stdout=theirs, env=variables | environment):
        os.close(theirs)
        shown = b""
        while b"No trouble found" not in shown:
            shown += os.read(ours, 1 << 16)
    os.close(ours)
    return shown


def test_colour_follows_no_color_and_bars_follow_the_encoding(save):
    command = ["-m", "netrunner", "inspect", str(save())]
    assert b"\x1b[" in on_a_terminal(*command)
    plain = on_a_terminal(*command, NO_COLOR="1", PYTHONIOENCODING="ascii")
    assert plain.isascii() and b"#" in plain and b"\x1b" not in plain and b"\\u" not in plain


def test_inspect_loads_no_compiler(save, tmp_path):
    (tmp_path / "a.cfg").write_text(CFG)
    for path in (save(), tmp_path / "a.cfg"):
        command = [sys.executable, "-X", "importtime", "-m", "netrunner", "inspect", path]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "numpy" in imports
        assert not any(name in imports for name in ("llvmlite", "matplotlib"))


def test_other_files_do_not_pass_for_bare_weights(run, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(100))
    assert "doesn't start like a weight file" in run("inspect", tmp_path / "a.png").stderr
    (tmp_path / "a.weights").write_bytes((folder_of("pj-gru") / "model.weights").read_bytes()[:-1])
    cut = run("inspect", tmp_path / "a.weights")
    assert (cut.status, "all values" in cut.stdout, "cut short" in cut.stderr) == (2, True, True)


def test_a_safetensors_file_shows_its_own_tensors_as_plain_text(run, tmp_path):
    shapes = {"\x1b[2J$x^{$": (2, 2), "scalar": (), "empty": (3, 2, 0), "cube": (2, 3, 4)}
    path = tmp_path / "a.safetensors"
    save_file({name: np.ones(shape, np.float32) for name, shape in shapes.items()}, path)
    shown = run("inspect", path, "--plot", tmp_path / "a.png").stdout
    assert r"\x1b[2J$x^{$" in shown and "2x3x4" in shown and "\x1b" not in shown
    assert [run("inspect", path, "--tensor", name).status for name in shapes] == [0] * 4
