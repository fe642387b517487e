"""Emits the code for threads that wait on each other.

Spinning is quickest while the other thread is running. If it shares our core we yield at once, and
if it is long in coming we sleep. Yielding to another process would cost a whole time slice.
"""

from netrunner.backends.cpu import system
from netrunner.backends.cpu.emitter import Value, Variable
from netrunner.backends.cpu.ir_types import INDEX
from netrunner.backends.cpu.layouts import ARRIVED, CORE, LINE_WORDS, MAILBOXES, ROUND, TICKET
from netrunner.backends.cpu.system import shared_add, shared_load

_SPINS = 32  # between looks at the clock
_BARRIER_NANOSECONDS, _IDLE_NANOSECONDS = 200_000, 1_000_000
_SLEEP_MICROSECONDS = 20


def mailbox(pool: Value, thread: Value, slot: int) -> Value:
    return pool + 8 * (thread * LINE_WORDS + MAILBOXES + slot)


def _note_core(pool: Value, thread: Value) -> Value:
    core, place = system.current_core(pool.emit), mailbox(pool, thread, CORE)
    with pool.emit.when(place.load(INDEX).compare("!=", core)):
        place.store(core)
    return core


def _spin(
    pool: Value, thread: Value, threads: Value, address: Value, seen: Value, patience: int
) -> None:
    """Until the word at `address` changes or patience ends."""
    emit, since = pool.emit, Variable(pool.like(0))
    with emit.repeat() as stop_if:
        with emit.loop(0, pool.like(_SPINS)):
            stop_if(shared_load(address).compare("!=", seen))
            system.pause(emit)
        now, core = system.nanoseconds(emit), _note_core(pool, thread)
        since.set((since.get() > 0).choose(since.get(), now))
        stop_if(now > since.get() + patience)
        with emit.loop(0, (core >= 0).choose(threads, 0)) as other:
            same_core = shared_load(mailbox(pool, other, CORE)).compare("==", core)
            with emit.when(same_core & other.compare("!=", thread)):
                system.yield_core(emit)


def barrier(pool: Value, thread: Value, threads: Value) -> None:
    """Returns when every thread has arrived."""
    emit, arrived, round_ = pool.emit, pool + 8 * ARRIVED, pool + 8 * ROUND
    _note_core(pool, thread)
    current = shared_load(round_)
    with emit.either(shared_add(arrived, 1).compare("==", threads - 1)) as (last, early):
        with last:
            shared_add(arrived, 0 - threads)
            shared_add(round_, 1)
        with early:
            _spin(pool, thread, threads, round_, current, _BARRIER_NANOSECONDS)
            with emit.repeat() as stop_if:
                stop_if(shared_load(round_).compare("!=", current))
                system.sleep(emit, _SLEEP_MICROSECONDS)


def await_ticket(pool: Value, thread: Value, served: Value) -> Value:
    """Whether another run is posted soon."""
    ticket = mailbox(pool, thread, TICKET)
    _spin(pool, thread, thread, ticket, served, _IDLE_NANOSECONDS)
    return shared_load(ticket).compare("!=", served)
