"""What Numba lacks for code that works on raw addresses and shares memory between threads."""

import platform
import sys
import time
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import from_dtype, njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from netrunner.backends.cpu.layouts import CALL, JOB, RUN, STAGE

_X86 = platform.machine().lower() in ("x86_64", "amd64")
_INT32, _INT64, _VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
_FLUSH_DENORMALS = 0x8040

# No reference counts and no exceptions: the result links against nothing of Numba's or Python's.
native = njit(
    _nrt=False,
    error_model="numpy",
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turns `emit(builder, *arguments)` into a function of integers that Numba code can call."""

    def declare(emit: Callable[..., Any]) -> Any:
        def typed(typing_context: Any, *arguments: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                value = emit(builder, *cgutils.unpack_tuple(builder, values[0]))
                return context.get_dummy_value() if result is types.void else value

            return result(types.StarArgTuple([types.int64] * len(arguments))), generate

        return intrinsic(typed)

    return declare


def _external(builder: Any, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _cast(result: Any) -> Any:
    @intrinsic
    def cast(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.inttoptr(values[0], context.get_value_type(result))

        return result(types.int64), generate

    return cast


integers_at, floats_at = _cast(types.CPointer(types.int64)), _cast(types.CPointer(types.float32))
call_at, job_at, run_at, stage_at = (_cast(from_dtype(each)) for each in (CALL, JOB, RUN, STAGE))


@_instruction(types.void)
def call(builder: Any, address: ir.Value, *arguments: ir.Value) -> None:
    signature = ir.FunctionType(_VOID, [_INT64] * len(arguments))
    builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)


@_instruction(types.int64)
def shared_load(builder: Any, address: ir.Value) -> ir.Value:
    return builder.load_atomic(builder.inttoptr(address, _INT64.as_pointer()), "acquire", 8)


@_instruction(types.int64)
def shared_add(builder: Any, address: ir.Value, amount: ir.Value) -> ir.Value:
    """Returns the value before."""
    place = builder.inttoptr(address, _INT64.as_pointer())
    return builder.atomic_rmw("add", place, amount, "seq_cst")


@_instruction(types.void)
def relax(builder: Any) -> None:
    if _X86:
        _external(builder, "llvm.x86.sse2.pause", _VOID)


@_instruction(types.void)
def give_way(builder: Any) -> None:
    _external(builder, "sched_yield", _INT32)


@_instruction(types.void)
def nap(builder: Any, microseconds: ir.Value) -> None:
    _external(builder, "usleep", _INT32, builder.trunc(microseconds, _INT32))


@_instruction(types.int64)
def nanoseconds(builder: Any) -> ir.Value:
    slot = cgutils.alloca_once(builder, ir.LiteralStructType([_INT64, _INT64]))
    _external(builder, "clock_gettime", _INT32, _INT32(time.CLOCK_MONOTONIC), slot)
    seconds, rest = cgutils.unpack_tuple(builder, builder.load(slot), 2)
    return builder.add(builder.mul(seconds, _INT64(10**9)), rest)


@_instruction(types.int64)
def current_core(builder: Any) -> ir.Value:
    """Negative where the system doesn't say."""
    if sys.platform != "linux":
        return _INT64(-1)
    return builder.sext(_external(builder, "sched_getcpu", _INT32), _INT64)


def _control_register(builder: Any, instruction: str, slot: ir.Value) -> None:
    _external(
        builder, f"llvm.x86.sse.{instruction}", _VOID, builder.bitcast(slot, cgutils.voidptr_t)
    )


@_instruction(types.int64)
def flush_denormals(builder: Any) -> ir.Value:
    """Fading gradients reach them, and x86 takes far longer over each. Returns the old mode."""
    if not _X86:
        return _INT64(0)
    slot = cgutils.alloca_once(builder, _INT32)
    _control_register(builder, "stmxcsr", slot)
    mode = builder.load(slot)
    builder.store(builder.or_(mode, _INT32(_FLUSH_DENORMALS)), slot)
    _control_register(builder, "ldmxcsr", slot)
    return builder.zext(mode, _INT64)


@_instruction(types.void)
def restore_mode(builder: Any, mode: ir.Value) -> None:
    if _X86:
        slot = cgutils.alloca_once_value(builder, builder.trunc(mode, _INT32))
        _control_register(builder, "ldmxcsr", slot)
