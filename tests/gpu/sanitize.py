"""Runs each kind of kernel under NVIDIA's memory and race checkers: python -m tests.gpu.sanitize"""

import gc
import subprocess
import sys

SMALL = [
    "any_tiling and (lstm or peepholes or gru)",
    "any_tiling and layer_norm",
    "large_clusters and lstm",
    "large_clusters and layer_norm",
    "vocabulary or pooling or overlaid or overlap_in_time",
    "random_networks and (12 or 14 or 16 or 18)",
]
WIDE = "wide_layers and (333 or 512)"
OUR_KERNELS = "regex=^(recurrence|pointwise|arrange|gather|scatter|deliver)$"
PEDANTIC_FLOAT32 = 69


def run_tests(tool, selection):
    import cupy
    import pytest

    from netrunner.backends.cuda import cublas

    # A pool would hide the ends of buffers, and without one nothing may be freed during a capture.
    cupy.cuda.set_allocator(None)
    gc.disable()
    if tool == "racecheck":  # which can't run cuBLAS's Hopper kernels
        for precision, (operands, _) in cublas._TYPES.items():
            cublas._TYPES[precision] = operands, PEDANTIC_FLOAT32
    return pytest.main(["tests/gpu/test_conformance.py", "-q", "-m", "hardware", "-k", selection])


def start(tool, selection, *options):
    checker = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", *options]
    tests = [sys.executable, "-m", __spec__.name, tool, selection]
    return subprocess.Popen([*checker, "--report-api-errors", "no", *tests])


def main():
    runs = [start("memcheck", " or ".join(f"({each})" for each in [*SMALL, WIDE]))]
    runs += [start("racecheck", each, "--kernel-name", OUR_KERNELS) for each in SMALL]
    return max(each.wait() != 0 for each in runs)


if __name__ == "__main__":
    sys.exit(run_tests(*sys.argv[1:]) if sys.argv[1:] else main())
