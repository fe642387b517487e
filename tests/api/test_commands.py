"""`netrunner predict` and `netrunner eval`, on text and arrays."""

import io
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

from netrunner.support.terminal import write_text
from tests.support.models import HEAD, normal, random_model, text_config, text_model

TEXT = "Zoë naps.\nZoë sees a 猫.\n" * 20
REFERENCE = ("--device", "reference")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text(TEXT, "utf-8")
    text_model("in.txt").save("text.weights")
    return tmp_path


@pytest.fixture
def numeric():
    model = random_model([{"lstm": {"output": 5}}, *HEAD])
    model.save("numeric.weights")
    return model


def test_the_prompt_and_its_continuation_are_printed(run, folder):
    command = ("predict", "text.weights", "--length", 20, "--seed", 1, *REFERENCE)
    status, printed, notes = run(*command, "--prompt", "a 猫.\n")
    assert (status, printed[:5], len(printed), notes) == (0, "a 猫.\n", 26, "")
    assert run(*command, "-", stdin="a 猫.\r\n".encode("utf-16")).stdout == printed
    run(*command, "--prompt", "a 猫.\n", "-o", "out.txt")
    assert (folder / "out.txt").read_text("utf-8") == printed[:-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["text.weights", "--prompt", "Zoë?"], "never seen '?'"),
        (["text.weights", "in.txt", "--prompt", "a"], "keep one"),
        (["text.weights", "--temperature", "nan"], "temperature is nan"),
        (["text.weights", "-o", "text.weights"], "also an input"),
        (["text.weights", "-o", "nowhere/out.txt"], "can't write"),
        (["in.txt"], "not a netrunner file"),
        (["numeric.weights"], ".npy"),
        (["numeric.weights", "--top-k", "3"], "--top-k is only for"),
    ],
)
def test_mistakes_are_explained(run, numeric, arguments, message):
    status, printed, notes = run("predict", *arguments, *REFERENCE)
    assert (status, printed) == (2, "")
    assert message in notes


def test_a_terminal_gets_no_control_characters_and_a_pipe_gets_every_byte():
    class Screen(io.BytesIO):
        def isatty(self):
            return True

    screen, pipe = Screen(), io.BytesIO()
    for file in (screen, pipe):
        write_text(file, ["a\x1b[2J\udcff\n"])
    assert screen.getvalue().decode() == "a\\x1b[2J\ufffd\n"
    assert pipe.getvalue() == b"a\x1b[2J\xff\n"


def test_a_reader_that_stops_early_causes_no_complaint():
    command = [sys.executable, "-m", "netrunner", "predict", "text.weights", "--length", "9999999"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*command, *REFERENCE], **pipes) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("shape", [(6, 3), (2, 6, 3)])
def test_an_array_comes_back_with_the_same_leading_axes(run, numeric, shape):
    np.save("x.npy", normal(*shape).astype(">f8"))
    expected = numeric.predict(normal(*shape))
    assert run("predict", "numeric.weights", "x.npy", "-o", "y.npy", *REFERENCE) == (0, "", "")
    np.testing.assert_allclose(np.load("y.npy"), expected, atol=1e-6)
    printed = run("predict", "numeric.weights", "x.npy", *REFERENCE).stdout
    rows = np.loadtxt(io.StringIO(printed), delimiter=",")
    np.testing.assert_array_equal(rows.astype(np.float32), np.load("y.npy").reshape(-1, 4))


def test_a_bad_array_file_is_named(run, numeric, folder):
    np.save("whole.npy", normal(50, 3))
    whole = (folder / "whole.npy").read_bytes()
    damaged = {
        "cut": whole[:-8],
        "empty": b"",
        "text": b"1,2,3\n",
        "odd": whole.replace(b"}", b"("),
    }
    for name, contents in damaged.items():
        (folder / f"{name}.npy").write_bytes(contents)
    arrays = {"wide": normal(5, 4), "gap": [[1, np.nan, 2]], "objects": [{}], "words": [["a"] * 3]}
    for name, values in arrays.items():
        np.save(f"{name}.npy", values)
    for name in damaged | arrays:
        status, _, notes = run("predict", "numeric.weights", f"{name}.npy", *REFERENCE)
        assert (status, notes.startswith(f"error: {name}.npy: ")) == (2, True)


