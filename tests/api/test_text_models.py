"""Scores and samples, checked against the probabilities of one plain pass."""

from pathlib import Path

import numpy as np
import pytest

from netrunner.evaluation.generation import Sampler, sample
from netrunner.support.errors import DataError, NetrunnerError, WeightsError
from tests.support.models import text_model

TOWNS = (Path(__file__).parents[2] / "data" / "towns.txt").read_text("utf-8")[:30_000]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "towns.txt").write_text(TOWNS, "utf-8")
    return tmp_path / "towns.txt"


@pytest.fixture
def model(path):
    return text_model(path, "cpu")


def losses_of(model, ids):
    return -np.log(model.predict(ids[:-1])[np.arange(len(ids) - 1), ids[1:]], dtype=float)


@pytest.mark.parametrize("start", [None, 1, 12_345, 29_000, 29_999])
def test_eval_equals_one_pass_with_state_carried_from_the_beginning(model, path, start):
    ids, first = model.codec.vocabulary.encode(TOWNS), start or 1
    report = model.evaluate(path, start)
    assert report["scored"] == len(ids) - first
    assert report["loss"] == pytest.approx(losses_of(model, ids)[first - 1 :].mean(), abs=1e-5)
    assert report["bits_per_symbol"] == pytest.approx(report["loss"] / np.log(2))
    right = model.predict(ids[:-1]).argmax(1) == ids[1:]
    assert report["accuracy"] == pytest.approx(right[first - 1 :].mean(), abs=1e-4)


def test_eval_is_still_right_for_a_network_that_never_forgets(model, path):
    order = ("forget", "input", "output", "candidate")
    model.set_weights({"0.input.bias": np.repeat([20, -7, 3, 1], 12)}, order)
    expected = losses_of(model, model.codec.vocabulary.encode(TOWNS)).mean()
    assert model.evaluate(path)["loss"] == pytest.approx(expected, abs=1e-5)
    assert model.evaluate(path, window=1000)["loss"] != pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("window", "start"), [(1, 29_700), (7, 29_000), (256, 1), (10**30, 500)])
def test_a_window_resets_the_state(model, path, window, start):
    ids = model.codec.vocabulary.encode(TOWNS)
    parts = [losses_of(model, ids[at - 1 : at + window]) for at in range(start, len(ids), window)]
    report = model.evaluate(path, start, window)
    assert report["loss"] == pytest.approx(np.concatenate(parts).mean(), abs=1e-5)


def test_the_baseline_knows_only_how_common_each_symbol_is(model, path):
    path.write_text("b" + "aabc" * 50)
    baseline = model.evaluate(path)["baseline"]
    assert (baseline["bits_per_symbol"], baseline["accuracy"]) == pytest.approx((1.5, 0.5))


@pytest.mark.parametrize("start", [30_000, -1, "soon"])
def test_a_start_outside_the_text_is_refused(model, path, start):
    with pytest.raises(DataError, match="from 0 to 29999"):
        model.evaluate(path, start)


def with_odds(path, odds):
    """A model that always gives these odds to a, b, c and so on."""
    path.write_text("abcdefgh"[: len(odds)] * 50)
    model = text_model(path, "cpu", layers=[])
    model.set_weights({"0.weights": np.zeros((len(odds),) * 2), "0.bias": np.log(odds)})
    return model


@pytest.mark.parametrize(
    ("options", "odds"),
    [
        ({}, [1, 2, 3, 4]),
        ({"temperature": 0.5}, [1, 4, 9, 16]),
        ({"top_k": 2}, [0, 0, 3, 4]),
        ({"top_k": 99}, [1, 2, 3, 4]),
        ({"temperature": 0}, [0, 0, 0, 1]),
    ],
)
def test_symbols_are_drawn_by_their_probabilities(path, options, odds):
    text = with_odds(path, [1, 2, 3, 4]).generate(length=20_000, seed=0, **options)
    shares = [text.count(letter) / len(text) for letter in "abcd"]
    np.testing.assert_allclose(shares, np.divide(odds, sum(odds)), atol=0.01)
    assert [share == 0 for share in shares] == [each == 0 for each in odds]


def test_unlikely_symbols_can_be_ruled_out(path):
    weights = with_odds(path, [1, 2, 3, 4]).arena()
    blocks = sample(Sampler(weights), np.zeros(1, int), 500, seed=0, least_probability=0.25)
    assert {symbol for block in blocks for symbol in block} == {2, 3}


def test_each_symbol_follows_from_the_whole_prompt_and_those_drawn_before(model):
    text = model.generate(TOWNS[:5000], 600, temperature=0)
    ids = model.codec.vocabulary.encode(text)
    assert model.predict(ids[:-1]).argmax(1)[4999:].tolist() == ids[5000:].tolist()


def test_a_seed_repeats_a_draw_whatever_its_length(model):
    text = model.generate("Sa", 1000, seed=4)
    assert len(text) == 1002
    assert model.generate("Sa", 30, seed=4) == text[:32]
    assert model.generate("Sa", 30) != model.generate("Sa", 30)


def test_the_unknown_word_is_read_but_never_written(path, capsys):
    model = text_model(path, symbols="words")
    model.set_weights({"1.bias": 20.0 * (np.arange(model.network.outputs) == 0)})
    assert "<unknown>" not in model.generate("Xanadu", 50, top_k=1)
    assert "'Xanadu'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [{"length": -1}, {"temperature": np.nan}, {"temperature": np.inf}, {"top_k": 0}, {"seed": -1}],
)
def test_senseless_sampling_options_are_refused(model, options):
    with pytest.raises(NetrunnerError, match=next(iter(options))):
        model.generate(**options)


def test_a_broken_network_neither_writes_nor_scores(model, path):
    model.arena().load(model.weights() | {"1.bias": np.full(model.network.outputs, np.nan)})
    for use in (model.generate, lambda: model.evaluate(path)):
        with pytest.raises(WeightsError, match="not finite"):
            use()
