"""Machine code, compiled once and kept on disk. Loading it runs no compiler."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import RLock

import llvmlite
import llvmlite.binding as llvm

from netrunner.backends.code_cache import cached_code
from netrunner.backends.cpu.target import Target


@cache
def _source_digest() -> bytes:
    """Any change to the code that emits kernels makes them all stale."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parents[1] / "graph" / "kernel.py"]
    return sha256(b"".join(path.read_bytes() for path in sources)).digest()


class Library:
    """The compiled modules of one target. They stay loaded for the life of the process."""

    def __init__(self, target: Target) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        self.target = target
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), self._machine())
        self._loaded: set[str] = set()
        self._lock = RLock()

    def load(self, identity: object, emit: Callable[[str], str]) -> Callable[[str], int]:
        """Find functions' addresses in the module that `emit(prefix for its names)` gives.

        The repr of `identity` must tell it from every other module.
        """
        seen = repr((identity, self.target, llvmlite.__version__, llvm.get_process_triple()))
        prefix = f"k{sha256(_source_digest() + seen.encode()).hexdigest()[:32]}_"
        with self._lock:
            if prefix not in self._loaded:
                code = cached_code("cpu", f"{prefix}code", lambda: self._compile(emit(prefix)))
                self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
                self._engine.finalize_object()
                self._loaded.add(prefix)
        return lambda name: self._engine.get_function_address(prefix + name)

    def _machine(self) -> llvm.TargetMachine:
        target = llvm.Target.from_triple(llvm.get_process_triple())
        cpu, features = self.target.cpu, self.target.features
        # The default code model lets code lie any distance from its constants. With a smaller
        # one, LLVM aborts when a large array happens to lie between them.
        return target.create_target_machine(cpu, features, opt=3, jit=True)

    def _compile(self, source: str) -> bytes:
        machine = self._machine()
        module = llvm.parse_assembly(source)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_vectorization = False  # loops arrive as they should be
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
        return machine.emit_object(module)


@cache
def library_for(target: Target) -> Library:
    return Library(target)
