"""Tagged words in CoNLL-U, in CoNLL columns and in long tables."""

import copy
import gzip
import json
import pickle
import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import netrunner
from netrunner.data import open_data
from netrunner.data.pipeline import Dataset
from netrunner.data.tags.schemes import SpanScheme
from netrunner.data.tags.spelling import part_names, parts_of
from netrunner.data.training_data import Share
from netrunner.network.wiring import Network
from netrunner.recipes.tags import alternatives
from netrunner.tables.sources.conll import ConllTable
from netrunner.tables.sources.content import Content
from tests.support.tables import everything, parse, write

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

QUICK = {"net.max_batches": 100, "net.burn_in": 5, "net.eval_every": 50}
QUICK |= {"net.refit": 0, "net.ensemble": 1}
CONLLU = (
    "\ufeff# sent_id = 1\r\n# text = a\ttab\r\n"
    "1-2\tthe_zz\t_\t_\t_\t_\t_\t_\t_\t_\r\n"
    "1\tthe\tthe\t{}\tD\t_\t2\tdet\t_\t_\r\n"
    "2\tzz ment\tzz\t{}\tN\tCase=Nom\t0\troot\t_\tSpaceAfter=No\r\n"
    "2.1\tgone\tgo\tVERB\t_\t_\t_\t_\t2:x\t_\r\n"
    "3\tqqized\t_\t{}\t_\t_\t2\tx\t_\t_\r\n\r\n\r\n"
    "# sent_id = 2\r\n1\tQqq\t_\t{}\t_\t_\t0\troot\t_\t_"
)


def sentences(count, seed=0):
    """Words with a part of speech and a BIO tag. Only its spelling tells what a word is."""
    random = np.random.default_rng(seed)

    def stem():
        return "".join(random.choice(list("abcdfghiklmoprsu"), 4))

    def phrase():
        if random.random() < 0.5:
            return [("the", "DET", "O"), (stem() + "ment", "NOUN", "O")]
        return [(stem().title(), "PROPN", f"{'BI'[at]}-PER") for at in range(random.integers(1, 3))]

    return [[*phrase(), (stem() + "ized", "VERB", "O"), *phrase()] for _ in range(count)]


def conllu(some):
    line = "{}\t{}\t_\t{}\t_\t_\t0\tdep\t_\t_\n".format
    return "\n".join(
        "".join(line(at, *word[:2]) for at, word in enumerate(each, 1)) for each in some
    )


def columns(some, separator=" "):
    return "\n".join("".join(separator.join(word) + "\n" for word in each) for each in some)


def long_rows(some):
    return [
        [n, at, word, tag] for n, each in enumerate(some) for at, (word, tag, _) in enumerate(each)
    ]


def saved(name, text):
    Path(name).write_bytes(
        gzip.compress(text.encode()) if str(name).endswith(".gz") else text.encode()
    )
    return name


def trained(path, **keys):
    config = netrunner.init(path, path.with_name("model.cfg"), quiet=True, **keys)
    return netrunner.train(
        config, out=path.with_name("run"), overrides=QUICK, threads=1, quiet=True, plot=False
    ).best


@pytest.fixture(scope="module")
def parts_of_speech(tmp_path_factory):
    return trained(
        saved(tmp_path_factory.mktemp("upos") / "train.conllu.gz", conllu(sentences(150)))
    )


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    text = "-DOCSTART- -X- O\n\n" + columns(sentences(150))
    return trained(saved(tmp_path_factory.mktemp("names") / "train.txt", text))


def test_unseen_words_are_tagged_by_their_spelling(run, parts_of_speech):
    outcome = run("eval", parts_of_speech, saved("new.conllu", conllu(sentences(40, 1))), "--json")
    report = json.loads(outcome.stdout)
    assert report["accuracy"] == 1
    assert report["baseline"]["name"] == "each word's commonest tag"
    assert 0.4 < report["baseline"]["accuracy"] < 0.7
    assert "f1" not in report


