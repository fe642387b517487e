"""Times contenders turn about, each in a process of its own so that none disturbs another."""

import ctypes
import multiprocessing
import os
import subprocess
import time
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import psutil

# With these, glibc keeps freed memory, which spares PyTorch its page faults.
HELPED_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000"}
AVX2_ONLY = {
    "NETRUNNER_CPU": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
HIDDEN_AVX512 = {"HIDE_AVX512": "1"}  # for onnxruntime, which has no switch
_SETTLE_SECONDS = 0.03  # for the last contender's threads to stop spinning


def _seconds_each(job, seconds):
    times, end = [], time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


def _next_request(pipe):
    try:
        return pipe.recv()
    except EOFError:
        return None


def _hide_avx512():
    with TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("hide_avx512.c"), f"{folder}/hide.so"
        subprocess.run(["cc", "-O1", "-shared", "-fPIC", source, "-o", library], check=True)
        if ctypes.CDLL(library).hide_avx512():
            raise SystemExit("this system can't hide AVX-512 from onnxruntime")


def _serve(pipe, module):
    if os.environ.get("HIDE_AVX512"):
        _hide_avx512()
    makers = import_module(module)
    imported = psutil.Process().memory_info().rss
    job = None
    while request := _next_request(pipe):
        if request[0] == "make":
            job = None
            forms = getattr(makers, request[1])(*request[2])
            forms = forms if isinstance(forms, list) else [forms]
            for form in forms:
                _seconds_each(form, 0.05)
            job = min(forms, key=lambda form: _seconds_each(form, 0.1)) if forms[1:] else forms[0]
            del forms, form
            pipe.send(None)
        elif request[0] == "call":
            pipe.send(getattr(makers, request[1])(*request[2]))
        elif request[0] == "time":
            pipe.send(_seconds_each(job, request[1]))
        else:
            pipe.send(_peak_memory() - imported)


def _peak_memory():
    with open("/proc/self/status") as status:  # noqa: PTH123
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


class Contender:
    """Runs jobs that `module`'s functions make. Given a list of forms, it keeps the fastest.

    `precision` is passed to each of those functions.
    """

    def __init__(self, module, environment=None, precision=None):
        self._precision = (precision,) if precision else ()
        context, before = multiprocessing.get_context("spawn"), dict(os.environ)
        self._pipe, theirs = context.Pipe()
        os.environ.update(environment or {})
        context.Process(target=_serve, args=(theirs, module), daemon=True).start()
        theirs.close()
        os.environ.clear()
        os.environ.update(before)

    def _ask(self, *request):
        self._pipe.send(request)
        return self._pipe.recv()

    def make(self, maker, *arguments):
        self._ask("make", maker, arguments + self._precision)

    def call(self, function, *arguments):
        return self._ask("call", function, arguments)

    def seconds_each(self, seconds):
        time.sleep(_SETTLE_SECONDS)
        return self._ask("time", seconds)

    def memory_beyond_imports(self):
        return self._ask("memory")

    def close(self):
        self._pipe.close()


def race(contenders, maker, *arguments, rounds=5, seconds=0.2):
    """The first contender's seconds for the job, and how many times longer each other takes."""
    for contender in contenders:
        contender.make(maker, *arguments)
    laps = [[contender.seconds_each(seconds) for contender in contenders] for _ in range(rounds)]
    ratios = [median(lap[at] / lap[0] for lap in laps) for at in range(1, len(contenders))]
    return median(lap[0] for lap in laps), ratios


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def summary(ratios):
    return f"{geometric_mean(ratios):.2f} (lowest {min(ratios):.2f})"
