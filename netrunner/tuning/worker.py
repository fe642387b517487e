"""A process that runs trials on one core. One that runs out of memory takes only itself down."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

from netrunner.support.errors import NetrunnerError
from netrunner.support.processes import start_python
from netrunner.tuning.trial import Abandoned, FoldScore, PreparedFolds, Task, run_trial


class Worker:
    def __init__(self) -> None:
        self._process, self._has_data, self._closed = self._start(), False, False

    def run(self, task: Task, goes_on: Callable[[float], bool]) -> FoldScore | Abandoned | str:
        """A string says why the trial failed."""
        if self._process.poll() is not None and not self._closed:
            self._process, self._has_data = self._start(), False
        process = self._process
        assert process.stdin and process.stdout
        if self._has_data:
            task = replace(task, config=replace(task.config, dataset=None))
        try:
            _send(process.stdin, task)
            self._has_data = True
            while isinstance(reply := pickle.load(process.stdout), float):
                _send(process.stdin, goes_on(reply))
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return f"its process ended with status {process.wait()}, perhaps for lack of memory"
        return reply

    def close(self) -> None:
        self._closed = True
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()

    @staticmethod
    def _start() -> "subprocess.Popen[bytes]":
        return start_python("-c", f"from {__name__} import serve; serve()")


def serve() -> None:
    """Until its parent closes the pipe, or ends."""
    tasks, replies, folds = sys.stdin.buffer, sys.stdout.buffer, PreparedFolds()
    sys.stdout = sys.stderr  # so that nothing printed gets among the replies

    def goes_on(halfway: float) -> bool:
        _send(replies, float(halfway))
        return pickle.load(tasks)

    while tasks.peek(1):  # type: ignore[union-attr]
        reply: object
        try:
            reply = run_trial(pickle.load(tasks), folds, goes_on)
        except NetrunnerError as error:
            reply = error.cause
        except Exception as error:  # the search goes on, and trials.csv has the reason
            reply = f"{type(error).__name__}: {error}"
        _send(replies, reply)


def _send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
