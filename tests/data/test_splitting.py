"""Validation mirrors use: rows never trained on, other subjects, later times."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import netrunner
from netrunner.config import config_from_dict
from netrunner.data import open_data
from netrunner.data.batching.facts import Classes, ExampleFacts
from netrunner.data.batching.hashing import mixed
from netrunner.data.batching.splitting import split_examples, trained_examples
from netrunner.evaluation.report import format_report
from netrunner.support.errors import ConfigError
from tests.support.tables import LAST, LINEAR, day, described, opened, write

CASES = Path(__file__).parents[1] / "fixtures/cases"
pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def split(facts, earlier=None, fold=0, **keys):
    config = config_from_dict(described("t.csv", [LINEAR], type="table", **keys))
    return split_examples(replace(config, fold=fold), facts, earlier)


def examples(numbers, classes=None, **more):
    labels = None if classes is None else Classes(np.asarray(classes), list("abcdef"))
    return ExampleFacts(mixed(np.asarray(numbers)), np.ones(len(numbers), bool), labels, **more)


def held_targets(data):
    """In the user's units, for a table whose target numbers its rows."""
    scaled = np.concatenate([batch.targets for batch in data.validation()])
    return set(data.codec.target_encoder.unscaled(scaled).round().astype(int).ravel().tolist())


def table(numbers, name="t.csv", **keys):
    rows = [[round(np.sin(each), 6), each] for each in numbers]
    return described(
        write(Path(name), ["x", "y"], rows), [LINEAR], type="table", target="y", **keys
    )


def test_each_class_gives_its_share_and_keeps_one_to_train_on():
    classes = np.repeat([0, 1, 2], [80, 20, 1])
    held = split(examples(range(101), classes), valid_fraction=0.25).held_back
    assert np.bincount(classes[held], minlength=3).tolist() == [20, 5, 0]


def test_only_split_seed_changes_the_split():
    config = table(range(100))
    first = held_targets(opened(config))
    assert len(first) == 10
    assert held_targets(opened(config | {"net": config["net"] | {"seed": 7}})) == first
    assert held_targets(opened(table(range(99, -1, -1)))) == first
    assert held_targets(opened(table(range(100), split_seed=1))) != first


def test_a_large_file_keeps_every_side_as_it_grows():
    before, after = (split(examples(range(count))).held_back for count in (30_000, 33_000))
    assert np.array_equal(before, after[:30_000])
    assert after.mean() == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("keys", [{}, {"valid_fraction": 0.5, "split_seed": 3}])
def test_fine_tuning_on_a_grown_and_shuffled_file_keeps_every_side(keys):
    first = opened(table(range(200)))
    grown = opened(table(np.random.default_rng(0).permutation(260), **keys), first.codec)
    assert {each for each in held_targets(grown) if each < 200} == held_targets(first)
    assert max(held_targets(grown)) >= 200


def test_after_training_on_all_rows_only_new_ones_validate():
    first = opened(table(range(200), valid_fraction=0))
    assert min(held_targets(opened(table(range(300)), first.codec))) >= 200
    assert not opened(table(range(200)), first.codec).has_validation


def test_copies_stay_on_one_side_but_repeats_by_chance_do_not():
    numbers = np.tile(np.arange(100), 5)
    copies = split(examples(numbers, columns=[numbers, numbers * 2])).held_back
    assert set(numbers[copies]).isdisjoint(numbers[~copies]) and copies.sum() == 50
    by_chance = split(examples(numbers, columns=[numbers])).held_back
    assert set(numbers[by_chance]) <= set(numbers[~by_chance])


@pytest.mark.parametrize("folds", [2, 5, 7])
def test_folds_hold_back_each_group_once(folds):
    groups = np.arange(140) % 7
    facts = examples(range(140), np.arange(140) % 2, groups=mixed(groups))
    held = np.array([split(facts, fold=fold, folds=folds).held_back for fold in range(folds)])
    assert (held.sum(0) == 1).all()
    assert all(set(groups[each]).isdisjoint(groups[~each]) for each in held)
    with pytest.raises(ConfigError, match="needs 8 groups"):
        split(facts, folds=8)


