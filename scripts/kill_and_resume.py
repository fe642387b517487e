"""Kill a run with SIGKILL at random moments, resume it each time, and compare it with one unbroken.

Exits with 1 unless every tensor of the final, best and checkpoint files is byte-identical.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from netrunner.weights import read_weights

TEXT = Path(__file__).resolve().parents[1] / "data" / "towns.txt"
CONFIG = """\
net: {batch: 8, time_steps: 16, optimizer: adamw, learning_rate: 0.005, policy: sgdr,
      sgdr_cycle: 500, average: 0.9, eval_every: 200, checkpoint_seconds: 0.1}
data: {type: text, valid_fraction: 0.01}
layers:
  - lstm: {output: 32}
  - dropout: {probability: 0.1}
  - connected: {output: auto, activation: linear}
  - softmax
"""
ENDLESS = 10**9  # the rate above does not depend on the run's length, so that can be set last


def start(folder: Path, steps: int, threads: int) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "netrunner", "train", str(folder.parent / "model.yaml")]
    command += ["--out", str(folder), "--device", "cpu", "--set", f"net.max_batches={steps}"]
    if (folder / "checkpoint.weights").exists():
        command += ["--resume"]
    else:
        command += ["--set", f"data.train={TEXT}", "--threads", str(threads)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(folder: Path, steps: int, threads: int) -> dict[tuple[str, str], bytes]:
    process = start(folder, steps, threads)
    _, notes = process.communicate()
    if process.returncode:
        sys.exit(notes)
    tensors = {}
    for name in ("final", "best", "checkpoint"):
        saved = read_weights(folder / f"{name}.weights")
        arrays = saved.arrays | (saved.checkpoint.arrays if saved.checkpoint else {})
        tensors |= {(name, key): array.tobytes() for key, array in arrays.items()}
    return tensors


def kill_once(folder: Path, threads: int, moments: random.Random) -> int:
    """One kill in five lands while the run is starting. Returns the step that is left saved."""
    checkpoint = folder / "checkpoint.weights"
    in_training = moments.random() < 0.8 or not checkpoint.exists()
    with start(folder, ENDLESS, threads) as process:
        assert process.stderr is not None
        notes = [""]
        while in_training and not notes[-1].startswith("step "):
            notes.append(process.stderr.readline() or sys.exit("".join(notes)))
        time.sleep(moments.uniform(0, 0.4 if in_training else 1))
        process.kill()
    return read_weights(checkpoint).step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    moments = random.Random(options.seed)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        (Path(scratch) / "model.yaml").write_text(CONFIG)
        broken, unbroken = Path(scratch) / "broken", Path(scratch) / "unbroken"
        steps, mid_save = [], 0
        for _ in range(options.kills):
            steps.append(kill_once(broken, options.threads, moments))
            mid_save += any(broken.glob(".*.partial"))
        total = steps[-1] + 100
        ours, theirs = (finish(each, total, options.threads) for each in (broken, unbroken))
    print(f"{len(steps)} kills, {mid_save} in mid-save, from {len(set(steps))} distinct steps")
    same = sum(ours.get(key) == value for key, value in theirs.items())
    print(f"{same} of {len(theirs)} tensors are byte-identical after {total:,} steps")
    sys.exit(ours != theirs)


if __name__ == "__main__":
    main()
