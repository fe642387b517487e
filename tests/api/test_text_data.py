from collections import Counter
from unicodedata import normalize

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import netrunner
from netrunner.config import config_from_dict
from netrunner.data import codec_from_dict, codec_to_dict, open_data
from netrunner.data.text import files as text_files
from netrunner.data.text.symbol_array import SymbolArray
from netrunner.data.text.vocabulary import UNKNOWN, Vocabulary, split_words
from netrunner.data.training_data import Share
from netrunner.network.wiring import Network
from netrunner.support.decoding import decode
from netrunner.support.errors import ConfigError, DataError
from tests.support.models import text_config

VERSE = "Café “naïve” – it’s Zoë’s.\nSo say we all, said Ångström.\n" * 30


@pytest.fixture
def opened(tmp_path):
    def open_text(contents, share=Share(), codec=None, **options):  # noqa: B008
        path = tmp_path / "input.txt"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return open_data(config_from_dict(text_config(path, **options)), codec, share)

    return open_text


@pytest.fixture
def counting(opened):
    """A text whose every id is its own position."""
    return lambda count, **options: opened(
        " ".join(map(str, range(count))), symbols="ids", **options
    )


def everything(text):
    return text.take(np.arange(len(text)))


@pytest.mark.parametrize("count", [200, 1000, 30_000])
def test_streams_read_on_where_they_carry_and_never_leave_the_training_part(counting, count):
    data, cut, ends = counting(count), count * 9 // 10, None
    for call in range(300):
        batch = data.batch(call)
        inputs, targets = batch.inputs.reshape(16, 8).astype(int), batch.targets.reshape(16, 8)
        assert inputs.max() < cut
        assert_array_equal(targets, np.where(inputs == cut - 1, -1, inputs + 1))
        carried = batch.carry > 0
        assert not carried.any() if call == 0 else (inputs[0] == ends)[carried].all()
        ends = (inputs[-1] + 1) % cut


def test_the_text_is_covered_evenly_and_streams_jump_at_different_calls(counting):
    data = counting(100_000)
    batches = [data.batch(call) for call in range(round(10 * data.calls_per_epoch))]
    visits = np.bincount(np.concatenate([batch.inputs for batch in batches]))
    assert (len(visits), visits.min() >= 8, visits.max() <= 12) == (90_000, True, True)
    jumps = [int((batch.carry == 0).sum()) for batch in batches[1:]]
    assert max(jumps) == 1
    assert np.mean(jumps) == pytest.approx(8 * 16 / 2048, rel=0.05)


def test_a_batch_depends_only_on_the_seed_and_the_call(counting):
    used, fresh, other = counting(5000), counting(5000), counting(5000, net={"seed": 2})
    in_order = [used.batch(call) for call in range(200)]
    for call in (199, 0, 77):
        assert_array_equal(fresh.batch(call).inputs, in_order[call].inputs)
        assert_array_equal(fresh.batch(call).carry, in_order[call].carry)
        assert not np.array_equal(other.batch(call).inputs, in_order[call].inputs)


def test_ranks_divide_the_streams_of_the_same_batch(counting):
    whole, parts = counting(5000), [counting(5000, share=Share(rank, 3)) for rank in range(3)]
    for call in (0, 9, 400):
        joined = np.hstack([part.batch(call).inputs.reshape(16, -1) for part in parts])
        assert_array_equal(joined.ravel(), whole.batch(call).inputs)