def test_folds_of_dated_rows_never_train_on_later_ones():
    facts = examples(range(100), seconds=np.arange(100.0)[::-1])
    for fold in range(3):
        training, held, *_ = split(facts, fold=fold, folds=3)
        assert sorted(facts.seconds[held]) == list(range(90 - 10 * fold, 100 - 10 * fold))
        assert facts.seconds[training].max() == 89 - 10 * fold


@pytest.mark.parametrize(
    ("name", "target"), [("leak-repeated-rows.csv", "label"), ("leak-dated-table.csv", "trend")]
)
def test_a_leak_does_not_make_chance_look_like_skill(name, target):
    config = netrunner.init(CASES / name, target=target, quiet=True)
    report = netrunner.train(config, quiet=True, plot=False, threads=1).report
    assert not report["beats_baseline"]


def test_a_dated_table_validates_on_its_last_dates_and_predicts_without_them():
    order = np.random.default_rng(0).permutation(100)
    path = write(Path("t.csv"), ["when", "x", "y"], [[day(i), np.sin(i), i] for i in order])
    config = described(path, [LINEAR], type="table", target="y")
    assert held_targets(opened(config)) == set(range(90, 100))
    model = netrunner.train(config, quiet=True, plot=False).model
    assert list(model.predict({"x": [0.5]})) == ["y"]
    config["data"]["time"] = "none"
    assert min(held_targets(opened(config))) < 90


def test_init_holds_back_whole_patients_and_they_are_no_input():
    rows = [[f"p{i % 12}", np.sin(i), i] for i in range(120)]
    config = netrunner.init(
        write(Path("t.csv"), ["patient", "x", "y"], rows), target="y", quiet=True
    )
    assert (config.data.group, config.data.features) == ("patient", ("x",))
    held = held_targets(open_data(config))
    assert len(held) == 10 * len({each % 12 for each in held}) < 60


@pytest.mark.parametrize("kind", ["sequences", "series", "arrays", "log"])
def test_every_type_holds_back_whole_groups(kind):
    rows = [[s, t, f"g{s % 5}", np.sin(s + t), s] for s in range(20) for t in range(6)]
    path = write(Path("t.csv"), ["id", "t", "farm", "x", "y"], rows)
    keys = {"type": kind, "target": "y", "id": "id", "time": "t", "group": "farm"}
    if kind == "series":
        keys |= {"center": "none"}
    if kind == "log":  # with no option
        keys = {"type": "series", "target": "y", "id": "farm", "time": "none", "horizon": 0}
        keys["features"] = "x"
    if kind == "arrays":
        numbers, path = np.arange(20), Path("t.npz")
        np.savez(path, x=np.sin(numbers)[:, None, None], y=numbers, farm=numbers % 5)
        keys = {"type": kind, "group": "farm"}
    held = held_targets(opened(described(path, [LAST, LINEAR], {"time_steps": 2}, **keys)))
    assert len(held) == 4 and len({each % 5 for each in held}) == 1


def panel(lengths, **keys):
    rows = [[s, t, 1000 * s + t] for s, length in enumerate(lengths) for t in range(length)]
    keys = {"type": "series", "target": "y", "id": "s", "time": "t", "center": "none"} | keys
    path = write(Path("s.csv"), ["s", "t", "y"], rows)
    return described(path, [LAST, LINEAR], {"time_steps": 2}, **keys)


def test_every_series_validates_on_its_own_end():
    assert held_targets(opened(panel([10, 30, 50]))) == {
        1000 * s + t for s, end in enumerate([10, 30, 50]) for t in range(end - 3, end)
    }


def test_folds_of_a_series_are_rolling_origins():
    config = config_from_dict(panel([100], folds=3))
    for fold in range(3):
        data = open_data(replace(config, fold=fold))
        assert held_targets(data) == set(range(90 - 10 * fold, 100 - 10 * fold))
        assert data.codec.targets[0].training_range[1] == 89 - 10 * fold


