"""CUDA source to machine code, with NVRTC. This needs no GPU."""

from hashlib import sha256

from cupy_backends.cuda.libs import nvrtc

from netrunner.backends.code_cache import cached_code
from netrunner.backends.cuda.source import KernelSource, prelude

# Division and square roots stay within two units in the last place, and lose their branches.
_OPTIONS = ["--std=c++17", "--prec-div=false", "--prec-sqrt=false", "--ptxas-options=-v"]


def compile_source(source: KernelSource, capability: int) -> tuple[bytes, str]:
    """The machine code, and the compiler's report."""
    program = nvrtc.createProgram(prelude() + source.text, f"{source.name}.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"-arch=sm_{capability}", *_OPTIONS])
        return nvrtc.getCUBIN(program), nvrtc.getProgramLog(program)
    except nvrtc.NVRTCError as error:
        error.add_note(nvrtc.getProgramLog(program))
        raise
    finally:
        nvrtc.destroyProgram(program)


def machine_code(source: KernelSource, capability: int) -> bytes:
    """From the cache, if it has been compiled before."""
    recipe = repr((prelude(), source.text, capability, _OPTIONS, nvrtc.getVersion()))
    name = sha256(recipe.encode()).hexdigest()
    return cached_code("cuda", name, lambda: compile_source(source, capability)[0])
