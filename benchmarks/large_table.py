"""How soon training starts on a CSV of 10 million rows, and in how much memory.

python -m benchmarks.large_table [ROWS]

Each figure comes from a new process, and leaves out its imports. DuckDB alone reads the same file
into a table of its own.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from netrunner.config import config_from_dict
from netrunner.data import open_data
from netrunner.data.series import codec as _series  # noqa: F401
from netrunner.data.table import codec as _table  # noqa: F401
from netrunner.tables.sources.database import connect

ROWS = """
    SELECT timestamp '2000-01-01' + to_minutes(i) AS time, round(sin(i / 229.2) + random(), 3) AS y,
        round(100 * random(), 2) AS a, round(random(), 4) AS b, round(cos(i / 50), 3) AS c
    FROM range($rows) AS counter(i)
"""
COLUMNS = 5
DATA = {
    "series": {"time": "time", "horizon": 24, "rows_per_step": 8, "calendar": "day"},
    "table": {"features": "a,b,c", "time": "none"},
}


def start(kind, path):
    if kind == "duckdb":
        connect().execute("CREATE TABLE rows AS FROM read_csv(?)", [path])
        return
    layers = [{"connected": {"output": "auto", "activation": "linear"}}]
    data = {"type": kind, "train": path, "target": "y", **DATA[kind]}
    config = {"net": {"batch": 64, "time_steps": 128}, "data": data, "layers": layers}
    open_data(config_from_dict(config)).batch(0)


def peak_bytes():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(kind, path):
    connect().sql("SELECT 1").fetchall()
    before, started = peak_bytes(), time.perf_counter()
    start(kind, path)
    print(json.dumps([time.perf_counter() - started, peak_bytes() - before]))


def write(rows, path):
    connect().execute(f"COPY ({ROWS}) TO $path", {"rows": int(rows), "path": path})


def in_a_new_process(function, *arguments):
    code = f"from benchmarks.large_table import {function}; {function}(*{arguments!r})"
    return subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True).stdout


def main(rows=10_000_000):
    with TemporaryDirectory() as folder:
        path = str(Path(folder) / "large.csv")
        in_a_new_process("write", rows, path)
        for kind in ["duckdb", *DATA]:
            seconds, peak = json.loads(in_a_new_process("measure", kind, path))
            read = COLUMNS - (kind == "table")
            share = f"{peak / (4 * read * rows):.2f} times {read} float32 columns"
            print(f"{kind:<7} {seconds:5.1f} s  {peak / 1e6:5.0f} MB, {share}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
