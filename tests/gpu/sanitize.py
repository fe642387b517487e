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


def run_tests(selection):
    import cupy
    import pytest

    # A pool would hide the ends of buffers, and without one nothing may be freed during a capture.
    cupy.cuda.set_allocator(None)
    gc.disable()
    return pytest.main(["tests/gpu/test_conformance.py", "-q", "-m", "hardware", "-k", selection])


def start(tool, selection):
    checker = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    tests = [sys.executable, "-m", __spec__.name, selection]
    return subprocess.Popen([*checker, "--report-api-errors", "no", *tests])


def main():
    runs = [start("memcheck", " or ".join(f"({each})" for each in [*SMALL, WIDE]))]
    runs += [start("racecheck", each) for each in SMALL]
    return max(each.wait() != 0 for each in runs)


if __name__ == "__main__":
    sys.exit(run_tests(*sys.argv[1:]) if sys.argv[1:] else main())