def test_a_bare_darknet_file_with_256_inputs_reads_and_writes_bytes(run, folder):
    (folder / "old.cfg").write_text(
        "[net]\ninputs=256\n[connected]\noutput=256\nactivation=linear\n[softmax]\n"
    )
    header = np.array([0, 2, 0, 0, 0], "<i4").tobytes()
    successor = np.vstack([np.zeros(256), 50 * np.roll(np.eye(256), 1, 0)]).astype("<f4")
    (folder / "old.weights").write_bytes(header + successor.tobytes())
    bare = ("--config", "old.cfg", *REFERENCE)
    assert run("predict", "old.weights", "--prompt", "a", "--length", 3, *bare).stdout == "abcd\n"
    (folder / "in.txt").write_text("abcdx")
    assert (
        json.loads(run("eval", "old.weights", "in.txt", "--json", *bare).stdout)["accuracy"] == 0.75
    )


def test_eval_prints_the_score_beside_a_baseline_and_names_new_symbols(run, folder):
    (folder / "other.txt").write_text(TEXT + "#", "utf-8")
    command = ("eval", "text.weights", "other.txt", "--from", 100, "--window", 8, *REFERENCE)
    status, printed, notes = run(*command)
    assert status == 0
    assert "no better than" in printed
    assert "'#'" in notes
    report = json.loads(run(*command, "--json").stdout)
    assert report["scored"] == len(TEXT) - 100
    assert {"loss", "bits_per_symbol", "accuracy"} <= report.keys() & report["baseline"].keys()


def test_eval_explains_that_bare_numeric_weights_have_no_kind_of_data(run, numeric):
    status, _, notes = run("eval", "numeric.weights", "in.txt", *REFERENCE)
    assert (status, "kind of data" in notes) == (2, True)


def test_a_text_in_another_alphabet_is_refused_rather_than_scored_on_its_spaces(run, folder):
    (folder / "other.txt").write_text("Привет. Как дела.\n" * 9, "utf-8")
    status, printed, notes = run("eval", "text.weights", "other.txt", *REFERENCE)
    assert (status, printed, "most of its characters are new" in notes) == (2, "", True)


def test_a_dash_as_output_is_standard_output(run, folder):
    command = ("predict", "text.weights", "--length", 9, "--seed", 1, *REFERENCE)
    assert run(*command, "-o", "-") == run(*command)
    assert not (folder / "-").exists()


def test_a_private_file_stays_private_when_it_is_replaced(run, folder):
    (folder / "out.txt").touch(0o600)
    run("predict", "text.weights", "--length", 9, "-o", "out.txt", *REFERENCE)
    assert len((folder / "out.txt").read_text("utf-8")) == 9
    assert (folder / "out.txt").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("closing", [">&- 2>&- <&-", "2>&1 | true"])
def test_a_run_finishes_with_nobody_reading(folder, closing):
    (folder / "m.yaml").write_text(json.dumps(text_config("in.txt")))
    command = f"{shlex.quote(sys.executable)} -m netrunner train m.yaml --device reference"
    assert subprocess.call(["bash", "-o", "pipefail", "-c", f"{command} {closing}"]) == 0
    assert (folder / "runs/m/final.weights").is_file()


def test_a_setting_beyond_float32_is_refused_at_its_line(run, folder):
    (folder / "m.cfg").write_text("[net]\ninputs=2\n[lstm]\nforget_bias=1e300\n")
    status, _, notes = run("inspect", "m.cfg")
    assert (status, "m.cfg:4: forget_bias=1e+300 is too large" in notes) == (2, True)


@pytest.mark.parametrize("command", [["predict"], ["inspect", "--tensor", "1.bias"]])
def test_no_output_replaces_trained_weights(run, folder, numeric, command):
    before = (folder / "numeric.weights").read_bytes()
    assert run(*command, "text.weights", "-o", "numeric.weights").status == 2
    assert (folder / "numeric.weights").read_bytes() == before


def test_fine_tuning_refuses_a_reading_that_the_vocabulary_cannot_give(run, folder):
    (folder / "m.yaml").write_text(json.dumps(text_config("in.txt", lowercase=1)))
    status, _, notes = run("train", "m.yaml", "text.weights", *REFERENCE)
    assert (status, "trained with lowercase=0" in notes) == (2, True)
