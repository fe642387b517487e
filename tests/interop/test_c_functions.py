"""The header's own arithmetic, which stands in for a C library's."""

import subprocess

import numpy as np
import pytest

from netrunner.interop.c.library import support_for
from netrunner.interop.exporting import export
from tests.support.exports import run_c, saved_of
from tests.support.random_networks import make_case

EXACT = {
    "model_exp(a)": lambda a, b: np.exp(a.clip(-88, 88)),
    "model_tanh(a)": lambda a, b: np.tanh(a),
    "model_sigmoid(a)": lambda a, b: 1 / (1 + np.exp(-a)),
    "model_log(a)": lambda a, b: np.log(a),
    "model_sqrt(a)": lambda a, b: np.sqrt(a),
    "model_floor(a)": lambda a, b: np.floor(a),
    "model_mul(a, b)": np.multiply,
    "model_add(a, b)": np.add,
}


@pytest.mark.parametrize("flags", [[], ["-DMODEL_SOFT_FLOAT"]])
def test_each_function_is_right_to_float32s_last_digits(flags, tmp_path):
    random = np.random.default_rng(0)
    pairs = random.choice([-1, 1], (60_000, 2)) * np.exp(random.uniform(-80, 80, (60_000, 2)))
    pairs[:40_000] = random.normal(size=(40_000, 2)) * random.choice([0.01, 1, 30], (40_000, 1))
    pairs[:1000, 1] = -pairs[:1000, 0] * random.choice([1, 1.00001], 1000)
    pairs[-4:] = [[0, 1], [np.inf, 2], [-np.inf, 2], [np.nan, 1]]
    pairs = pairs.astype(np.float32)
    program = f"""int main(void) {{
        for (float x[2]; fread(x, 4, 2, stdin);) {{
            const float a = x[0], b = x[1], y[] = {{{", ".join(EXACT)}}};
            fwrite(y, sizeof y, 1, stdout);
        }}
    }}"""
    support = support_for(program, int8=bool(flags))
    (tmp_path / "model.h").write_text("\n".join(["#include <stdint.h>", *support, ""]))
    results = np.frombuffer(run_c(tmp_path, program, *flags, given=pairs.tobytes()), np.float32)
    for (name, exact), actual in zip(EXACT.items(), results.reshape(-1, 8).T, strict=True):
        with np.errstate(all="ignore"):
            expected = exact(*pairs.T.astype(float)).astype(np.float32)
        from_table = flags and name in ("model_tanh(a)", "model_sigmoid(a)")
        tolerance = 3e-4 if from_table else 1e-37
        np.testing.assert_allclose(actual, expected, 6e-7, tolerance, err_msg=name)


def test_a_cells_gates_vectorise_at_plain_o2(tmp_path):
    if "Free Software" not in subprocess.getoutput("cc --version"):
        pytest.skip("this reads gcc's report")
    saved = saved_of(make_case({"net": {"inputs": 4}, "layers": [{"lstm": {"output": 32}}]}, [1]))
    lines = export(saved, tmp_path / "model.h")[0].read_text().splitlines()
    (tmp_path / "main.c").write_text('#include "model.h"\nvoid *step = model_step;\n')
    command = ["cc", "-O2", "-ftree-vectorize", "-fopt-info-vec", "-c", "main.c"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    gate = max(at for at, line in enumerate(lines) if "= model_tanh(" in line)
    loop = max(at for at, line in enumerate(lines[:gate]) if "for (" in line)
    assert f"model.h:{loop + 1}:" in report