@pytest.mark.parametrize("count", [30, 9000, 60_001])
def test_validation_scores_each_symbol_of_the_tail_once(counting, count):
    targets = np.concatenate([batch.targets for batch in counting(count).validation()])
    assert sorted(targets[targets >= 0]) == list(range(count * 9 // 10 + 1, count))


def test_tinyshakespeare_splits_as_published(shared):
    path = shared / "datasets/tinyshakespeare/input.txt"
    data = open_data(config_from_dict(text_config(path)))
    assert (len(data._training), len(data.held_back.symbols)) == (1_003_854, 111_540)
    assert data.codec.vocabulary.size == 65


def test_a_short_text_gets_a_smaller_batch_and_says_so(opened):
    data = opened(VERSE[:200], net={"batch": 50, "time_steps": 50})
    assert data.config.net.batch == 3
    assert data.notes == ["only 180 symbols to train on, so using batch=3"]
    tiny = opened("abcdefghij", net={"batch": 50, "time_steps": 50})
    assert (tiny.config.net.batch, tiny.config.net.time_steps) == (2, 4)
    assert not tiny.has_validation


@pytest.mark.parametrize("symbols", ["chars", "bytes", "words", "ids"])
@pytest.mark.parametrize("contents", ["", "1"])
def test_a_text_with_nothing_to_learn_is_refused(opened, symbols, contents):
    with pytest.raises(DataError, match=r"input\.txt"):
        opened(contents, symbols=symbols)


@pytest.mark.parametrize("symbols", ["chars", "words"])
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n"), ("cp1252", "\n")],
)
def test_a_text_reads_alike_however_it_was_saved(opened, symbols, encoding, line_end):
    clean = opened(VERSE, symbols=symbols)
    saved = opened(VERSE.replace("\n", line_end).encode(encoding), symbols=symbols)
    assert saved.codec == clean.codec
    assert_array_equal(everything(saved._training), everything(clean._training))


@pytest.mark.parametrize("symbols", ["chars", "words"])
def test_accents_join_their_letters_and_case_can_be_dropped(opened, symbols):
    clean = opened(VERSE.lower(), symbols=symbols)
    typed = opened(normalize("NFD", VERSE), symbols=symbols, lowercase=1)
    assert typed.codec.vocabulary.entries == clean.codec.vocabulary.entries
    assert_array_equal(everything(typed._training), everything(clean._training))


def test_valid_utf8_is_never_taken_for_another_encoding():
    random = np.random.default_rng(0)
    for _ in range(300):
        codes = random.integers(1, random.choice([128, 256, 1200, 50_000]), random.integers(1, 40))
        text = "".join(map(chr, codes))
        assert decode(text.encode(), "file") == text


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (VERSE.encode() + "é".encode()[:1], "input.txt:61: the file is mostly UTF-8"),
        ("plain words".encode("utf-16-le"), "zero bytes"),
        ("Это обычный текст на русском языке.".encode("cp1251"), "save it as UTF-8"),
    ],
)
def test_a_text_that_would_be_garbled_is_refused(opened, raw, message):
    with pytest.raises(DataError, match=message):
        opened(raw)


@pytest.mark.parametrize("symbols", ["chars", "words"])
def test_a_large_text_is_read_in_pieces_to_the_same_ids(opened, monkeypatch, symbols):
    whole = opened(VERSE, symbols=symbols)
    monkeypatch.setattr(text_files, "_PIECE", 23)
    pieces = opened(VERSE.replace("\n", "\r\n").encode("utf-8-sig"), symbols=symbols)
    assert pieces.codec == whole.codec
    assert_array_equal(everything(pieces.held_back.symbols), everything(whole.held_back.symbols))
    late_accents = "plain words\n" * 2000 + VERSE
    windows = opened(late_accents.encode("cp1252"), symbols=symbols, valid_fraction=0)
    assert windows.codec == opened(late_accents, symbols=symbols, valid_fraction=0).codec


@pytest.mark.parametrize(("rare", "most_bytes"), [(0.001, 1.05), (0.9, 2)])
def test_a_few_rare_symbols_do_not_double_a_texts_size(rare, most_bytes):
    random = np.random.default_rng(0)
    ids = np.where(random.random(50_000) < rare, *random.integers(0, [[900], [90]], (2, 50_000)))
    ids[:5000] = 7  # a plain preface says nothing of the rest
    text = SymbolArray(np.split(ids, 10), 900)
    assert_array_equal(everything(text.part(700, 45_000).part(300, 40_000)), ids[1000:40_700])
    assert text._stored.nbytes + text._places.nbytes + text._rare.nbytes <= most_bytes * len(ids)


