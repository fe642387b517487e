"""A thin layer over llvmlite's IR builder, so that vector code reads as arithmetic and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import ir

from netrunner.backends.cpu.ir_types import (
    BFLOAT,
    FLOAT,
    INDEX,
    POINTER,
    SHORT,
    VOID,
    WORD,
    element_of,
    intrinsic_suffix,
    signature_of,
    vector,
)


def _operator(on_floats: str, on_integers: str, swapped: bool = False) -> Callable[..., Value]:
    def apply(self: Value, other: Value | float) -> Value:
        operands = [self.raw, self.like(other).raw][:: -1 if swapped else 1]
        builder = self.emit.builder
        if self.floating:
            return Value(self.emit, getattr(builder, on_floats)(*operands, flags=["contract"]))
        return Value(self.emit, getattr(builder, on_integers)(*operands))

    return apply


def _comparison(relation: str) -> Callable[..., Value]:
    return lambda self, other: self.compare(relation, other)


class Value:
    """A scalar or vector. Python numbers mix in as constants of its type."""

    def __init__(self, emit: Emitter, raw: ir.Value) -> None:
        self.emit, self.raw, self.type = emit, raw, raw.type
        self.floating = element_of(raw.type) == FLOAT

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", swapped=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", swapped=True)
    __and__, __or__, __xor__ = _operator("", "and_"), _operator("", "or_"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")
    __floordiv__, __rfloordiv__ = _operator("", "udiv"), _operator("", "udiv", swapped=True)
    __mod__ = _operator("", "urem")
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")

    def __bool__(self) -> bool:
        raise TypeError("an emitted value has no truth: use Emitter.when or Value.choose")

    def __invert__(self) -> Value:
        return Value(self.emit, self.emit.builder.not_(self.raw))

    def __neg__(self) -> Value:
        return Value(self.emit, self.emit.builder.fneg(self.raw))

    def like(self, other: Value | float) -> Value:
        return other if isinstance(other, Value) else self.emit.constant(self.type, other)

    def compare(self, relation: str, other: Value | float) -> Value:
        builder = self.emit.builder
        compare = builder.fcmp_ordered if self.floating else builder.icmp_signed
        return Value(self.emit, compare(relation, self.raw, self.like(other).raw))

    def choose(self, yes: Value, no: Value | float) -> Value:
        return Value(self.emit, self.emit.builder.select(self.raw, yes.raw, yes.like(no).raw))

    def at_most(self, limit: Value | float) -> Value:
        """NaN stays NaN, here and in `at_least`."""
        return self.compare(">", limit).choose(self.like(limit), self)

    def at_least(self, limit: Value | float) -> Value:
        return self.compare("<", limit).choose(self.like(limit), self)

    def parts(self, most: Value | int) -> Value:
        """How many parts of at most this size it takes."""
        return (self + most - 1) // most

    def convert(self, instruction: str, element: ir.Type) -> Value:
        """To as many lanes of another type."""
        wide = isinstance(self.type, ir.VectorType)
        kind = vector(element, self.type.count) if wide else element
        return Value(self.emit, getattr(self.emit.builder, instruction)(self.raw, kind))

    def halved(self) -> Value:
        """The bits of the nearest bfloat16."""
        return self.convert("fptrunc", BFLOAT).convert("bitcast", SHORT)

    def reinterpret(self, kind: ir.Type) -> Value:
        return Value(self.emit, self.emit.builder.bitcast(self.raw, kind))

    def shuffle(self, other: Value, lanes: Sequence[int]) -> Value:
        picks = ir.Constant(vector(WORD, len(lanes)), list(lanes))
        return Value(self.emit, self.emit.builder.shuffle_vector(self.raw, other.raw, picks))

    def splat(self, lanes: int) -> Value:
        empty = ir.Constant(vector(self.type, 1), None)
        one = Value(self.emit, self.emit.builder.insert_element(empty, self.raw, WORD(0)))
        return one.shuffle(one, [0] * lanes)

    def folded(self, combine: Callable[[Value, Value], Value]) -> Value:
        """All lanes combined into one, halves first."""
        total = self
        while (half := total.type.count // 2) > 0:
            total = combine(*(total.shuffle(total, range(at, at + half)) for at in (0, half)))
        return total.first()

    def first(self) -> Value:
        return Value(self.emit, self.emit.builder.extract_element(self.raw, WORD(0)))

    def apply(self, intrinsic: str, *others: Value) -> Value:
        return self.emit.call(
            f"llvm.{intrinsic}.{intrinsic_suffix(self.type)}", self.type, self, *others
        )

    # An integer is also an address.

    def load(self, kind: ir.Type, mask: Value | None = None) -> Value:
        """Lanes outside the mask are zero, and their memory is not touched."""
        emit, pointer = self.emit, self.pointer()
        if mask is None:
            return Value(emit, emit.builder.load(pointer.raw, typ=kind, align=2))
        name = f"llvm.masked.load.{intrinsic_suffix(kind)}.p0"
        return emit.call(name, kind, pointer, emit.constant(WORD, 2), mask, emit.constant(kind, 0))

    def store(self, value: Value, mask: Value | None = None) -> None:
        emit, pointer = self.emit, self.pointer()
        if mask is None:
            emit.builder.store(value.raw, pointer.raw, align=2)
        else:
            name = f"llvm.masked.store.{intrinsic_suffix(value.type)}.p0"
            emit.call(name, VOID, value, pointer, emit.constant(WORD, 2), mask)

    def entry(self, index: Value) -> Value:
        """Of an array of 64-bit integers."""
        return (self + index * 8).load(INDEX)

    def record(self, layout: np.dtype) -> SimpleNamespace:
        """Loads every field. LLVM drops those that go unused."""
        fields = enumerate(layout.names or ())
        return SimpleNamespace(**{name: (self + 8 * at).load(INDEX) for at, name in fields})

    def invoke(self, *arguments: Value) -> None:
        builder, signature = self.emit.builder, signature_of(len(arguments))
        callee = builder.inttoptr(self.raw, signature.as_pointer())
        builder.call(callee, [argument.raw for argument in arguments])

    def prefetch(self, level: int, write: bool = False) -> None:
        """Into the first or second level of cache. With `write`, other cores give the line up."""
        intent, locality, data = (self.emit.constant(WORD, each) for each in (write, 4 - level, 1))
        self.emit.call("llvm.prefetch.p0", VOID, self.pointer(), intent, locality, data)

    def opaque(self) -> Value:
        """The same integer, which the optimiser can't see through."""
        signature = signature_of(1, INDEX)
        return Value(self.emit, self.emit.builder.asm(signature, "", "=r,0", [self.raw], False))

    def pointer(self) -> Value:
        return Value(self.emit, self.emit.builder.inttoptr(self.raw, POINTER))


