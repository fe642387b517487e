"""Prediction and generation through the Python API, beside onnxruntime and PyTorch, in float32."""

import argparse
from dataclasses import replace

from benchmarks.contest import Contender, print_header, print_row, race, summary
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


def compare_prediction(contenders, cases):
    print_header("Prediction", "µs a step and stream", "x onnxruntime", "x PyTorch")
    closest = []
    for label, maker, shape in cases:
        seconds, ratios = race(contenders, maker, shape)
        each = f"{seconds * 1e6 / (shape.batch * shape.steps):.3g}"
        print_row(label, each, *(f"{ratio:.2f}" for ratio in ratios))
        closest.append(min(ratios))
    print(f"\nGeometric mean against the faster peer: {summary(closest)}")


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
    seed = parser.parse_args().seed
    contenders = [Contender(f"benchmarks.{name}") for name in ("ours", "onnx_runtime", "pytorch")]
    if seed is not None:
        drawn = [replace(shape, cell="lstm") for shape in draw_shapes(seed, 40) if shape.inputs]
        compare_prediction(contenders, [(shape, "whole_sequences", shape) for shape in drawn])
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
    compare_prediction(contenders, cases)
    compare_generation(contenders[:2])


if __name__ == "__main__":
    main()