def test_a_refreshed_series_validates_only_on_rows_that_never_trained():
    first = opened(panel([100, 100], valid_fraction=0))
    assert held_targets(opened(panel([103, 103]), first.codec)) == {100, 101, 102, 1100, 1101, 1102}


@pytest.mark.parametrize("kind", ["table", "series"])
def test_eval_says_how_many_rows_trained(kind, run):
    make = (lambda count: table(range(count))) if kind == "table" else lambda count: panel([count])
    best = netrunner.train(make(100), quiet=True, plot=False).best
    for count in (100, 120):
        said = run("eval", best, make(count)["data"]["train"]).stderr
        assert f"90 of the {count} rows scored here trained this model" in said
    other = write(Path("other.csv"), ["s", "t", "x", "y"], [[0, t, t, -t] for t in range(150)])
    assert "trained" not in run("eval", best, other).stderr


def test_the_training_file_is_recognised_with_its_missing_values_and_codes(run):
    rows = [[np.sin(i), ["a", "NA", "b"][i % 3], f"{i % 4}.0", i] for i in range(100)]
    path = write(Path("t.csv"), ["x", "colour", "shop_type", "y"], rows)
    config = netrunner.init(path, target="y", quiet=True)
    best = netrunner.train(config, overrides="net.max_batches=5", quiet=True, plot=False).best
    assert "80 of the 100 rows" in run("eval", best, path).stderr


def test_init_names_an_input_that_gives_the_target_away(init):
    said = init(CASES / "target-copied.csv", "--target", "price")[1]
    assert said.count("a leak") == 1 and "'price_with_tax' alone predicts 'price'" in said
    rows = [
        [np.sin(i), "ab"[i % 2], "pqr"[i % 3], 3 * (i % 2) + np.cos(i), "yn"[i % 2]]
        for i in range(60)
    ]
    path = write(Path("t.csv"), ["x", "copy", "other", "amount", "y"], rows)
    lines = [
        x for x in init(path, "--target", "y", output="t.cfg")[1].splitlines() if "a leak" in x
    ]
    assert [line.split("'")[1] for line in lines] == ["copy", "amount"]


@pytest.mark.parametrize(
    ("name", "values", "is_group"),
    [
        ("engine", ["petrol", "diesel", "electric", "hybrid"], False),
        ("subject", ["maths", "art", "music"], False),
        ("machine", [1, 2, 3, 4], False),
        ("engine", range(1000, 4000, 200), False),
        ("engine", range(1, 13), True),
        ("subject", ["S01", "S02", "S04", "S05"], True),
        ("speaker", ["ann", "bob", "cy"], True),
    ],
)
def test_a_column_of_kinds_stays_an_input_whatever_its_name(name, values, is_group):
    columns = {name: np.resize(list(values), 120), "x": np.sin(range(120)), "y": np.cos(range(120))}
    options = netrunner.init(columns, target="y", quiet=True).data
    assert (options.group == name, name in options.features) == (is_group, not is_group)


def test_by_default_several_groups_validate_but_never_most_of_the_data():
    groups = np.append(np.zeros(300, int), np.arange(90) % 9 + 1)
    facts = examples(range(390), groups=mixed(groups))
    for seed in range(10):
        assert split(facts, split_seed=seed).held_back.sum() == 30


def test_one_group_gives_no_range_and_no_verdict():
    rows = [[i % 3, np.sin(i), np.sin(i)] for i in range(90)]
    path = write(Path("t.csv"), ["patient", "x", "y"], rows)
    config = described(path, [LINEAR], {"max_batches": 300}, type="table", target="y")
    report = netrunner.train(config, quiet=True, plot=False).report
    assert report["rmse"] < 0.1 and not report["ranges"] and not report["beats_baseline"]
    assert "three or more subjects" in format_report(report)


def test_the_only_input_is_not_taken_for_the_group():
    columns = {"speaker": np.resize(["ann", "bob", "cy"], 90), "y": np.sin(range(90))}
    assert netrunner.init(columns, target="y", quiet=True).data.features == ("speaker",)


