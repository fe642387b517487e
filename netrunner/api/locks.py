"""Locks that a forked child never finds held by a thread that it doesn't have."""

import os
from threading import Lock
from weakref import WeakSet

_locks: WeakSet[Lock] = WeakSet()
_held: list[Lock] = []
_registry = Lock()


def lock_held_over_forks() -> Lock:
    """A fork waits for it, so the child also gets whatever it guards in one piece."""
    with _registry:
        _locks.add(lock := Lock())
    return lock


def _hold_all() -> None:
    _registry.acquire()
    _held.extend(_locks)
    for lock in _held:
        lock.acquire()


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
