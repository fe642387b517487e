"""The resident memory of `netrunner train` through 100,000 steps. Exits with 1 if it grows."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.shapes import Shape
from benchmarks.text_runs import records, train_command

STEPS = 100_000
SETTLED = 10_000  # by when it has compiled and validated, and most likely saved
MOST_GROWTH = 1e6  # bytes: 11 a step


def main():
    sizes = {}
    with tempfile.TemporaryDirectory() as scratch:
        command = train_command(Shape("lstm", 1, 32, 8, 16, 20), Path(scratch), STEPS)
        command += ["--set", "net.checkpoint_seconds=0.5"]
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess, IndexError):
                    size = process.memory_info().rss
                    sizes[records(Path(scratch))[-1]["step"]] = size
                time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    watched = {step: size for step, size in sizes.items() if SETTLED <= step < STEPS}
    first, last = min(watched), max(watched)
    growth = max(watched.values()) - watched[first]
    for step in (first, last):
        print(f"step {step:,}: {watched[step] / 1e6:.2f} MB")
    print(f"greatest growth: {growth / 1e6:.2f} MB")
    sys.exit(growth > MOST_GROWTH)


if __name__ == "__main__":
    main()
