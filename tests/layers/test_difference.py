"""[difference] gives the same values whole, stepped and exported."""

import numpy as np

import netrunner
from tests.support.exports import Header, Onnx, assert_close

INPUTS = np.random.default_rng(0).normal(5, 1, (3, 9, 2)).astype(np.float32)
EXPECTED = 3 * np.diff(INPUTS, axis=1, prepend=INPUTS[:, :1])


def model(*before):
    return netrunner.build(
        {"net": {"inputs": 2}, "layers": [*before, {"difference": {"scale": 3}}]}
    )


def test_the_first_step_of_each_sequence_has_no_difference():
    outputs = model().predict([INPUTS[0, :4], INPUTS[1], INPUTS[2, :1]])
    for output, expected in zip(outputs, EXPECTED, strict=True):
        assert_close(output, expected[: len(output)])


def test_it_streams():
    stream = model().stream()
    assert_close(np.stack([stream.step(rows) for rows in INPUTS.swapaxes(0, 1)], 1), EXPECTED)


def test_gradients_pass_through_it():
    gradient = np.ones_like(INPUTS)
    inputs = model().forward(INPUTS).backward(gradient).inputs
    assert inputs[0, :, 0].tolist() == [-3, *[0] * 7, 3]


def test_exports_agree_after_a_stride_too(run, tmp_path):
    strided = model({"conv1d": {"output": 2, "stride": 2, "causal": 1}})
    strided.save(tmp_path / "a.weights")
    for name, runner in [("model.onnx", Onnx), ("model.h", Header)]:
        assert run("export", tmp_path / "a.weights", "-o", tmp_path / name).status == 0
        assert_close(runner(tmp_path / name)(INPUTS), strided.predict(INPUTS))
