"""An object in a forked process, where its Python code has an interpreter to itself."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from netrunner.support.errors import DeviceError

CAN_FORK = sys.platform == "linux"  # elsewhere, system libraries may not survive it


class Forked:
    """`call` a method of the object that `make` gives, and then take its `answer`."""

    def __init__(self, make: Callable[[], object]) -> None:
        self.pipe, far_end = Pipe()
        with warnings.catch_warnings():  # about other threads, whose locks the child never takes
            warnings.simplefilter("ignore", DeprecationWarning)
            self._process = os.fork()
        if not self._process:
            self.pipe.close()
            _serve(far_end, make)
        far_end.close()

    def call(self, method: str, *arguments: object) -> None:
        self.pipe.send((method, arguments))

    def answer(self) -> Any:
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            cause = "a training process has ended, perhaps for lack of memory"
            raise DeviceError(cause, "continue with --resume --threads 1") from None
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def close(self) -> None:
        os.kill(self._process, signal.SIGKILL)
        os.waitpid(self._process, 0)
        self.pipe.close()


def _serve(pipe: Connection, make: Callable[[], object]) -> NoReturn:
    """Until the parent closes the pipe, or ends. It is the parent that answers Ctrl-C."""
    try:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        served = None
        while True:
            method, arguments = pipe.recv()
            try:
                served = served or make()
                answer = getattr(served, method)(*arguments)
            except Exception as error:
                answer = error
            pipe.send(answer)
    finally:
        os._exit(0)
