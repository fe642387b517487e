"""Time warping, gains and windows change what trains, and nothing else."""

from itertools import chain

import numpy as np
import pytest

from netrunner.config import config_from_dict
from netrunner.data import open_data
from netrunner.data.training_data import Share
from netrunner.support.errors import ConfigError

HEAD = [{"connected": {"output": "auto", "activation": "linear"}}]
LENGTHS = [40, 57, 1, 33, 2, 57]


def ramps(lengths=LENGTHS):
    """`x` counts each sequence's rows, from a thousand times its number."""
    ids = np.repeat(np.arange(len(lengths)), lengths)
    x = np.concatenate([np.arange(length) for length in lengths]) + 1000.0 * ids
    return {
        "id": ids,
        "x": x,
        "twin": x + 0.5,
        "kind": np.array(["a", "b", "c"])[np.arange(len(x)) % 3],
        "y": x,
    }


def opened(table, layers=HEAD, share=Share(), **keys):  # noqa: B008
    data = {"type": "sequences", "id": "id", "time": "none", "target": "y", "features": "x,twin"}
    data |= {"valid_fraction": 0, **keys}
    config = config_from_dict({"net": {"batch": 6}, "data": data, "layers": layers})
    config.frames["train"] = table
    return open_data(config, share=share)


def sequences(data, call=0, part="inputs"):
    """Of one batch, in the table's units."""
    batch, column = data.batch(call), data.codec.features[0]
    padded = batch.packing.unpack(getattr(batch, part)).astype(float) * column.scale + column.offset
    return [rows[:n] for rows, n in zip(padded, batch.packing.unsort(batch.lengths), strict=True)]


@pytest.mark.parametrize("stacked", [1, 3])
def test_warping_reads_each_sequence_forward_at_a_changing_speed(stacked):
    table = ramps()
    keys = {"layers": ["pool", *HEAD], "features": "x", "rows_per_step": stacked}
    plain, warped = (opened(table | {"y": table["id"]}, warp=warp, **keys) for warp in (0, 0.3))
    moves = []
    pairs = (
        zip(sequences(plain, call), sequences(warped, call), strict=True) for call in range(20)
    )
    for before, after in chain.from_iterable(pairs):
        before, after = before.ravel(), after.ravel()
        assert before.min() - 0.01 <= after.min() <= after.max() <= before.max() + 0.01
        assert np.diff(after).min(initial=0) > -0.01
        if len(before) > 30:
            moves.append(np.abs(after - before).max() / len(before))
            assert np.abs(np.diff(after[14:-14], 2)).max() < 0.3
    assert 0.04 < np.median(moves) < 0.15 and 0.1 < np.mean(np.array(moves) < 1e-4) < 0.4


def test_a_target_at_each_step_is_warped_with_its_row():
    data = opened(ramps(), warp=0.3)
    for inputs, targets in zip(sequences(data), sequences(data, part="targets"), strict=True):
        assert np.abs(inputs[:, 0] - targets[:, 0]).max() < 0.51
        assert np.allclose(targets, targets.round(), atol=0.01)


def test_the_ids_of_an_embedded_column_stay_whole():
    keys = {"features": "x,kind", "warp": 0.3, "gain": 0.2, "shift": 0.2, "noise": 0.2}
    data = opened(ramps(), [{"embedding": {"output": 2}}, *HEAD], **keys)
    assert set(data.batch(0).inputs[:, 1]) == {1, 2, 3}


def test_a_gain_holds_for_one_input_of_one_sequence():
    plain, scaled = (opened(ramps([9] * 6), gain=gain).batch(0) for gain in (0, 0.2))
    gains = plain.packing.unpack(scaled.inputs / plain.inputs)
    assert gains.std(1).max() < 1e-5
    assert len(np.unique(gains[:, 0])) == 12 and 0.1 < gains.std() < 0.4


def test_processes_that_share_a_batch_make_the_same_changes():
    keys = {"warp": 0.2, "gain": 0.1, "shift": 0.1, "noise": 0.1}
    whole = sequences(opened(ramps(), **keys), 3)
    parts = [
        each
        for rank in (0, 1)
        for each in sequences(opened(ramps(), share=Share(rank, 2), **keys), 3)
    ]
    assert all(np.array_equal(*pair) for pair in zip(whole, parts, strict=True))


def test_windows_cover_every_row_that_has_a_target_and_stay_in_their_sequence():
    table = ramps([25, 4, 20])
    table["y"] = np.where(table["x"] < 12, np.nan, table["x"])
    data = opened(table, window=8, stride=5)
    seen = {(round(rows[0, 0]), len(rows)) for call in range(4) for rows in sequences(data, call)}
    starts = [5, 10, 15, 17, 2000, 2005, 2010, 2012]
    assert seen == {(1000, 4), *((start, 8) for start in starts)}


def test_validation_reads_whole_sequences_unchanged():
    plain, changed = (
        next(opened(ramps([30] * 12), valid_fraction=0.25, **keys).validation())
        for keys in ({}, {"window": 8, "warp": 0.3, "gain": 0.3})
    )
    assert set(changed.lengths) == {30} and np.array_equal(plain.inputs, changed.inputs)


def test_a_stride_needs_a_window():
    with pytest.raises(ConfigError, match="distance between windows"):
        opened(ramps(), stride=4)
