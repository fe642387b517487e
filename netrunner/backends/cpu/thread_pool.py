"""The process's worker threads. They spin briefly between runs, and sleep when none come."""

import ctypes
import os
from collections.abc import Callable
from threading import Condition, Lock, Thread

import numpy as np

from netrunner.backends.cpu.layouts import LINE_WORDS, MAILBOXES
from netrunner.backends.host import aligned_zeros

MAX_THREADS = 1024
_NATIVE = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)  # a call releases the GIL


class ThreadPool:
    def __init__(self, find: Callable[[str], int]) -> None:
        self._lead, self._serve = _NATIVE(find("lead")), _NATIVE(find("serve"))
        self._start_afresh()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._memory = aligned_zeros(MAILBOXES + MAX_THREADS * LINE_WORDS, np.int64)
        self._address = self._memory.ctypes.data
        self._workers: list[Thread] = []
        self._in_use = Lock()
        self._wake_up = Condition()
        self._sleepers = 0
        self._wanted = 0  # the threads that the run in progress needs

    def run(self, run_record: int, threads: int) -> None:
        if threads == 1:
            self._lead(self._address, run_record)
            return
        with self._in_use:
            while len(self._workers) < threads - 1:
                self._workers.append(Thread(target=self._work, args=(len(self._workers) + 1,)))
                self._workers[-1].daemon = True
                self._workers[-1].start()
            # A worker counts itself a sleeper before it looks at `_wanted`, so none is missed.
            self._wanted = threads
            try:
                if self._sleepers:
                    with self._wake_up:
                        self._wake_up.notify_all()
                self._lead(self._address, run_record)
            finally:
                self._wanted = 0

    def _work(self, thread: int) -> None:
        while True:
            self._serve(self._address, thread)
            with self._wake_up:
                self._sleepers += 1
                self._wake_up.wait_for(lambda: self._wanted > thread)
                self._sleepers -= 1