def test_predict_changes_nothing_in_conllu_but_the_tags(run, parts_of_speech):
    given, expected = (
        CONLLU.format("_", "X", "_", "_"),
        CONLLU.format("DET", "NOUN", "VERB", "PROPN"),
    )
    assert run("predict", parts_of_speech, saved("new.conllu.gz", given)).stdout == expected
    assert run("predict", parts_of_speech, stdin=given).stdout == expected
    run("predict", parts_of_speech, "new.conllu.gz", "-o", "out.conllu.gz")
    assert gzip.decompress(Path("out.conllu.gz").read_bytes()).decode() == expected
    partly = run("eval", parts_of_speech, saved("partly.conllu", given), "--json")
    assert json.loads(partly.stdout)["scored"] == 1


def test_python_gives_a_row_for_each_word(parts_of_speech):
    model = netrunner.load(parts_of_speech)
    result = model.predict(saved("new.conllu", CONLLU.format(*"____")))
    assert result["sentence"].tolist() == ["1", "1", "1", "2"]
    assert result["upos"].tolist() == ["DET", "NOUN", "VERB", "PROPN"]
    alone = model.predict({"sentence": [7], "form": ["Qqq"]})
    assert alone["P(PROPN)"] == pytest.approx(result["P(PROPN)"][3:], abs=1e-6)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            "-DOCSTART- -X- O\n\nAbu  X  O\nDabo X O \n",
            "-DOCSTART- -X- O\n\nAbu  X  B-PER\nDabo X I-PER \n",
        ),
        ("# id = 1\nthe X\n#ment X\n", "# id = 1\nthe X O\n#ment X O\n"),
        ("Abu\nkoized\n\nDabo\n", "Abu\tB-PER\nkoized\tO\n\nDabo\tB-PER\n"),
    ],
)
def test_columns_may_come_with_their_tags_or_without(run, names, given, expected):
    assert run("predict", names, saved("new.txt", given)).stdout == expected


def test_eval_gives_span_f1(run, names):
    text = "Abu X B-PER\nDabo X I-PER\nkoized X O\nSami X B-PER\nKolo X B-PER\n"
    text += "\nRafi X I-PER\n\nDuba X B-LOC\n"
    report = json.loads(run("eval", names, saved("new.txt", text), "--json").stdout)
    spans = report["columns"]["column3"]["spans"]
    assert (spans["count"], spans["precision"], spans["recall"]) == (5, 2 / 4, 2 / 5)
    assert (report["metric"], report["f1"]) == ("f1", pytest.approx(4 / 9))
    assert "span F1" in run("eval", names, "new.txt").stdout


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("B-a I-a I-b O I-a B-a", [[0, 1, 0], [2, 2, 1], [4, 4, 0], [5, 5, 0]]),
        ("S-a B-a E-a I-a L-a U-a", [[0, 0, 0], [1, 2, 0], [3, 4, 0], [5, 5, 0]]),
        ("O B I B O O", [[1, 2, 0], [3, 3, 0]]),
    ],
)
def test_spans_follow_each_scheme(tags, spans):
    labels, ids = np.unique(tags.split(), return_inverse=True)
    assert SpanScheme(labels).spans(ids, np.array([0]), np.ones(6, bool)).tolist() == spans
    assert not SpanScheme([*labels, "NOUN"]).applies


def test_words_in_a_long_csv_get_a_tagger_and_keep_their_table(run, tmp_path):
    header = ["sent", "position", "item", "kind"]
    weights = trained(
        write(tmp_path / "words.csv", header, long_rows(sentences(150) * 2)), target="kind"
    )
    saved("new.csv", "note;sent;item\na, b;1;the\n;1;NAment\n;1;nullized\n=1+1;2;Null\n")
    expected = "note;sent;item;kind\na, b;1;the;DET\n;1;NAment;NOUN\n;1;nullized;VERB\n"
    expected += "'=1+1;2;Null;PROPN\n"
    assert run("predict", weights, "new.csv").stdout == expected
    write(Path("new.csv"), header, [[*row[:3], "?"] for row in long_rows(sentences(30, 1))])
    tagged = parse(run("predict", weights, "new.csv").stdout)
    assert [list(row.values()) for row in tagged] == [
        list(map(str, row)) for row in long_rows(sentences(30, 1))
    ]


