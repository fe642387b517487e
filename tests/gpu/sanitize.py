"""Runs each kind of kernel under NVIDIA's memory and race checkers: python -m tests.gpu.sanitize"""

import gc
import subprocess
import sys

TESTS = "any_tiling or vocabulary or pooling or overlaid or overlap_in_time or wide_layers"
TESTS = f"({TESTS}) and not (127 or 256) or (random_networks and (11 or 12 or 13 or 14))"
OUR_KERNELS = "regex=^(recurrence|pointwise|arrange|gather|scatter|deliver)$"


def run_tests():
    import cupy
    import pytest

    # A pool would hide the ends of buffers, and without one nothing may be freed during a capture.
    cupy.cuda.set_allocator(None)
    gc.disable()
    return pytest.main(["tests/gpu/test_conformance.py", "-q", "-m", "hardware", "-k", TESTS])


def main():
    checker = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no"]
    tools = [["memcheck"], ["racecheck", "--kernel-name", OUR_KERNELS]]
    tests = [sys.executable, "-m", __spec__.name, "inside"]
    runs = [subprocess.Popen([*checker, "--tool", *tool, *tests]) for tool in tools]
    return any([each.wait() for each in runs])  # noqa: C419


if __name__ == "__main__":
    sys.exit(run_tests() if sys.argv[1:] else main())
