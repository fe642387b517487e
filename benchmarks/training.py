"""A whole training step beside PyTorch: forward, loss, backward, and SGD with momentum."""

import argparse
import random

from benchmarks.contest import (
    AVX2_ONLY,
    HELPED_ALLOCATOR,
    Contender,
    print_header,
    print_row,
    race,
    summary,
)
from benchmarks.peak import BURST_FLOPS
from benchmarks.shapes import HEADLINE, VARIANTS, WORDS, draw_shapes
from netrunner.backends.cpu.target import choose_target

OURS, THEIRS = "benchmarks.ours", "benchmarks.pytorch"


def precisions(avx2=False):
    return choose_target("avx2" if avx2 else None).precisions


def compare(shapes, precision, avx2=False, rounds=5):
    limits = AVX2_ONLY if avx2 else {}
    contenders = [
        Contender(OURS, limits),
        Contender("benchmarks.peak", limits),
        Contender(THEIRS, limits),
        Contender(THEIRS, limits | HELPED_ALLOCATOR),
    ]
    # PyTorch can't train in int16. Held to AVX2, its fastest precision is float32.
    title = f"{precision}{' against float32' * (precision == 'int16')}{', AVX2 only' * avx2}"
    print_header(title, "ms", "GFLOP/s", "Share of peak", "x PyTorch", "x PyTorch, helped")
    results = []
    for shape in shapes:
        seconds, (burst, *ratios) = race(
            contenders, "training_step", shape, precision, rounds=rounds
        )
        work = shape.training_flops
        speed = (
            f"{seconds * 1e3:.3g}",
            f"{work / seconds / 1e9:.0f}",
            f"{work * burst / BURST_FLOPS:.0%}",
        )
        print_row(shape, *speed, *(f"{ratio:.2f}" for ratio in ratios))
        results.append(ratios)
    print_row("Geometric mean", "", "", "", *map(summary, zip(*results, strict=True)))
    for contender in contenders:
        contender.close()


def compare_memory(shapes, precision, avx2=False):
    print_header(f"{precision}: peak MB beyond imports", "netrunner", "PyTorch")
    for shape in shapes:
        sizes = []
        for module in (OURS, THEIRS):
            contender = Contender(module, AVX2_ONLY if avx2 else {})
            contender.make("training_step", shape, precision)
            contender.seconds_each(0.5)
            sizes.append(f"{contender.memory_beyond_imports() / 1e6:.0f}")
            contender.close()
        print_row(shape, *sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "set",
        nargs="?",
        default="headline",
        choices=["headline", "variants", "words", "wide", "memory"],
    )
    parser.add_argument("--precision", choices=precisions())
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="for `wide`")
    parser.add_argument("--count", type=int, default=24, help="shapes in `wide`")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    shapes = {"variants": VARIANTS, "words": [WORDS]}.get(given.set, list(HEADLINE.values()))
    if given.set == "wide":
        print(f"Shapes from seed {given.seed}")
        shapes = draw_shapes(given.seed, given.count)
    for precision in [given.precision] if given.precision else precisions(given.avx2):
        if given.set == "memory":
            compare_memory([*shapes, WORDS], precision, given.avx2)
        else:
            compare(shapes, precision, given.avx2, given.rounds)


if __name__ == "__main__":
    main()
