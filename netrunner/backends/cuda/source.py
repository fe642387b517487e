"""A kernel's text, and how it must be launched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from netrunner.graph.kernel import HASH_MULTIPLIERS


@dataclass(frozen=True)
class KernelSource:
    """Every argument of the kernel is a pointer or a `Long`."""

    name: str
    text: str  # follows `prelude()`
    threads: int
    shared: int = 0  # bytes
    cluster: int = 1  # blocks


@cache
def kernel_file(name: str) -> str:
    return (files(__package__) / "kernels" / name).read_text(encoding="utf-8")


def prelude(hardware: str | None = None) -> str:
    first, second = HASH_MULTIPLIERS
    hashing = f"constexpr unsigned HASH_FIRST = {first}u, HASH_SECOND = {second}u;\n"
    return (hardware or kernel_file("hardware.cuh")) + hashing + kernel_file("common.cuh")


def declarations(constants: Mapping[str, int | str]) -> str:
    """Numbers become constants, and strings name types."""
    return "".join(
        f"typedef {value} {name};\n"
        if isinstance(value, str)
        else f"constexpr int {name} = {int(value)};\n"
        for name, value in constants.items()
    )


def element(half: bool) -> str:
    return "Half" if half else "float"


def block(head: str, body: Sequence[str], end: str = "") -> list[str]:
    return [f"{head} {{", *(f"  {line}" for line in body), f"}}{end}"]