class Variable:
    """A value that changes in a loop. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._emit = initial.emit
        with self._emit.builder.goto_entry_block():
            self._slot = self._emit.builder.alloca(initial.type)
        self.set(initial)

    def get(self) -> Value:
        return Value(self._emit, self._emit.builder.load(self._slot))

    def set(self, value: Value) -> None:
        self._emit.builder.store(value.raw, self._slot)


class Emitter:
    """One function, whose arguments are all 64-bit integers."""

    def __init__(
        self, module: ir.Module, name: str, arguments: int, result: ir.Type = VOID
    ) -> None:
        function = ir.Function(module, signature_of(arguments, result), name)
        function.attributes.add("nounwind")
        self.module, self.builder = module, ir.IRBuilder(function.append_basic_block())
        body = function.append_basic_block()
        self.builder.branch(body)
        self.builder.position_at_end(body)
        self.arguments = [Value(self, argument) for argument in function.args]

    def stack_bytes(self, size: int) -> Value:
        """The address of room that lasts until the function returns."""
        with self.builder.goto_entry_block():
            return Value(
                self, self.builder.ptrtoint(self.builder.alloca(INDEX, -(-size // 8)), INDEX)
            )

    def constant(self, kind: ir.Type, number: Any) -> Value:
        if isinstance(kind, ir.VectorType) and not isinstance(number, list):
            number = [number] * kind.count
        return Value(self, ir.Constant(kind, int(number) if isinstance(number, int) else number))

    def call(self, name: str, result: ir.Type, *arguments: Value) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return Value(self, self.builder.call(function, [argument.raw for argument in arguments]))

    def lane_numbers(self, lanes: int) -> Value:
        return self.constant(vector(WORD, lanes), list(range(lanes)))

    def first_lanes(self, count: Value, lanes: int) -> Value:
        return self.lane_numbers(lanes).compare("<", count.convert("trunc", WORD).splat(lanes))

    @contextmanager
    def repeat(self) -> Iterator[Callable[[Value], None]]:
        """Loops until the function that it gives is passed a true condition."""
        builder = self.builder
        top, after = builder.append_basic_block(), builder.append_basic_block()

        def stop_if(condition: Value) -> None:
            onward = builder.append_basic_block()
            builder.cbranch(condition.raw, after, onward)
            builder.position_at_end(onward)

        builder.branch(top)
        builder.position_at_end(top)
        yield stop_if
        builder.branch(top)
        builder.position_at_end(after)

    @contextmanager
    def loop(self, start: Value | int, stop: Value, step: Value | int = 1) -> Iterator[Value]:
        counter = Variable(stop.like(start))
        with self.repeat() as stop_if:
            index = counter.get()
            stop_if(index >= stop)
            yield index
            counter.set(index + step)

    def either(self, condition: Value) -> Any:
        """A context that gives two more: for when it holds, and for when it doesn't."""
        return self.builder.if_else(condition.raw)

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.builder.if_then(condition.raw):
            yield

    def over_vectors(
        self,
        start: Value | int,
        stop: Value,
        lanes: int,
        body: Callable[[Value, Value | None], None],
        ragged: bool = True,
    ) -> None:
        """`body(column, mask)` for each whole vector, and then masked for what is left."""
        left_over = (stop - start) & (lanes - 1)
        with self.loop(start, stop - left_over, lanes) as column:
            body(column, None)
        if ragged:
            with self.when(left_over.compare(">", 0)):
                body(stop - left_over, self.first_lanes(left_over, lanes))


@contextmanager
def function(module: ir.Module, name: str, arguments: int) -> Iterator[Emitter]:
    emit = Emitter(module, name, arguments)
    yield emit
    emit.builder.ret_void()