def test_256_inputs_mean_bytes_taken_as_they_are(opened):
    data = opened(bytes(range(256)) + b"\r\n", net={"inputs": 256}, valid_fraction=0)
    assert everything(data._training).tolist() == [*range(256), 13, 10]


def test_words_come_from_the_training_part_and_rare_ones_are_unknown(opened):
    text = "A b a b, c\n" * 9 + "once " + "late " * 7
    data = opened(text, symbols="words", lowercase=1)
    assert data.codec.vocabulary.entries == (UNKNOWN, "a", "b", "\n", ",", "c")
    assert not everything(data.held_back.symbols).any()
    assert opened(text, symbols="words", max_words=1).codec.vocabulary.entries == (UNKNOWN, "b")


def test_words_keep_their_marks_and_are_spelt_back_with_spaces():
    pieces = split_words("it's हिन्दी (well-known)")
    assert pieces == ["it's", "हिन्दी", "(", "well", "-", "known", ")"]
    text = "Well, it's a (well-known) tale.\nIs it?"
    words = Vocabulary.fit([text], "words")
    assert "".join(words.spell([each] for each in words.encode(text).tolist())) == text


@pytest.mark.parametrize("bad", ["x", "-1", "2.5", "10", "9" * 30])
def test_a_bad_id_is_named_with_its_line(opened, bad):
    with pytest.raises(DataError, match=rf"input.txt:3: '{bad}' is not an id from 0 to 9"):
        opened(f"1 2\n3\n4 {bad}\n", symbols="ids", net={"inputs": 10})


def test_an_id_past_the_vocabulary_limit_is_refused(opened):
    with pytest.raises(DataError, match="from 0 to 1048575"):
        opened("1 2 3 2000000", symbols="ids")


def test_fine_tuning_keeps_the_vocabulary_and_names_what_is_new(opened):
    codec = codec_from_dict(codec_to_dict(opened("abc " * 100).codec))
    data = opened("abçd d " * 100, codec=codec)
    assert data.codec.vocabulary == codec.vocabulary
    assert "300 characters are new to the model and left out: 'd', 'ç'" in data.notes[0]
    assert Counter(everything(data._training).tolist()).keys() == {0, 1, 2}
    with pytest.raises(ConfigError, match="trained on chars"):
        opened("abc", codec=codec, symbols="words")


@pytest.mark.parametrize("vocabulary", [{"entries": ["a", "a"]}, {"entries": ["ab"]}, {}])
def test_a_stored_vocabulary_must_make_sense(vocabulary):
    with pytest.raises(ValueError, match="entr"):
        codec_from_dict({"type": "text", "vocabulary": {"symbols": "chars"} | vocabulary})


@pytest.mark.parametrize(
    "layer",
    [{"gru": {key: 1}} for key in ("reverse", "bidirectional", "last")] + ["pool"],
)
def test_a_network_that_could_see_the_next_symbol_is_refused(opened, layer):
    data = opened(VERSE, layers=[layer])
    with pytest.raises(ConfigError, match="would see the symbol"):
        data.codec.check(Network(data.config, data.codec.shape))


@pytest.mark.parametrize("symbols", ["chars", "bytes", "words"])
def test_a_model_learns_a_text_by_heart_and_recites_it(tmp_path, symbols):
    line = "Zoë sees Ångström’s 猫, and naps.\n"
    (tmp_path / "in.txt").write_text(line * 60, "utf-8")
    net = {"optimizer": "adam", "learning_rate": 0.03, "max_batches": 300}
    config = text_config(tmp_path / "in.txt", [{"lstm": {"output": 32}}], net, symbols=symbols)
    run = netrunner.train(config, out=tmp_path / "run", device="cpu", threads=1, plot=False)
    assert run.report["loss"] < 0.1 * run.report["baseline"]["loss"]
    assert run.valid_loss == pytest.approx(run.report["loss"], abs=1e-4)
    assert run.model.predict("Zoë sees", length=80, temperature=0).startswith(line * 2)
