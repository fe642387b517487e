"""The header compiles without a warning, and computes what `predict` does."""

import re
import subprocess

import numpy as np
import pytest

from netrunner.interop.exporting import export
from tests.support.exports import STRICT, Header, assert_close, calls, random_saved, saved_of
from tests.support.random_networks import make_case

HEAD = {"connected": {"output": 4, "activation": "linear"}}


def exported(saved, folder, raw=False):
    return Header(export(saved, folder / "model.h", raw=raw)[0])


def network_of(*layers):
    return saved_of(make_case({"net": {"inputs": 5}, "layers": list(layers)}, [1]))


@pytest.mark.parametrize("seed", range(60))
def test_any_network_matches_predict(seed, tmp_path):
    saved = random_saved(seed)
    topology = saved.network.topology
    ids = topology.takes_symbols and topology.window_layer is None
    ids &= not saved.network.shape.label_columns
    header = exported(saved, tmp_path, raw=not ids)
    for inputs, extras, expected in calls(saved, ids=ids):
        assert_close(header(inputs, **extras), expected)


def test_steps_can_be_taken_as_they_come(tmp_path):
    saved = network_of({"lstm": {"output": 6}}, {"gru": {"output": 3}}, HEAD, "softmax")
    header, output = exported(saved, tmp_path), np.zeros(4, np.float32)
    *_, (inputs, _, expected) = calls(saved)
    header.call("reset")
    for row, wanted in zip(inputs[0], expected[0], strict=True):
        header.call("step", row, output)
        assert_close(output, wanted)
    assert not re.search(r"alloc|stdlib|stdio", header.text.replace("allocates nothing", ""))


def test_a_pooled_output_can_be_read_along_the_way(tmp_path):
    saved = network_of({"gru": {"output": 3}}, {"pool": {"type": "mean,max"}}, HEAD)
    header, output = exported(saved, tmp_path), np.zeros((2, 4), np.float32)
    *_, (inputs, _, expected) = calls(saved)
    header.call("reset")
    for row in inputs[0]:
        header.call("finish", output[0])
        header.call("step", row)
    header.call("finish", output[1])
    assert_close(output[1], expected[0])


def test_a_symbol_out_of_range_reads_nothing_outside_the_table(tmp_path):
    saved = network_of({"embedding": {"output": 3}})
    assert not exported(saved, tmp_path)(np.array([[-1, 5, 2**31 - 1]])).any()


@pytest.mark.parametrize("compiler", [["cc", *STRICT], ["c++", "-Wall", "-Werror", "-x", "c++"]])
def test_headers_of_any_name_can_share_a_program(compiler, tmp_path):
    saved = network_of({"lstm": {"output": 6, "bidirectional": 1}}, HEAD)
    names = ["2 fast.h", "int.h", "東京.h"]
    for name in names:
        export(saved, tmp_path / name)
    uses = "model_2_fast_state a; int_state b; model_state c;"
    (tmp_path / "main.c").write_text("".join(f'#include "{n}"\n' for n in names) + uses + "\n")
    subprocess.run([*compiler, "-fsyntax-only", tmp_path / "main.c"], check=True)
