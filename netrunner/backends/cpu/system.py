"""What native code asks of the processor and the operating system."""

import platform
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from netrunner.backends.cpu.emitter import Emitter, Value
from netrunner.backends.cpu.ir_types import INDEX, VOID, WORD

_X86 = platform.machine().lower() in ("x86_64", "amd64")
_WINDOWS, _WINDOWS_TICK_NANOSECONDS = sys.platform == "win32", 100
_FLUSH_DENORMALS = 0x8040


def shared_load(address: Value) -> Value:
    builder = address.emit.builder
    return Value(address.emit, builder.load_atomic(address.pointer().raw, "acquire", 8, typ=INDEX))


def shared_add(address: Value, amount: Value | int) -> Value:
    """Returns the value before."""
    place, builder = address.pointer().raw, address.emit.builder
    return Value(
        address.emit, builder.atomic_rmw("add", place, address.like(amount).raw, "seq_cst")
    )


def pause(emit: Emitter) -> None:
    if _X86:
        emit.call("llvm.x86.sse2.pause", VOID)


def yield_core(emit: Emitter) -> None:
    emit.call("SwitchToThread" if _WINDOWS else "sched_yield", WORD)


def sleep(emit: Emitter, microseconds: int) -> None:
    if _WINDOWS:  # its shortest sleep lasts up to 16 ms, which is longer than most updates
        yield_core(emit)
    else:
        emit.call("usleep", WORD, emit.constant(WORD, microseconds))


def nanoseconds(emit: Emitter) -> Value:
    slot = emit.stack_bytes(16)
    if sys.platform == "win32":
        emit.call("QueryPerformanceCounter", WORD, slot.pointer())
        return slot.load(INDEX) * _WINDOWS_TICK_NANOSECONDS
    emit.call("clock_gettime", WORD, emit.constant(WORD, time.CLOCK_MONOTONIC), slot.pointer())
    return slot.load(INDEX) * 10**9 + (slot + 8).load(INDEX)


def current_core(emit: Emitter) -> Value:
    """Negative where the system doesn't say."""
    if sys.platform != "linux":
        return emit.constant(INDEX, -1)
    return emit.call("sched_getcpu", WORD).convert("sext", INDEX)


@contextmanager
def denormals_flushed(emit: Emitter) -> Iterator[None]:
    """Fading gradients reach them, and x86 takes far longer over each."""
    if not _X86:
        yield
        return
    slot = emit.stack_bytes(4)
    emit.call("llvm.x86.sse.stmxcsr", VOID, slot.pointer())
    before = slot.load(WORD)

    def set_mode(mode: Value) -> None:
        slot.store(mode)
        emit.call("llvm.x86.sse.ldmxcsr", VOID, slot.pointer())

    set_mode(before | _FLUSH_DENORMALS)
    yield
    set_mode(before)
