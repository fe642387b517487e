"""The LLVM types that emitted code uses."""

from llvmlite import ir

SHORT, WORD, INDEX = map(ir.IntType, (16, 32, 64))
FLOAT, POINTER, VOID = ir.FloatType(), ir.PointerType(), ir.VoidType()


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


def element_of(kind: ir.Type) -> ir.Type:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def intrinsic_suffix(kind: ir.Type) -> str:
    name = {"float": "f32", "bfloat": "bf16"}.get(str(element_of(kind)), str(element_of(kind)))
    return f"v{kind.count}{name}" if isinstance(kind, ir.VectorType) else name


def signature_of(arguments: int, result: ir.Type = VOID) -> ir.FunctionType:
    return ir.FunctionType(result, [INDEX] * arguments)
