import numpy as np
import pytest

from netrunner.weights import read_weights
from tests.support.darknet_cases import CASES, folder_of

RECORDED = CASES["pj-char-gru"]
FOLDER = folder_of("pj-char-gru")
MODEL = (FOLDER / "model.cfg", FOLDER / "model.weights")
CFG = """[net]
inputs={size}
batch=4
time_steps=8
max_batches=60
learning_rate=0.03
adam=1
hue=.1
[lstm]
output=16
[connected]
output={size}
activation=linear
[softmax]
"""
UPSTREAM = {
    "AlexeyAB": ["gru.cfg", "lstm.train.cfg", "rnn.cfg", "rnn.train.cfg"],
    "pjreddie": ["gru.cfg", "rnn.cfg", "rnn.train.cfg"],
}
UPSTREAM = [f"{fork}/{name}" for fork, names in UPSTREAM.items() for name in names]


@pytest.fixture
def rnn(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def succeed(*arguments, **options):
        outcome = run("rnn", *arguments, "--threads", 1, **options)
        assert outcome.status == 0, outcome.stderr
        return outcome

    return succeed


def numbers(line):
    return [float(word) for word in line.split() if word[0].isdigit()]


def test_generate_prints_what_darknet_prints(rnn):
    greedy = RECORDED["greedy"]
    text = rnn("generate", *MODEL, "-seed", greedy["seed"], "-len", greedy["len"], "-temp", 1e-6)
    assert list(text.stdout.encode(errors="surrogateescape")) == greedy["stdout_bytes"]


def test_srand_repeats_a_draw(rnn):
    first, again, other = (rnn("generate", *MODEL, "-srand", n, "-len", 50) for n in (1, 1, -1))
    assert first.stdout == again.stdout != other.stdout
    assert first.stdout.startswith("\n\n")


@pytest.mark.parametrize("recorded", RECORDED["valid"], ids=lambda each: repr(each["seed"]))
@pytest.mark.parametrize("rows", [2, 4096])
def test_valid_scores_as_darknet_does(rnn, recorded, rows, monkeypatch):
    monkeypatch.setattr("netrunner.network.wiring.rows_per_call", lambda widest: rows)
    text = (FOLDER / "text.txt").read_bytes()
    lines = rnn("valid", *MODEL, "-seed", recorded["seed"], stdin=text).stdout.splitlines()
    assert [numbers(line)[0] for line in lines] == list(range(1, recorded["count"] + 1))
    assert numbers(lines[-1])[1] == pytest.approx(recorded["bpc"], abs=2e-4)
    assert numbers(lines[-1]) == pytest.approx(numbers(recorded["last_line"]), rel=1e-3)
    assert lines[-1].split()[1::2][:2] == ["BPC:", "Perplexity:"]


def test_vec_gives_darknets_vector_wherever_the_line_stands(rnn):
    line = RECORDED["vec"]["stdin"]
    printed = rnn("vec", *MODEL, stdin=f"{line}a much longer line\n\n{line[:-1]}\r\n").stdout
    rows = [row.split(",") for row in printed.splitlines()]
    name, *values = RECORDED["vec"]["stdout"].split(",")
    assert [row[0] for row in rows] == [name, "amuchlongerline", "", name]
    for row in (rows[0], rows[3]):
        np.testing.assert_allclose(np.array(row[1:], float), np.array(values, float), atol=1e-5)


def test_bytes_that_crash_darknet_are_symbols_like_any_other(rnn):
    assert rnn("valid", *MODEL, "-seed", "é", stdin=b"a\xff\x00b").stdout.count("\n") == 3


def test_train_learns_then_resumes_or_with_clear_starts_over(rnn, tmp_path):
    (tmp_path / "a.cfg").write_text(CFG.format(size=256))
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "shakespeare.txt").write_text("abcde" * 200)
    assert rnn("train", "a.cfg").stderr.count("ignoring darknet keys") == 1
    trained = ("a.cfg", "runs/a/final.weights")
    assert rnn("generate", *trained, "-seed", "ab", "-len", 6, "-temp", 0).stdout == "abcdeabc\n"
    rnn("train", *trained, "--set", "net.max_batches=62", "--out", "on")
    rnn("train", *trained, "--set", "net.max_batches=2", "--out", "anew", "-clear")
    seen = [read_weights(f"{name}/final.weights").seen for name in ("on", "anew")]
    assert seen == [62 * 32, 2 * 32]


def test_a_bare_file_resumes_from_its_seen(rnn, tmp_path):
    (tmp_path / "text").write_text("abcde" * 20)
    outcome = rnn("train", *MODEL, "-file", "text", "--set", "net.max_batches=40", "--out", "on")
    assert f"at step {RECORDED['seen']}" in outcome.stderr
    assert read_weights("on/final.weights").step == 40


def test_tokenized_text_trains_and_prints_through_tokens(rnn, run, tmp_path):
    (tmp_path / "a.cfg").write_text(CFG.format(size=12))
    (tmp_path / "ids").write_text("10 3 11\n" * 300)
    (tmp_path / "tokens").write_bytes("".join(f"w{n}\r\n" for n in range(12)).encode())
    rnn("train", "a.cfg", "-file", "ids", "-tokenized")
    generate = ("generate", "a.cfg", "runs/a/final.weights", "-seed", "\n", "-len", 3, "-temp", 0)
    assert rnn(*generate, "-tokens", "tokens").stdout == "w10 w3 w11 w10 \n"
    assert rnn(*generate).stdout == "10 3 11 10 \n"
    (tmp_path / "tokens").write_text("too\nfew\n")
    assert "it has 2 tokens" in run("rnn", *generate, "-tokens", "tokens").stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["train", MODEL[0]], "name the training text with -file"),
        (["valid", *MODEL], "fewer than two symbols"),
        (["generate", *MODEL, "-temp", "nan"], "-temp is nan"),
        (["generate", folder_of("pj-lstm") / "model.cfg"], "byte 10 is no symbol"),
    ],
)
def test_mistakes_get_a_clear_error(rnn, run, arguments, words):
    outcome = run("rnn", *arguments, stdin="")
    assert (outcome.status, words in outcome.stderr) == (2, True), outcome.stderr


@pytest.mark.parametrize("name", UPSTREAM)
def test_darknets_own_cfgs_generate_unmodified(rnn, shared, name):
    printed = rnn("generate", shared / "darknet" / "upstream-cfg" / name, "-len", 3).stdout
    assert len(printed.encode(errors="surrogateescape")) == 2 + 3 + 1


@pytest.mark.parametrize("name", [n for n in UPSTREAM if "train" in n or n == "pjreddie/gru.cfg"])
def test_darknets_own_cfgs_learn_when_made_small(rnn, shared, name, tmp_path):
    (tmp_path / "text").write_text("the cat sat on the mat. " * 400)
    sizes = ["net.batch=64", "net.time_steps=4", "net.max_batches=40"]
    sizes += [f"{index}.output=24" for index in range(3)]
    sizes += [f"{index}.hidden=24" for index in range(3) if "rnn" in name]
    cfg = shared / "darknet" / "upstream-cfg" / name
    rnn("train", cfg, "-file", "text", "--out", "run", *(f"--set={each}" for each in sizes))
    assert read_weights("run/final.weights").scores["loss"] < np.log(256) - 1
