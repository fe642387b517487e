"""A thin layer over llvmlite's IR builder, so that vector code reads as arithmetic and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

SHORT, WORD, INDEX = map(ir.IntType, (16, 32, 64))
FLOAT, POINTER = ir.FloatType(), ir.PointerType()


class _BFloat(ir.Type):
    """llvmlite has no bfloat type, but LLVM reads the name."""

    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BFloat)

    def __hash__(self) -> int:
        return hash(_BFloat)


BFLOAT = _BFloat()
vector = ir.VectorType


def _element(kind: ir.Type) -> ir.Type:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def _suffix(kind: ir.Type) -> str:
    name = {"float": "f32", "bfloat": "bf16"}.get(str(_element(kind)), str(_element(kind)))
    return f"v{kind.count}{name}" if isinstance(kind, ir.VectorType) else name


def _operator(on_floats: str, on_integers: str, swapped: bool = False) -> Callable[..., Value]:
    def apply(self: Value, other: Value | float) -> Value:
        operands = [self.raw, self.like(other).raw][:: -1 if swapped else 1]
        builder = self.emit.builder
        if self.floating:
            return Value(self.emit, getattr(builder, on_floats)(*operands, flags=["contract"]))
        return Value(self.emit, getattr(builder, on_integers)(*operands))

    return apply


class Value:
    """A scalar or vector. Python numbers mix in as constants of its type."""

    def __init__(self, emit: Emitter, raw: ir.Value) -> None:
        self.emit, self.raw, self.type = emit, raw, raw.type
        self.floating = _element(raw.type) == FLOAT

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", swapped=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", swapped=True)
    __and__, __or__, __xor__ = _operator("", "and_"), _operator("", "or_"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")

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

    def first(self) -> Value:
        return Value(self.emit, self.emit.builder.extract_element(self.raw, WORD(0)))

    def apply(self, intrinsic: str) -> Value:
        return self.emit.call(f"llvm.{intrinsic}.{_suffix(self.type)}", self.type, self)

    # An integer is also an address.

    def load(self, kind: ir.Type, mask: Value | None = None) -> Value:
        """Lanes outside the mask are zero, and their memory is not touched."""
        emit, pointer = self.emit, self._pointer()
        if mask is None:
            return Value(emit, emit.builder.load(pointer.raw, typ=kind, align=2))
        name = f"llvm.masked.load.{_suffix(kind)}.p0"
        return emit.call(name, kind, pointer, emit.constant(WORD, 2), mask, emit.constant(kind, 0))

    def store(self, value: Value, mask: Value | None = None) -> None:
        emit, pointer = self.emit, self._pointer()
        if mask is None:
            emit.builder.store(value.raw, pointer.raw, align=2)
        else:
            name = f"llvm.masked.store.{_suffix(value.type)}.p0"
            emit.call(name, ir.VoidType(), value, pointer, emit.constant(WORD, 2), mask)

    def prefetch(self, level: int) -> None:
        """Into the first or second level of cache."""
        read, locality, data = (self.emit.constant(WORD, each) for each in (0, 4 - level, 1))
        self.emit.call("llvm.prefetch.p0", ir.VoidType(), self._pointer(), read, locality, data)

    def _pointer(self) -> Value:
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
    """One function, whose arguments are all 64-bit integers and which returns nothing."""

    def __init__(self, module: ir.Module, name: str, arguments: int) -> None:
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [INDEX] * arguments), name)
        function.attributes.add("nounwind")
        self.module, self.builder = module, ir.IRBuilder(function.append_basic_block())
        body = function.append_basic_block()
        self.builder.branch(body)
        self.builder.position_at_end(body)
        self.arguments = [Value(self, argument) for argument in function.args]

    def finish(self) -> None:
        self.builder.ret_void()

    def constant(self, kind: ir.Type, number: Any) -> Value:
        if isinstance(kind, ir.VectorType) and not isinstance(number, list):
            number = [number] * kind.count
        return Value(self, ir.Constant(kind, number))

    def call(self, name: str, result: ir.Type, *arguments: Value) -> Value:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = self.module.globals.get(name) or ir.Function(self.module, signature, name)
        return Value(self, self.builder.call(function, [argument.raw for argument in arguments]))

    def lane_numbers(self, lanes: int) -> Value:
        return self.constant(vector(WORD, lanes), list(range(lanes)))

    def first_lanes(self, count: Value, lanes: int) -> Value:
        return self.lane_numbers(lanes).compare("<", count.convert("trunc", WORD).splat(lanes))

    @contextmanager
    def loop(self, start: Value | int, stop: Value, step: int = 1) -> Iterator[Value]:
        builder, counter = self.builder, Variable(stop.like(start))
        test, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        index = counter.get()
        builder.cbranch(index.compare("<", stop).raw, body, after)
        builder.position_at_end(body)
        yield index
        counter.set(index + step)
        builder.branch(test)
        builder.position_at_end(after)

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
