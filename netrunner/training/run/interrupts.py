"""Ctrl-C and its relatives wait for the end of the update, so that it can be saved."""

import signal
import threading
from time import monotonic
from types import FrameType
from typing import Self

from netrunner.training.fit import Callback, Fitting

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_ECHO_SECONDS = 1  # launchers pass on a signal that the terminal has already delivered


class Interrupts(Callback):
    """Pressing Ctrl-C again stops at once."""

    def __init__(self) -> None:
        self.caught = False
        self._first = 0.0
        self._fitting: Fitting | None = None

    def on_start(self, fitting: Fitting) -> None:
        self._fitting, fitting.stop_requested = fitting, self.caught

    def __enter__(self) -> Self:
        ours = _SIGNALS if threading.current_thread() is threading.main_thread() else []
        self._handlers = {
            number: signal.signal(number, self._catch)
            for number in ours
            if signal.getsignal(number) not in (signal.SIG_IGN, None)  # as under nohup
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _catch(self, number: int, _: FrameType | None) -> None:
        if not self.caught:
            self.caught, self._first = True, monotonic()
            if self._fitting:
                self._fitting.stop_requested = True
        elif number == signal.SIGINT and monotonic() > self._first + _ECHO_SECONDS:
            raise KeyboardInterrupt