def test_every_form_of_the_same_words_gives_the_same_batches(init):
    some, rows = sentences(60), long_rows(sentences(60))
    pairs = [[word[:2] for word in each] for each in some]
    write(
        Path("first.csv"),
        ["Sentence #", "Word", "Tag"],
        [[f"Sentence: {n}" * (not at), *rest] for n, at, *rest in rows],
    )
    write(Path("mixed.csv"), ["s", "at", "token", "tag"], sorted(rows, key=lambda row: -row[1]))
    batches = []
    for number, arguments in enumerate(
        [
            [saved("a.conllu", conllu(some))],
            [saved("b.train", columns(pairs))],
            [saved("c.tsv", "word\ttag\n" + columns(pairs, "\t")), "--target", "tag"],
            [saved("d.conllup", "# global.columns = FORM UPOS NE\n" + columns(some, "\t"))],
            ["first.csv", "--target", "Tag"],
            ["mixed.csv", "--target", "tag", "--id", "s", "--time", "at"],
        ]
    ):
        data = open_data(init(*arguments, output=f"{number}.cfg")[0])
        batches.append(everything([data.batch(0), *data.validation()]))
    assert batches == [batches[0]] * 6


def test_any_tag_of_a_conll_file_is_a_class(init):
    saved("old.txt", columns(sentences(40)).replace("I-PER", "?").replace("\n", "\r"))
    assert open_data(init("old.txt")[0]).codec.targets[0].labels == ("?", "B-PER", "O")


def test_other_columns_are_inputs_only_if_they_are_listed(init):
    saved("train.conll", columns(sentences(40)))
    plain = open_data(init("train.conll")[0]).codec.shape
    config, _ = init("train.conll", "--set", "data.features=column2", output="more.cfg")
    assert open_data(config).batch(0).inputs.shape[1] == plain.inputs + 4


def test_other_data_is_not_taken_for_tagged_words(init):
    random, words = np.random.default_rng(0), [each[-1][0] for each in sentences(200)]
    log = [
        [n // 20, round(random.normal(), 2), "xy"[n // 7 % 2], "ab"[n // 3 % 2]] for n in range(200)
    ]
    write(Path("log.csv"), ["id", "value", "mode", "state"], log)
    write(
        Path("words.csv"), ["word", "language"], [[each, "ab"[len(each) % 3 % 2]] for each in words]
    )
    saved(
        "poem.txt",
        "\n".join(" ".join(words[at : at + 3]) + "\n" * (at % 4 == 0) for at in range(190)),
    )
    for arguments in (
        ["log.csv", "--target", "state", "--id", "id"],
        ["words.csv", "--target", "language"],
        ["poem.txt"],
    ):
        assert init(*arguments, output=arguments[0] + ".cfg")[0].data.type != "tags"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conllu(sentences(9)).replace("\t_\n2", "\n2"), "has 10 columns"),
        (conllu(sentences(1)) + "9 the the DET\n", "bad.conllu:6: this line has 1 column"),
        ("# only a comment\n", "no rows"),
    ],
)
def test_a_broken_file_is_refused_by_its_line(run, text, message):
    outcome = run("init", saved("bad.conllu", text))
    assert outcome.status == 2
    assert message in outcome.stderr


def test_the_parts_of_a_word():
    parts = parts_of(["McDonald's", "12.50", "É", "e\u0301", "東京"], part_names(1, 2))
    assert parts == [
        ["mcdonald's", "00.00", "é", "é", "東京"],
        ["XxXx'x", "0.0", "X", "x", "o"],
        ["m", "0", "é", "é", "東"],
        ["s", "0", "é", "é", "京"],
        ["'s", "00", "é", "é", "東京"],
    ]


def test_word_dropout_hides_rare_words_alike_on_any_rank(init):
    config, _ = init(saved("a.conllu", conllu(sentences(200))), "--set", "data.word_dropout=1")
    data = pickle.loads(pickle.dumps(Dataset.read(config)))
    whole = copy.deepcopy(data).prepared(config)
    batches = [whole.batch(call) for call in range(20)]
    hidden = np.vstack([each.inputs for each in batches])[:, 0] == 0
    common = np.vstack([each.targets for each in batches])[:, 0] == whole.codec.targets[
        0
    ].labels.index("DET")
    assert hidden[common].mean() < 0.03
    assert hidden[~common].mean() == pytest.approx(0.5, abs=0.05)
    halves = [
        copy.deepcopy(data).prepared(config, Share(rank, 2)).batch(3).inputs for rank in range(2)
    ]
    assert np.array_equal(np.sort(np.vstack(halves), None), np.sort(batches[3].inputs, None))


