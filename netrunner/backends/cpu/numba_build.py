"""Compiles the walker and the drivers with Numba, into LLVM IR that stands alone."""

import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba import cfunc, types

from netrunner.backends.cpu import drivers, walker
from netrunner.backends.cpu.drivers import Part
from netrunner.backends.cpu.intrinsics import job_at

_RUNTIME_CALL = re.compile(r"call .*@(numba|NRT|Py)")


def _entry(driver: Any) -> Callable[..., None]:
    def enter(job: int, a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int) -> None:
        driver(job_at(job), Part(a, b, c, d, e, f, g, h))

    return enter


def render_numba(prefix: str) -> str:
    entries: dict[str, Callable[..., None]] = {"lead": walker.lead, "serve": walker.serve}
    for name in ("product", "outer", "pack", "gather", "scatter"):
        entries[name] = _entry(getattr(drivers, name))
    whole = llvm.parse_assembly("")
    for name, function in entries.items():
        signature = types.void(*[types.int64] * function.__code__.co_argcount)
        compiled = cfunc(signature, _nrt=False, error_model="numpy")(function)
        module = llvm.parse_assembly(compiled.inspect_llvm())
        for symbol in [*module.functions, *module.global_variables]:
            if symbol.name == compiled.native_name:
                symbol.name = prefix + name
            elif not symbol.is_declaration and not symbol.name.startswith("llvm."):
                symbol.linkage = "internal"
        whole.triple, whole.data_layout = module.triple, module.data_layout
        whole.link_in(module)
    source = str(whole)
    assert not _RUNTIME_CALL.search(source), "native code must not be able to raise or allocate"
    return source
