"""Continuous logs: how `init` knows one, and what its model gives."""

import csv
import io

import numpy as np
import pytest

import netrunner
from netrunner.data import open_data
from netrunner.evaluation.events import event_edges
from netrunner.recipes.sequences import alternatives
from netrunner.support.errors import NetrunnerError
from tests.support.exports import Header, Onnx
from tests.support.signals import activity_log, joined, recordings, wear_log, without

QUICK = {"net.max_batches": 80, "net.burn_in": 5, "net.eval_every": 80}
LOG = activity_log(6)


def drafted(table, target="activity", **keys):
    return netrunner.init(table, target=target, quiet=True, **keys)


def trained(config, folder):
    return netrunner.train(
        config, out=folder / "run", overrides=QUICK, threads=1, quiet=True, plot=False
    )


def rows_of(table, rows):
    return {name: values[rows] for name, values in table.items()}


def saved(table, path):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(table), *zip(*table.values(), strict=True)])
    return path


@pytest.fixture(scope="module")
def activities(tmp_path_factory):
    return trained(drafted(LOG, id="subject", time="t"), tmp_path_factory.mktemp("log"))


def test_whole_subjects_validate_while_windows_train():
    config = drafted(LOG, id="subject", time="t")
    data, lengths = open_data(config), np.unique(LOG["subject"], return_counts=True)[1]
    assert {length for batch in data.validation() for length in batch.lengths} < set(lengths)
    assert set(data.batch(0).lengths) == {config.data.window}
    assert config.layers[-1].balances_classes and config.data.features == ("x", "y")
    assert all(open_data(other).batch(0) for other in alternatives(config, data).values())


