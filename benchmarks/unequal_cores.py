"""A training step on two cores, one of which loses about half its time to another process."""

import multiprocessing
import os
import threading
import time
from statistics import median

from benchmarks import ours
from benchmarks.contest import print_header, print_row
from benchmarks.shapes import HEADLINE
from netrunner.backends import open_backend
from netrunner.backends.cpu.balance import Balance


def slow_down(core):
    """In bursts so short that the core seems slower, rather than away."""
    os.sched_setaffinity(0, {core})
    while True:
        end = time.perf_counter() + 120e-6
        while time.perf_counter() < end:
            pass
        time.sleep(130e-6)


def milliseconds(cores, threads):
    step, times = ours.training_step_on(open_backend("cpu", threads=threads), HEADLINE["small"]), []
    step()
    for thread, core in zip(threading.enumerate(), cores, strict=False):
        os.sched_setaffinity(thread.native_id, {core})
    for _ in range(80):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e3 * median(times[20:])


def main():
    cores, balancing = sorted(os.sched_getaffinity(0))[:2], Balance.count
    multiprocessing.Process(target=slow_down, args=cores[1:], daemon=True).start()
    ways = [(2, balancing), (2, lambda *_: None), (1, balancing)]
    laps = [[milliseconds(cores, threads) for threads, Balance.count in ways] for _ in range(3)]
    print_header("Balanced, ms", "Equal shares", "The fast core alone")
    print_row(*(f"{median(times):.1f}" for times in zip(*laps, strict=True)))


if __name__ == "__main__":
    main()