def test_each_alternative_suits_the_same_data(init):
    config, _ = init(saved("a.conllu", conllu(sentences(20))))
    for other in alternatives(config, open_data(config)).values():
        codec = open_data(other).codec
        assert other != config
        codec.check(Network(other, codec.shape))


def test_a_fold_that_lacks_a_tag_keeps_its_baseline(init):
    config, _ = init(saved("a.conllu", conllu(sentences(30))))
    fewer = open_data(config).codec
    more = open_data(
        init(
            saved("b.conllu", conllu([[("a", "ADJ")], *sentences(30)] * 3)),
            "--set",
            "data.valid_fraction=0",
            output="b.cfg",
        )[0]
    ).codec
    moved = fewer.with_classes_of(more)
    assert moved.targets[0].labels[0] == "ADJ"
    assert moved.targets[0].labels[moved.usual_tags[0][moved.parts[0].labels.index("the")]] == "DET"


def test_fine_tuning_keeps_the_parts_of_words(run, init, parts_of_speech):
    init(saved("a.conllu", conllu(sentences(20, 5))))
    tuning = ["train", "model.cfg", parts_of_speech, "--threads", 1, "--out", "run"]
    tuning += [part for key in ("max_batches", "ensemble") for part in ("--set", f"net.{key}=1")]
    assert "trained with, which is 5" in run(*tuning, "--set", "data.suffixes=3").stderr
    assert run(*tuning).status == 0
    assert (
        netrunner.load("run/best.weights").codec.parts
        == netrunner.load(parts_of_speech).codec.parts
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# 1\nwe O\n\n# 2\nyou O\n\n# O\n#win O\n", ["we", "you", "#", "#win"]),
        ("1996\tO\n#win\tO\nwe\tO\n", ["1996", "#win", "we"]),
        ("we\tCase=Nom\n\n#win\tCase=Acc\n", ["we", "#win"]),
    ],
)
def test_comments_are_told_from_words_that_start_like_them(text, words):
    assert ConllTable("some", [Content(Path(saved("some.conll", text)))]).columns[1] == words


def test_running_text_without_sentences_is_not_taken_for_a_table(run, init):
    rows = [word[:2] for each in sentences(60) for word in [*each, (".", "PUNCT")]]
    write(Path("flat.csv"), ["word", "tag"], rows)
    assert "where the sentences start" in run("init", "flat.csv", "--target", "tag").stderr
    keys = ["--set", "data.type=table", "--set", "data.features=word"]
    assert init("flat.csv", "--target", "tag", *keys)[0].data.type == "table"


def test_a_list_of_tags_is_not_taken_for_one_class(run):
    records = [
        {"tokens": [word[0] for word in each] + [",", '"'], "tags": [0] * (len(each) + 2)}
        for each in sentences(60)
    ]
    saved("lists.jsonl", "\n".join(map(json.dumps, records)))
    assert "give each word a row" in run("init", "lists.jsonl", "--target", "tags").stderr


@pytest.mark.parametrize(
    ("source", "suffix"), [("parts", "conll"), ("parts/*.conll", "conll"), ("parts/*.txt", "txt")]
)
def test_several_conll_files_are_read_as_if_joined(run, init, names, source, suffix):
    Path("parts").mkdir()
    saved("parts/about.json", "{}")
    texts = [columns(sentences(20, seed)) for seed in range(2)]
    for number, text in enumerate(texts):
        saved(f"parts/{number}.{suffix}", "\ufeff" * number + text.rstrip())
    whole = saved("whole.conll", "\n".join(texts).rstrip())
    joined, parts = (
        open_data(init(each, output=f"{at}.cfg")[0]) for at, each in enumerate([whole, source])
    )
    assert everything([parts.batch(0)]) == everything([joined.batch(0)])
    for command in (["predict"], ["eval", "--json"]):
        assert run(*command, names, source).stdout == run(*command, names, whole).stdout != ""
    saved(f"parts/1.{suffix}", "we X O\nleft O\n")
    assert f"1.{suffix}:2: this line has 2 columns" in run("eval", names, source).stderr
    saved(f"parts/1.{suffix}", "we O\nleft O\n")
    assert f"1.{suffix}: its columns are" in run("init", source).stderr


