"""Prediction and generation through the Python API, beside onnxruntime and PyTorch."""

import argparse
from dataclasses import replace

from benchmarks.contest import (
    AVX2_ONLY,
    HELPED_ALLOCATOR,
    HIDDEN_AVX512,
    Contender,
    print_header,
    print_row,
    race,
    summary,
)
from benchmarks.shapes import Shape, draw_shapes

NETWORKS = [
    Shape("lstm", layers, units, 1, 1, symbols=max(inputs, 8), inputs=inputs)
    for layers, units, inputs in [(1, 32, 4), (2, 128, 65), (2, 256, 256)]
]
USES = [
    ("one step a call", "step_by_step", 1, 200),
    ("one long sequence", "whole_sequences", 1, 2000),
    ("64 sequences", "whole_sequences", 64, 100),
]


def compare_prediction(contenders, cases, rounds):
    """The contenders are netrunner, its two peers, netrunner in int16 and onnxruntime in int8."""
    print_header(
        *("Prediction", "µs a step and stream", "x onnxruntime", "x PyTorch"),
        *("int16, x the faster", "Error", "onnxruntime's int8, x the faster", "Error"),
    )
    results = []
    for label, maker, shape in cases:
        seconds, (*peers, int16, int8) = race(contenders, maker, shape, rounds=rounds, seconds=0.1)
        row = [f"{seconds * 1e6 / (shape.batch * shape.steps):.3g}", *(f"{x:.2f}" for x in peers)]
        for contender, precision, time in zip(
            contenders[3:], ("int16", "int8"), (int16, int8), strict=True
        ):
            error = contender.call("largest_error", shape, precision)
            row += [f"{min(peers) / time:.2f}", f"{error:.0e}"]
        print_row(label, *row)
        results.append([min(peers) / time for time in (1, int16, int8)])
    float32, int16, int8 = map(summary, zip(*results, strict=True))
    print_row("Geometric mean, over the faster", "", float32, "", int16, "", int8, "")


def compare_generation(contenders):
    print_header("Generation, sampling included", "µs a symbol", "x onnxruntime")
    for network in NETWORKS:
        shape = replace(network, inputs=0, steps=2000)
        seconds, (ratio,) = race(contenders, "generation", shape)
        label = f"LSTM {shape.layers}x{shape.units}, {shape.symbols} symbols"
        print_row(label, f"{seconds * 1e6 / shape.steps:.3g}", f"{ratio:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="time LSTMs of random shapes instead")
    parser.add_argument("--avx2", action="store_true", help="hold every side to AVX2")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    limits = AVX2_ONLY if given.avx2 else {}
    hidden = HIDDEN_AVX512 if given.avx2 else {}
    contenders = [
        Contender("benchmarks.ours", limits),
        Contender("benchmarks.onnx_runtime", hidden),
        Contender("benchmarks.pytorch", limits | HELPED_ALLOCATOR),
        Contender("benchmarks.ours", limits, "int16"),
        Contender("benchmarks.onnx_runtime", hidden, "int8"),
    ]
    if (seed := given.seed) is not None:
        drawn = [replace(shape, cell="lstm") for shape in draw_shapes(seed, 40) if shape.inputs]
        compare_prediction(
            contenders, [(shape, "whole_sequences", shape) for shape in drawn], given.rounds
        )
        return
    cases = [
        (
            f"LSTM {net.layers}x{net.units}, {net.inputs} inputs, {use}",
            maker,
            replace(net, batch=batch, steps=steps),
        )
        for net in NETWORKS
        for use, maker, batch, steps in USES
    ]
    compare_prediction(contenders, cases, given.rounds)
    compare_generation(contenders[:2])


if __name__ == "__main__":
    main()