def test_recordings_are_held_back_by_their_user():
    rows = [
        [rec, f"u{'abcde'[rec % 5]}", np.sin(rec + t), rec % 2]
        for rec in range(40)
        for t in range(5)
    ]
    path = write(Path("t.csv"), ["rec", "user", "x", "y"], rows)
    assert netrunner.init(path, target="y", id="rec", quiet=True).data.group == "user"


def test_after_training_on_all_rows_none_validates_although_the_file_is_edited():
    first = opened(table(range(200), valid_fraction=0))
    assert not opened(table(range(1, 200)), first.codec).has_validation
    edited = table(np.random.default_rng(0).permutation(np.arange(20, 400)))
    assert min(held_targets(opened(edited, first.codec))) >= 200


def test_a_series_with_revised_history_validates_only_on_its_new_rows():
    first, config = opened(panel([100], valid_fraction=0)), panel([103])
    path = Path(config["data"]["train"])
    path.write_text(path.read_text().replace("0,50,50", "0,50,51"))
    assert held_targets(opened(config, first.codec)) == {100, 101, 102}
    write(path, ["s", "t", "y"], [[0, t, 500 + t] for t in range(100)])
    assert len(held_targets(opened(config, first.codec))) == 10  # another series


@pytest.mark.parametrize(
    "dates", [["pending", *map(day, range(99))], [day(min(i, 15)) for i in range(100)]]
)
def test_dates_that_cannot_order_the_rows_leave_the_split_at_random(dates):
    path = write(Path("t.csv"), ["d", "x", "y"], [[d, np.sin(i), i] for i, d in enumerate(dates)])
    held = held_targets(opened(described(path, [LINEAR], type="table", target="y")))
    assert len(held) == 10 and min(held) < 90


def test_few_groups_hold_one_back_whichever_classes_they_have():
    """Each group has two examples, so that it holds one class or two."""
    for seed in range(200):
        draw = np.random.default_rng(seed)
        count = draw.integers(2, 7)
        classes, groups = draw.integers(3, size=2 * count), np.arange(2 * count) // 2
        facts = examples(range(2 * count), classes, groups=mixed(groups))
        _, held, _, record = split(facts, valid_fraction=0.25, split_seed=seed)
        can_be_spared = [set(classes[groups != each]) == set(classes) for each in range(count)]
        assert held.any() or not any(can_be_spared), seed
        if held.any():
            assert np.array_equal(trained_examples(record, facts), ~held), seed


def test_each_log_validates_in_one_fold_whichever_class_it_ends_in():
    rows = [[s, np.sin(s + t), "abc"[(s + t // 4) % 3]] for s in range(4) for t in range(12)]
    path = write(Path("t.csv"), ["subject", "x", "y"], rows)
    keys = {"type": "sequences", "id": "subject", "target": "y", "folds": 4}
    config = config_from_dict(described(path, [{"gru": {"output": 4}}, LINEAR, "softmax"], **keys))
    assert [open_data(replace(config, fold=fold)).held_back.count for fold in range(4)] == [1] * 4


@pytest.mark.parametrize("rows", [300, 100_000])
def test_eval_recognises_an_excerpt_of_a_file_that_trained_whole(rows):
    def notes(inputs, codec, config):
        return codec.scored_data(dict(zip("abcy", inputs.T, strict=True)), config, None)[1]

    for draw in ("normal", "poisson"):  # new rows of small counts repeat old ones by chance
        old, new = getattr(np.random.default_rng(0), draw)(size=(2, rows, 4)).astype(float)
        config = described("", [LINEAR], type="table", target="y", valid_fraction=0)
        config["data"]["train"] = dict(zip("abcy", old.T, strict=True))
        data = opened(config)
        if draw == "normal":
            assert "about 150 of the 150 rows" in notes(old[100:250], data.codec, data.config)[0]
        assert not notes(new[:150], data.codec, data.config)


def test_a_group_of_several_classes_validates_before_one_of_a_single_class():
    classes = np.array([0, 0, 0, 0, 0, 1, 0, 1])
    facts = examples(range(8), classes, groups=mixed(np.arange(8) // 2))
    assert classes[split(facts, valid_fraction=0.25).held_back].tolist() == [0, 1]
