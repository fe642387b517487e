import json
import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from netrunner.config import parse_config
from netrunner.interop.darknet.forks import config_for
from netrunner.model.fine_tuning import starting_weights
from netrunner.network.wiring import Network
from netrunner.support.errors import ShapeError, WeightsError
from netrunner.weights import (
    examine_weights,
    read_weights,
    write_weights,
)
from netrunner.weights import format as weight_format
from tests.support.darknet_cases import FIXTURES, load_case
from tests.support.fuzzing import sealed, unsealed
from tests.support.weight_files import CFG, small_model

VERSION_1 = FIXTURES / "format-1.weights"
PAGE = Path(__file__).parents[2] / "docs" / "weight-format.md"
TINY = "[net]\n[connected]\noutput=auto\nbatch_normalize=1\n[softmax]"


@pytest.fixture
def path(tmp_path):
    write_weights(tmp_path / "model.weights", small_model())
    return tmp_path / "model.weights"


def assert_same(found, wanted):
    assert found.keys() == wanted.keys()
    for name, array in wanted.items():
        np.testing.assert_array_equal(found[name], array, name, strict=True)


def assert_is_the_small_model(saved):
    wanted = small_model()
    assert_same(saved.arrays, wanted.arrays)
    assert_same(saved.checkpoint.arrays, wanted.checkpoint.arrays)
    assert saved.checkpoint.values == wanted.checkpoint.values
    assert (saved.step, saved.seen, saved.scores) == (7, 1 << 33, {"loss": 0.25})
    assert (saved.codec, saved.network.layers) == (wanted.codec, wanted.network.layers)


def test_everything_comes_back_and_saves_to_the_same_bytes(path, tmp_path):
    saved = read_weights(path)
    assert_is_the_small_model(saved)
    assert all(array.flags.c_contiguous for array in saved.arrays.values())
    write_weights(tmp_path / "again", saved)
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_a_file_of_format_version_1_still_reads():
    assert_is_the_small_model(read_weights(VERSION_1))


def test_matrices_larger_than_a_slab_come_back(path):
    saved = small_model("[net]\n[lstm]\noutput=150\n[connected]\noutput=1100\n[gru]\noutput=37")
    write_weights(path, saved)
    assert_same(read_weights(path).arrays, saved.arrays)


def test_no_data_path_is_stored(path):
    assert b"private" not in path.read_bytes()


def test_the_documented_reader_agrees_with_ours(tmp_path):
    page = {}
    exec(re.search("```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], page)
    constants = CFG.replace("[embedding]\noutput=2", "[batchnorm]").replace("peepholes=1", "")
    alexeyab = small_model(constants.replace("[net]", "[net]\nbatch_norm=alexeyab"))
    write_weights(tmp_path / "alexeyab", alexeyab)
    for path, layout in [(VERSION_1, "pjreddie"), (tmp_path / "alexeyab", "alexeyab")]:
        (description, arrays), saved = page["read"](path), read_weights(path)
        state = {f"checkpoint/{name}": array for name, array in saved.checkpoint.arrays.items()}
        assert_same(arrays, saved.arrays | state)
        assert description["layout"] == layout
        assert description["codec"]["vocabulary"]["entries"] == ["\n", "a", "é"]


@pytest.mark.parametrize("config", [None, parse_config(CFG)], ids=["alone", "with its config"])
def test_every_truncation_is_refused(path, config):
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        with pytest.raises(WeightsError, match="cut short"):
            read_weights(path, config)


def changes_of(path, masks):
    """Makes each change to each byte in turn."""
    with path.open("r+b", buffering=0) as file:
        for at, byte in enumerate(path.read_bytes()):
            for mask in [*masks, 0]:
                file.seek(at)
                file.write(bytes([byte ^ mask]))
                if mask:
                    yield at


def test_a_change_to_any_byte_is_refused(path):
    write_weights(path, small_model(TINY))
    masks = range(1, 256) if os.environ.get("NETRUNNER_EXHAUSTIVE") else (0x01, 0x80, 0xFF)
    config = parse_config(TINY)
    for _ in changes_of(path, masks):
        with pytest.raises(WeightsError, match=r"(?s)damaged.*fix: copy"):
            read_weights(path, config)
    assert read_weights(path).step == 7


def test_a_survey_shows_what_is_left_of_a_damaged_file(path):
    raw = path.read_bytes()
    path.write_bytes(raw[:30] + b"\xff" + raw[31:])
    found = examine_weights(path)
    assert (found.saved.step, "checksum" in found.problem.cause) == (7, True)
    path.write_bytes(raw[:100])
    found = examine_weights(path)
    assert (found.kind, found.header.seen, found.saved) == ("netrunner", 1 << 33, None)


def test_a_later_format_asks_for_an_upgrade(path):
    path.write_bytes(sealed(*unsealed(path.read_bytes()), version=99))
    with pytest.raises(WeightsError, match=r"(?s)format version 99.*upgrade"):
        read_weights(path)


def test_a_description_past_the_limit_is_neither_read_nor_written(path, monkeypatch):
    monkeypatch.setattr(weight_format, "MAX_DESCRIPTION_BYTES", 100)
    for attempt in (lambda: read_weights(path), lambda: write_weights(path, small_model())):
        with pytest.raises(WeightsError, match="a description may be"):
            attempt()


def test_a_claim_of_huge_tensors_allocates_nothing(path):
    front, text = unsealed(path.read_bytes())
    description = json.loads(text)
    description["tensors"][-1]["shape"] = [1 << 39, 1 << 10]
    path.write_bytes(sealed(front, json.dumps(description).encode()))
    with pytest.raises(WeightsError, match="but describes"):
        read_weights(path)


def test_a_failed_save_leaves_the_old_file(path):
    broken = small_model()
    broken.arrays["0.weights"] = np.zeros(1)
    with pytest.raises(ShapeError):
        write_weights(path, broken)
    assert list(path.parent.iterdir()) == [path]
    assert_is_the_small_model(read_weights(path))


def test_a_config_that_disagrees_with_the_stored_network_is_noted(path):
    assert not read_weights(path, parse_config(CFG)).network.config.notes
    (note,) = read_weights(path, parse_config(TINY, "b.cfg")).network.config.notes
    assert "the layers of b.cfg are not used" in note


def test_fine_tuning_loads_all_but_what_dontload_names():
    saved = small_model()
    wider = Network(
        parse_config(CFG.replace("output=auto", "output=9"), "b.cfg"), saved.codec.shape
    )
    with pytest.raises(WeightsError, match=r"(?s)b.cfg:16: layer 4.*\(2, 9\).*4.dontload=1"):
        starting_weights(wider, saved)
    network = Network(
        parse_config(CFG, overrides=["4.output=9", "4.dontload=1"]), saved.codec.shape
    )
    fresh = {name: array for name, array in network.fresh_weights().items() if name[0] == "4"}
    assert_same(starting_weights(network, saved), saved.arrays | fresh)


def test_fine_tuning_with_dontloadscales_starts_batch_norm_afresh():
    saved = small_model(TINY)
    network = Network(parse_config(TINY, overrides=["0.dontloadscales=1"]), saved.codec.shape)
    kept = {name: saved.arrays[name] for name in ("0.weights", "0.bias")}
    assert_same(starting_weights(network, saved), network.fresh_weights() | kept)


def test_fine_tuning_keeps_the_batch_norm_constants_of_its_weights():
    saved = replace(load_case("ab-connected-bn"), dialect=None)
    assert config_for(saved, parse_config(TINY)).net.batch_norm == "alexeyab"
