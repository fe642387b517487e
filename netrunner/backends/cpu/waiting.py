"""Numba code for threads that wait on each other.

Spinning is quickest while the other thread is running. If it shares our core we yield at once, and
if it is long in coming we sleep. Yielding to another process would cost a whole time slice.
"""

from netrunner.backends.cpu.intrinsics import (
    current_core,
    give_way,
    integers_at,
    nanoseconds,
    nap,
    native,
    relax,
    shared_add,
    shared_load,
)
from netrunner.backends.cpu.layouts import ARRIVED, CORE, LINE_WORDS, MAILBOXES, ROUND, TICKET

_SPINS = 32  # between looks at the clock
_MEETING_NANOSECONDS, _IDLE_NANOSECONDS = 200_000, 1_000_000
_NAP_MICROSECONDS = 20


@native
def mailbox_of(team: int, thread: int) -> int:
    return team + 8 * (MAILBOXES + thread * LINE_WORDS)


@native
def _note_core(team: int, thread: int) -> int:
    core, mailbox = current_core(), integers_at(mailbox_of(team, thread))
    if mailbox[CORE] != core:
        mailbox[CORE] = core
    return core


@native
def _spin(team: int, thread: int, threads: int, address: int, seen: int, patience: int) -> bool:
    """Whether the word at `address` changed in time."""
    deadline = 0
    while True:
        for _ in range(_SPINS):
            if shared_load(address) != seen:
                return True
            relax()
        now, core = nanoseconds(), _note_core(team, thread)
        deadline = deadline or now + patience
        if now > deadline:
            return False
        for other in range(threads if core >= 0 else 0):
            if other != thread and shared_load(mailbox_of(team, other) + 8 * CORE) == core:
                give_way()
                break


@native
def meet(team: int, thread: int, threads: int) -> None:
    """Returns when every thread has arrived."""
    if threads == 1:
        return
    _note_core(team, thread)
    address = team + 8 * ROUND
    current = shared_load(address)
    if shared_add(team + 8 * ARRIVED, 1) == threads - 1:
        shared_add(team + 8 * ARRIVED, -threads)
        shared_add(address, 1)
    elif not _spin(team, thread, threads, address, current, _MEETING_NANOSECONDS):
        while shared_load(address) == current:
            nap(_NAP_MICROSECONDS)


@native
def await_ticket(team: int, thread: int, served: int) -> bool:
    """Whether another run is posted soon."""
    address = mailbox_of(team, thread) + 8 * TICKET
    return _spin(team, thread, thread, address, served, _IDLE_NANOSECONDS)
