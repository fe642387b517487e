"""CUDA source to machine code, with NVRTC. This needs no GPU."""

from contextlib import suppress
from hashlib import sha256

from cupy_backends.cuda.libs import nvrtc
from platformdirs import user_cache_path

from netrunner.backends.cuda.source import Source, prelude
from netrunner.errors import NetrunnerError
from netrunner.files import replacing

# Division and square roots stay within two units in the last place, and lose their branches.
_OPTIONS = ["--std=c++17", "--prec-div=false", "--prec-sqrt=false", "--ptxas-options=-v"]


def compile_source(source: Source, capability: int) -> tuple[bytes, str]:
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


def machine_code(source: Source, capability: int) -> bytes:
    """From the cache, if it has been compiled before."""
    recipe = repr((prelude(), source.text, capability, _OPTIONS, nvrtc.getVersion()))
    path = user_cache_path("netrunner") / "cuda" / sha256(recipe.encode()).hexdigest()
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == sha256(stored[32:]).digest():
            return stored[32:]
    code, _ = compile_source(source, capability)
    with suppress(OSError, NetrunnerError):  # without a cache it is only slower
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(sha256(code).digest() + code)
    return code
