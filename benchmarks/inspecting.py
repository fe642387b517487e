"""`netrunner inspect` on a 200 MB file, beside reading that file. Whole processes, turn about.

python -m benchmarks.inspecting
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import netrunner
from benchmarks.contest import print_header, print_row

ROUNDS = 7


def seconds(*arguments):
    start = perf_counter()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small.weights"), Path(folder, "large.weights")
        for path, units in [(small, 8), (large, 1540)]:
            layers = [{"lstm": {"output": units}}] * 3 + [{"connected": {"output": 256}}]
            netrunner.build({"net": {"inputs": 256}, "layers": layers}).save(path)
        jobs = {
            "Python reads the file twice": ["-c", f"open({str(large)!r}, 'rb').read();" * 2],
            f"inspect, {large.stat().st_size / 1e6:.0f} MB": ["-m", "netrunner", "inspect", large],
            "inspect, a tiny file": ["-m", "netrunner", "inspect", small],
        }
        laps = [[seconds(*job) for job in jobs.values()] for _ in range(ROUNDS)]
    print_header("Job", "Seconds")
    for name, times in zip(jobs, zip(*laps, strict=True), strict=True):
        print_row(name, f"{median(times):.2f}")


if __name__ == "__main__":
    main()
