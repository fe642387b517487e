"""Blocks, numbers and text, spelt in C99."""

import re
from collections.abc import Iterable, Iterator
from textwrap import indent

import numpy as np

# Nine digits give back any float32, and seventeen any float64.
_FORMATS = {
    "float32": ("float", " % .8ef,", 5),
    "float64": ("double", " % .16e,", 3),
    "uint32": ("uint32_t", " 0x%08X,", 8),
    "int32": ("int", " %d,", 8),
    "uint16": ("uint16_t", " %5d,", 12),
    "int8": ("int8_t", " %4d,", 16),
}
_LONGEST_LITERAL = 4095  # that C99 promises
_STRING_OR_PREFIX = re.compile(r'"[^"\n]*"|\b(model|MODEL)_')


def block(opening: str, body: Iterable[str]) -> str:
    return "\n".join([f"{opening} {{".lstrip(), *(indent(each, "    ") for each in body), "}"])


def for_each(index: str, count: object, body: list[str]) -> str:
    return block(f"for (size_t {index} = 0; {index} < {count}; {index}++)", body)


def on_every(steps: int, body: list[str]) -> str:
    """Needs `t`, the step's number or its place in the cycle of strides."""
    return block(f"if (t % {steps} == 0)", body) if steps > 1 else "\n".join(body)


def define(name: str, value: object, meaning: str) -> str:
    return f"#define MODEL_{name} {value} /* {meaning} */"


def identifier(name: str) -> str:
    """0.input.weights becomes layer0_input_weights."""
    return re.sub(r"^(?=\d)", "layer", name).replace(".", "_")


def literal(value: float, kind: str) -> str:
    """Of the kind float or double, and finite."""
    value = float(np.clip(value, -3e38, 3e38))
    return repr(value) if kind == "double" else f"{np.float32(value)!s}f"


def array(name: str, values: np.ndarray) -> Iterator[str]:
    """Line by line, since it may be large."""
    (kind, spelling, count), flat = _FORMATS[values.dtype.name], values.ravel()
    yield f"static const {kind} {name}[{flat.size}] = {{"
    for start in range(0, flat.size, count):
        numbers = tuple(flat[start : start + count].tolist())
        yield "   " + spelling * len(numbers) % numbers
    yield "};"


def string_literal(text: str) -> str:
    """Octal escapes stand for all that could end the string, a comment or a trigraph."""
    raw = text.encode(errors="surrogatepass")
    if len(raw) > _LONGEST_LITERAL:
        return "(const char[]){" + "".join(f"'\\{byte:o}'," for byte in raw) + "0}"
    escaped = re.sub(rb'[^ -~]|["\\?*]', lambda match: b"\\%03o" % match[0][0], raw)
    return f'"{escaped.decode()}"'


def strings(name: str, texts: Iterable[str]) -> str:
    literals = [f"{string_literal(text)}," for text in texts]
    return block(f"static const char *const {name}[] =", literals) + ";"


def with_prefix(code: str, prefix: str) -> str:
    """All code is written for a model named `model`. This renames it, but not within strings."""
    names = {"model": f"{prefix}_", "MODEL": f"{prefix.upper()}_"}
    return _STRING_OR_PREFIX.sub(lambda match: names.get(match[1], match[0]), code)
