"""Draws loss.png in another process, where matplotlib can't hold up the training thread.

That process runs this file. It starts while the data and kernels load, which takes only one core,
and it serves every run until its parent ends.
"""

import json
import os
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path

from netrunner.support.processes import start_python


class Painter:
    def __init__(self) -> None:
        self._waiter = ThreadPoolExecutor(1)
        # In a thread, so that a failure costs only the picture.
        self._started = self._waiter.submit(start_python, __file__)

    def draw(self, metrics: Path, picture: Path) -> Future[str]:
        """Returns at once. The result is what went wrong, if anything did."""
        request = [str(metrics.absolute()), metrics.stat().st_size, str(picture.absolute())]
        return self._waiter.submit(self._exchange, json.dumps(request))

    def _exchange(self, request: str) -> str:
        try:
            process = self._started.result()
            assert process.stdin and process.stdout
            process.stdin.write(f"{request}\n".encode())
            process.stdin.flush()
            return json.loads(process.stdout.readline())
        except (OSError, ValueError):
            return "the drawing process is not running"


def shared_painter() -> Painter:
    return _painter_of(os.getpid())  # a forked child needs its own


@cache
def _painter_of(process: int) -> Painter:
    return Painter()


def _serve() -> None:
    import matplotlib.backends.backend_agg
    import matplotlib.figure  # noqa: F401

    from netrunner.evaluation.plots import plot_losses

    for line in sys.stdin:
        metrics, size, picture = json.loads(line)
        trouble = ""
        try:
            whole_lines = Path(metrics).read_bytes()[:size].splitlines()  # the run writes on
            plot_losses([json.loads(each) for each in whole_lines], Path(picture))
        except Exception as error:
            trouble = str(error)
        print(json.dumps(trouble), flush=True)


if __name__ == "__main__":
    _serve()