@pytest.mark.parametrize(
    ("tags", "rules"),
    [
        ("O B-a I-a B-b", ["begin"]),
        ("O B-a E-a S-b", ["begin", "end"]),
        ("O I-a E-a E-b", ["end"]),
        ("O I-a B-a I-b", []),
        ("O B-a I-a B-b " * 9 + "O I-a O O", ["begin"]),
    ],
)
def test_the_training_tags_say_which_rules_hold(tags, rules):
    labels, ids = np.unique(tags.split(), return_inverse=True)
    assert SpanScheme(labels).rules_of(ids, np.arange(0, len(ids), 4)) == rules


@pytest.mark.parametrize(
    ("labels", "rules", "valid"),
    [
        ("O B-a I-a B-b I-b", ["begin"], r"(O|B-(.)(I-\2)*)*"),
        ("O B-a I-a E-a S-a B-b E-b", ["begin", "end"], r"(O|S-a|B-(.)(I-\2)*E-\2)*"),
    ],
)
def test_the_chosen_tags_are_the_likeliest_valid_ones(labels, rules, valid):
    labels, firsts = np.array(labels.split()), np.array([0, 1, 3, 6, 10, 14])
    chances = np.random.default_rng(0).dirichlet(np.ones(len(labels)), 18)
    expected = []
    for rows in np.split(chances, firsts[1:]):
        every = map(list, product(range(len(labels)), repeat=len(rows)))
        allowed = [ids for ids in every if re.fullmatch(valid, "".join(labels[ids]))]
        expected += max(allowed, key=lambda ids: np.diag(rows[:, ids]).prod())
    assert SpanScheme(labels, rules).best_tags(chances, firsts).tolist() == expected
    assert chances.argmax(1).tolist() != expected


def test_predict_writes_valid_tags_and_eval_scores_those(run, names):
    model, random = netrunner.load(names), np.random.default_rng(0)
    weights = model.weights()
    model.set_weights({name: random.normal(0, 0.3, each.shape) for name, each in weights.items()})
    model.save("random.weights")
    given = saved("new.conll", columns(sentences(40, 1)))
    result = model.predict(given)
    likeliest = np.array([result[f"P({tag})"] for tag in ("B-PER", "I-PER", "O")]).argmax(0)
    assert "21" in "".join(map(str, likeliest))
    run("predict", "random.weights", given, "-o", "tagged.conll")
    tagged = Path("tagged.conll").read_text()
    assert re.findall(r"\S+$", tagged, re.MULTILINE) == result["column3"].tolist()
    assert "I-PER" in tagged
    assert not re.search(r"(^|\n\n| O\n)\S+ \S+ I-PER", tagged)
    report = json.loads(run("eval", "random.weights", "tagged.conll", "--json").stdout)
    assert (report["accuracy"], report["f1"]) == (1, 1)


def test_a_middle_tag_continues_a_span():
    scheme = SpanScheme(["B-X", "M-X", "E-X", "O"])
    assert scheme.applies
    assert scheme.spans(np.arange(4), np.array([0]), np.ones(4, bool)).tolist() == [[0, 2, 0]]


@pytest.mark.parametrize("arguments", [[], ["--target", "column1"], ["--text", "column2"]])
def test_the_tags_may_come_before_the_words(init, arguments):
    saved("first.bio", columns([[word[::-2] for word in each] for each in sentences(40)], "\t"))
    config, _ = init("first.bio", *arguments)
    assert (config.data.text, config.data.target) == ("column2", ("column1",))


def test_tags_that_are_numbers_are_read_once_the_type_is_given(init):
    some = [[(word[0], str(len(word[1]))) for word in each] for each in sentences(40)]
    config, _ = init(saved("coded.txt", columns(some)), "--set", "data.type=tags")
    assert open_data(config).codec.targets[0].labels == ("3", "4", "5")
