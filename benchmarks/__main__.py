"""Every benchmark that needs no GPU and no outside data, one after another."""

import random
import subprocess
import sys

SEED = str(random.randrange(10**6))
RUNS = [
    ["training"],
    ["training", "memory"],
    ["training", "--avx2"],
    ["training", "words", "--avx2"],
    ["training", "variants"],
    ["training", "wide", "--seed", SEED],
    ["networks"],
    ["networks", "--precision", "int16"],
    ["prediction"],
    ["prediction", "--seed", SEED],
    ["commands"],
    ["unequal_cores"],
    ["larger_than_memory", "text"],
    ["larger_than_memory", "series"],
    ["run_overhead", "configs/towns.cfg"],
    ["large_table"],
    ["inspecting"],
    ["exported"],
    ["ranks"],
    ["tuning"],
    ["noise"],
]

for name, *arguments in RUNS:
    print(f"\n## python -m benchmarks.{name}", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
