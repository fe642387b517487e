"""What `init` makes of a .npz file, and which of its examples validate."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import netrunner
from netrunner.data import open_data
from tests.support.tables import write

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

X = np.random.default_rng(0).normal(size=(60, 4, 2))
IDS = np.arange(60) % 3


def saved(**arrays):
    np.savez("some.npz", **arrays)
    return "some.npz"


def held_targets(config):
    data = open_data(config)
    targets = np.concatenate([batch.targets for batch in data.validation()])
    return (
        targets if config.data.type == "arrays" else data.codec.target_encoder.unscaled(targets)
    ).ravel()


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (IDS.astype(np.float32), "classify"),
        (np.where(IDS == 2, np.nan, IDS), "classify"),
        (np.c_[IDS, IDS, IDS, np.full(60, -100)], "classify"),
        (np.eye(3)[IDS], "classify"),
        (IDS / 2, "regress"),
        (np.arange(60.0), "regress"),
    ],
)
def test_classes_are_told_from_numbers(init, y, task):
    assert init(saved(x=X, y=y))[0].data.task == task


@pytest.mark.parametrize("y", [IDS - 1, IDS % 2 * 2 - 1])
def test_a_class_of_minus_one_is_not_dropped(run, y):
    assert "number the classes from 0" in run("init", saved(x=X, y=y)).stderr
    outcome = run("init", "some.npz", "--set", "data.task=classify")
    assert outcome.status == (0 if 0 in y else 2)


def test_init_holds_back_whole_groups_and_ignores_no_option(run, init):
    config, _ = init(saved(x=X, y=np.arange(60) % 6 + 0.5, who=np.arange(60) % 6), "--group", "who")
    assert set(np.unique(held_targets(config), return_counts=True)[1]) == {10}
    assert "no use for 'id'" in run("init", "some.npz", "--id", "who").stderr


def test_large_inputs_are_standardised(init):
    x = np.random.default_rng(0).normal(size=(400, 2))
    config, _ = init(saved(x=x * [300, 0.1] + [1000, 0], y=x.sum(1) > 0))
    keys = {"net.max_batches": 200}
    assert netrunner.train(config, overrides=keys, threads=1, plot=False).report["accuracy"] > 0.9


@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize(("recordings", "stride"), [(1, 1), (2, 4), (30, 2)])
def test_overlapping_windows_are_not_split_at_random(init, recordings, stride, as_table):
    signals = np.random.default_rng(0).normal(size=(recordings, 20 * stride + 7, 2))
    x = sliding_window_view(signals, 8, 1)[:, ::stride].reshape(-1, 2, 8).swapaxes(1, 2)
    arguments = [saved(x=x, y=np.arange(len(x)) + 0.5)]
    if as_table:
        rows = [[f"w{n}", *step, n + 0.5] for n, window in enumerate(x) for step in window]
        arguments = [write(Path("some.csv"), list("wabc"), rows), "--id", "w", "--target", "c"]
    config, said = init(*arguments)
    assert "overlapping windows" in said
    owners, places = np.divmod(held_targets(config).astype(int), 20)
    if recordings < 20:
        assert sorted(places) == [18] * recordings + [19] * recordings
    else:
        assert set(np.unique(owners, return_counts=True)[1]) == {20}


def test_sparse_examples_are_not_taken_for_windows(init):
    assert "overlapping" not in init(saved(x=X * (X > 2.3), y=IDS))[1]


def test_odd_shapes_and_damaged_files_are_refused(run):
    for arrays in [{"lengths": np.zeros(60)}, {"lengths": np.full(60, np.inf)}, {"x": X * np.nan}]:
        assert run("init", saved(**{"x": X, "y": IDS} | arrays)).status == 2
    np.save("lone.npy", X)
    assert "numpy.savez" in run("init", "lone.npy").stderr
    raw = Path(saved(x=X, y=IDS)).read_bytes()
    at = raw.index(b"PK\1\2") + 6
    Path("some.npz").write_bytes(raw[:at] + b"\x99" + raw[at + 1 :])
    assert "can't read it as a .npz file" in run("init", "some.npz").stderr
