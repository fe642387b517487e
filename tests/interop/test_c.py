"""The header compiles without a warning, and computes what `predict` does."""

import re
import subprocess

import numpy as np
import pytest

from netrunner.interop.exporting import export
from tests.support.exports import (
    STRICT,
    Header,
    assert_close,
    calls,
    random_saved,
    run_c,
    saved_of,
    takes_ids,
)
from tests.support.random_networks import make_case

HEAD = {"connected": {"output": 4, "activation": "linear"}}


def exported(saved, folder, raw=False):
    return Header(export(saved, folder / "model.h", raw=raw)[0])


def network_of(*layers):
    return saved_of(make_case({"net": {"inputs": 5}, "layers": list(layers)}, [1]))


@pytest.mark.parametrize("seed", range(60))
def test_any_network_matches_predict(seed, tmp_path):
    saved = random_saved(seed)
    ids = takes_ids(saved)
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
    assert not re.search(
        r"alloc|stdlib|stdio|math\.h|string\.h", header.text.replace("allocates nothing", "")
    )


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


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-ffreestanding"], ["-O3", "-march=native"]])
def test_wide_layers_match_with_vectors_of_any_size(flags, tmp_path):
    saved = network_of({"lstm": {"output": 43}}, {"connected": {"output": 159}}, HEAD)
    path = export(saved, tmp_path / "model.h")[0]
    header = Header(path, "-UMODEL_NO_DISPATCH", *flags)
    for inputs, _, expected in calls(saved):
        assert_close(header(inputs), expected)


EXTREMES = """
#include <math.h>
#include <stdlib.h>
int main(void) {
    static model_state s;
    const float values[] = {0, 1e-42f, 1e-30f, 90, 1e30f, 3.4e38f, INFINITY, NAN};
    float *x = malloc(STEPS * MODEL_INPUTS * 4), *y = malloc(ROWS * MODEL_OUTPUTS * 4), fixed[999];
    for (size_t round = 0; round < 24; round++) {
        for (size_t i = 0; i < 999; i++) fixed[i] = values[round % 8];
        for (size_t i = 0; i < STEPS * MODEL_INPUTS; i++)
            x[i] = values[(round + round / 16 * i) % 8] * (round / 8 && i % 3 ? -1.0f : 1.0f);
#ifdef MODEL_STATIC
        model_reset(&s, fixed);
#else
        model_reset(&s);
#endif
#ifdef MODEL_WORK
        model_run(&s, x, STEPS, y, malloc(MODEL_WORK_FOR(STEPS) * 4));
#else
        model_run(&s, x, STEPS, y);
#endif
    }
    return printf("%g", (double)fixed[0]) < 0;
}"""


@pytest.mark.parametrize("seed", range(9))
def test_extreme_inputs_are_clean_under_the_sanitizers(seed, tmp_path):
    saved = random_saved(60 + seed)
    network = saved.network
    export(saved, tmp_path / "model.h", raw=True, int8=seed % 3 > 0)
    steps = 7 if network.topology.window_layer is None else network.window_steps
    sizes = [f"-DSTEPS={steps}", f"-DROWS={1 if network.per_sequence else steps}"]
    assert run_c(tmp_path, EXTREMES, *sizes, *["-DMODEL_SOFT_FLOAT"] * (seed % 3 == 2)) == b"nan"
