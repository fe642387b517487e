"""On a real GPU: the conformance suite, then a whole training step beside PyTorch with cuDNN.

python -m benchmarks.gpu [--no-tests] [--every-form] [--precision bf16|float32]
"""

import argparse
import subprocess
import sys
import time
from statistics import median

import torch

from benchmarks import gpu_pytorch, ours
from benchmarks.contest import print_header, print_row
from benchmarks.shapes import Shape
from netrunner.backends import open_backend

TARGETS = {
    Shape("lstm", 2, 128, 50, 50, 65): 2,
    Shape("lstm", 2, 256, 64, 100, 65): 2,
    Shape("gru", 2, 256, 64, 100, 65): 2,
    Shape("lstm", 2, 256, 64, 100, 65, option="peepholes"): 5,
    Shape("lstm", 2, 256, 64, 100, 65, option="layer_norm"): 5,
    Shape("lstm", 2, 512, 64, 128, 65): 1.3,
    Shape("lstm", 3, 1024, 128, 128, 65): 1,
}
ROUNDS = 5


def seconds_each(step, seconds=0.05):
    """By the host's clock, over steps that follow each other without waiting, as in training."""

    def timed(count):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(count):
            step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    return timed(max(1, round(seconds / timed(1))))


def measure_limits(precision):
    """Operations a second in a large product, and seconds a step in a loop with next to no work."""
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    matrix = torch.randn(8192, 8192, device="cuda", dtype=dtype)
    jobs = [lambda: matrix @ matrix]
    for steps in (100, 1000):
        shape = Shape("elman", 1, 16, 1, steps, 8)
        jobs.append(ours.training_step_on(open_backend("gpu", precision), shape))
    for job in jobs * 2:
        job()
    product, short, long = map(seconds_each, jobs)
    return 2 * 8192**3 / product, (long - short) / 900


def compare(shape, precision, limits, every_form):
    step = ours.training_step_on(open_backend("gpu", precision), shape)
    forms = gpu_pytorch.training_steps(shape, precision)
    for each in [step, step, *forms.values()]:
        each()
    trials = {name: seconds_each(form) for name, form in forms.items()}
    best = min(trials, key=trials.get)
    laps = [(seconds_each(step), seconds_each(forms[best])) for _ in range(ROUNDS)]
    our_time, theirs = (f"{1e3 * median(times):.3f}" for times in zip(*laps, strict=True))
    ratio = median(peer / mine for mine, peer in laps)
    target = TARGETS[shape] if precision == "bf16" else ""
    floor = max(shape.training_flops / limits[0], shape.steps * limits[1])
    print_row(shape, f"{1e3 * floor:.2f}", our_time, theirs, best, f"{ratio:.2f}", target)
    for name, seconds in trials.items() if every_form else []:
        print_row("", "", "", f"{1e3 * seconds:.3f}", name, "", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-tests", action="store_true")
    parser.add_argument("--every-form", action="store_true")
    parser.add_argument("--precision", choices=["bf16", "float32"])
    options = parser.parse_args()
    card = open_backend("gpu").description
    if not options.no_tests:
        tests = ["tests/gpu", "-q", "-m", "hardware", "-n", "auto", "--maxprocesses", "12"]
        if subprocess.run([sys.executable, "-m", "pytest", *tests]).returncode:
            sys.exit(1)
    print(f"{card}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    for precision in [options.precision] if options.precision else ["bf16", "float32"]:
        limits = rate, latency = measure_limits(precision)
        print(f"\n{precision}: {rate / 1e12:.0f} TFLOP/s, {latency * 1e6:.2f} us an empty step")
        print_header(
            "Network", "Lower bound, ms", "Ours, ms", "PyTorch, ms", "Its best", "Ratio", "Target"
        )
        for shape in TARGETS:
            compare(shape, precision, limits, options.every_form)


if __name__ == "__main__":
    main()