@pytest.mark.parametrize("ids", [["subject", "session"], ["session", "subject"]])
def test_a_subjects_sessions_are_held_back_together(ids):
    initials = np.array(list("AKMPRT"))[np.unique(LOG["subject"], return_inverse=True)[1]]
    table = LOG | {"subject": initials, "session": LOG["t"] // 900}
    assert drafted(table, id=ids, time="t").data.group == "subject"


def test_it_labels_each_row_of_a_new_subject_from_earlier_rows_alone(activities):
    new = activity_log(1, seed=1)
    assert activities.model.evaluate(new)["balanced_accuracy"] > 0.9
    whole, start = (
        activities.model.predict(rows_of(new, rows)) for rows in (slice(None), slice(333))
    )
    assert len(whole["activity"]) == len(new["t"])
    assert np.allclose(whole["P(run)"][:333], start["P(run)"], atol=1e-5)


def test_exports_agree_with_predict(activities, run, tmp_path):
    new = rows_of(activity_log(1, seed=1), slice(900))
    expected, inputs = activities.model.predict(new)["P(rest)"], np.stack([new["x"], new["y"]], 1)
    for name, runner in [("model.onnx", Onnx), ("model.h", Header)]:
        assert run("export", activities.best, "-o", tmp_path / name).status == 0
        outputs = runner(tmp_path / name)(inputs[None].astype(np.float32))
        assert np.allclose(outputs[0, :, 0], expected, atol=1e-4)


def test_events_are_the_true_bouts_in_whatever_order_the_rows_come(activities, run, tmp_path):
    new = activity_log(2, seed=2, bouts=4)
    shuffled = rows_of(new, np.random.default_rng(0).permutation(len(new["t"])))
    events = activities.model.predict_events(without(shuffled, "activity"), min_rows=40)
    assert events["subject"].tolist() == ["s0"] * 4 + ["s1"] * 4
    assert events["activity"].tolist() == ["rest", "walk", "run", "walk"] * 2
    opens = np.append(True, new["activity"][1:] != new["activity"][:-1])
    assert np.abs(events["start"] - new["t"][opens]).max() < 40
    assert np.array_equal(events["end"] - events["start"] + 1, events["rows"])
    assert events["rows"].sum() == len(new["t"]) and events["probability"].min() > 0.5
    path = saved(new, tmp_path / "new.csv")
    written = run("predict", activities.best, path, "--events", "--min-rows", 40).stdout
    assert [int(row["end"]) for row in csv.DictReader(io.StringIO(written))] == list(events["end"])


@pytest.mark.parametrize(
    ("classes", "starts", "edges", "labels"),
    [
        ("aaabaaaccc", [0], [0, 7, 10], "ac"),
        ("baaaaaab", [0, 4], [0, 4, 8], "aa"),
        ("aaabccddd", [0, 3, 6], [0, 3, 6, 9], "acd"),
    ],
)
def test_short_runs_join_a_neighbour_in_their_own_sequence(classes, starts, edges, labels):
    classes = np.array(list(classes))
    result, sources = event_edges(classes, np.array(starts), min_rows=3)
    assert (result.tolist(), "".join(classes[sources])) == (edges, labels)


def test_remaining_life_takes_the_same_path_but_has_no_events(tmp_path):
    new, model = wear_log(5, seed=1), trained(drafted(wear_log(30), "life"), tmp_path).model
    assert model.evaluate(new)["rmse"] < 0.4 * new["life"].std()
    with pytest.raises(NetrunnerError, match="one class target at each step"):
        model.predict_events(new)


def test_levels_are_ignored_only_where_they_say_more_of_the_subject():
    for offsets, readers in [(0.05, 2), (10, 1)]:
        config = drafted(activity_log(8, offsets=offsets), id="subject")
        assert len(config.topology.readers("input")) == readers


@pytest.mark.parametrize("fault", ["out of range", "gap between sensors"])
def test_levels_are_read_where_class_means_hide_what_they_say(fault):
    random, parts = np.random.default_rng(0), []
    for machine in range(10):
        state = np.repeat([0, 1, 0, -1], 600)
        a, b = random.normal(0, 0.2, (2, len(state)))
        if fault == "out of range":
            a += random.normal(0, 0.3) + 2 * state
        else:
            a, b = random.normal(0, 10) + np.array([a, b + 2 * abs(state)])
        parts.append({"unit": np.full(len(a), machine), "a": a, "b": b, "fault": abs(state)})
    config = drafted(joined(parts), "fault", id="unit")
    assert config.topology.period > 1 and len(config.topology.readers("input")) == 2


def test_long_logs_run_in_pieces_with_the_same_results(activities, monkeypatch):
    new, short = activity_log(3, seed=3, bouts=4), activity_log(1, bouts=1)
    new = joined([new, short | {"subject": np.full(len(short["t"]), "s9")}])
    monkeypatch.setattr("netrunner.network.wiring.rows_per_call", lambda widest: 10_000)
    whole, model = activities.model.predict(new), netrunner.load(activities.best)
    monkeypatch.setattr("netrunner.engine.predictor._MOST_STEPS", 101)
    assert np.allclose(model.predict(new)["P(run)"], whole["P(run)"], atol=1e-5)
    assert model._predictor.capacity.rows < 600


def test_validating_in_pieces_gives_the_same_loss(activities, monkeypatch, tmp_path):
    monkeypatch.setattr("netrunner.engine.predictor._MOST_STEPS", 101)
    again = trained(drafted(LOG, id="subject", time="t"), tmp_path)
    assert again.valid_loss == pytest.approx(activities.valid_loss, rel=1e-4)


def test_a_single_log_trains_on_windows_longer_than_a_tenth_of_it():
    table = rows_of(without(activity_log(1), "subject"), slice(2000))
    data = open_data(drafted(table, overrides={"data.window": 600, "data.stride": 100}))
    assert set(data.batch(0).lengths) == {600}
    assert "11 windows of up to 600 rows to train on, 2 pieces to validate" in data.notes


@pytest.mark.parametrize(
    ("table", "target", "ids", "time"),
    [
        (LOG, "activity", ("subject",), "t"),
        (rows_of(LOG, np.argsort(LOG["t"], kind="stable")), "activity", ("subject",), "t"),
        (without(LOG, "t"), "activity", ("subject",), "none"),
        (without(activity_log(1), "subject"), "activity", ("none",), "t"),
        (without(activity_log(1), "subject", "t"), "activity", ("none",), "none"),
        (wear_log(8), "life", ("pump",), "cycle"),
        (recordings(12), "label", ("clip",), "t"),
    ],
)
def test_init_needs_only_the_target(table, target, ids, time):
    data = drafted(table, target).data
    assert (data.type, data.id, data.time) == ("sequences", ids, time)
    assert drafted(table, target, overrides={"data.type": "table"}).data.type == "table"


def test_tables_that_are_only_sorted_stay_tables():
    random, kinds = np.random.default_rng(0), np.repeat([0, 1, 2], 60)
    halves = [
        {"a": random.normal(5 * kinds), "b": random.normal(-5 * kinds), "kind": kinds}
        for _ in range(2)
    ]
    by_input = rows_of(halves[0], np.argsort(halves[0]["a"]))
    for table in (halves[0], joined(halves), by_input, halves[0] | {"step": np.arange(180)}):
        assert drafted(table, "kind").data.type == "table"


def test_a_single_log_validates_on_its_end(tmp_path, capsys):
    table = without(activity_log(1, bouts=20), "subject", "t")
    config = drafted(table)
    data = open_data(config)
    held = np.concatenate([batch.inputs[:, 0] for batch in data.validation()])
    column, count = data.codec.features[0], len(held)
    assert count == pytest.approx(len(table["x"]) / 5, abs=2)
    assert np.allclose(
        np.sort(held * column.scale + column.offset), np.sort(table["x"][-count:]), atol=1e-4
    )
    model = trained(config, tmp_path).model
    assert model.predict(table)["row"].tolist() == list(range(len(table["x"])))
    assert model.predict_events(table, 40)["activity"][:3].tolist() == ["rest", "walk", "run"]
    model.evaluate(table)
    assert "trained this model" in capsys.readouterr().err
