"""Matrix products. CuPy refuses its own cuBLAS calls during a capture, so these go direct."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from typing import Any

from cuda.pathfinder import load_nvidia_dynamic_lib

from netrunner.support.errors import DeviceError

_FLOAT32, _BFLOAT16 = 0, 14
# The operands' type, and the arithmetic.
_TYPES = {"float32": (_FLOAT32, 68), "tf32": (_FLOAT32, 77), "bf16": (_BFLOAT16, 68)}
_DEFAULT_ALGORITHM = -1
_OUT_OF_MEMORY = 3
_ZERO, _ONE = byref(c_float(0)), byref(c_float(1))


def _check(status: int, function: Any, _: Any) -> int:
    if status == _OUT_OF_MEMORY:
        raise DeviceError("the GPU has too little free memory", "stop other programs that use it")
    if status:
        raise RuntimeError(f"{function.__name__} failed with status {status}")
    return status


class Cublas:
    def __init__(self) -> None:
        library: Any = ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)
        self._library = library
        matrix = [c_void_p, c_int, c_int]
        factors = [c_void_p, *matrix, *matrix, c_void_p, *matrix]
        for function, arguments in [
            (library.cublasCreate_v2, [c_void_p]),
            (library.cublasSetStream_v2, [c_void_p, c_void_p]),
            (library.cublasSetWorkspace_v2, [c_void_p, c_void_p, c_size_t]),
            (library.cublasSetSmCountTarget, [c_void_p, c_int]),
            (library.cublasGemmEx, [c_void_p, *[c_int] * 5, *factors, c_int, c_int]),
        ]:
            function.argtypes, function.errcheck = arguments, _check
        self._handle, self._processors = c_void_p(), 0
        library.cublasCreate_v2(byref(self._handle))

    def use(self, stream: int, workspace: int, size: int) -> None:
        self._library.cublasSetStream_v2(self._handle, stream)
        self._library.cublasSetWorkspace_v2(self._handle, workspace, size)

    def gemm(
        self,
        sizes: tuple[int, int, int],
        addresses: Sequence[int],
        strides: Sequence[int],
        transposed: tuple[bool, bool],
        accumulate: bool,
        precision: str,
        processors: int = 0,
    ) -> None:
        """out[m, n] = left[m, k] @ right[k, n], for sizes (m, k, n) and (left, right, out).

        With `processors`, aim to use only that many of the GPU's.
        """
        if processors != self._processors:
            self._library.cublasSetSmCountTarget(self._handle, processors)
            self._processors = processors
        (m, k, n), (left, right, out), (operands, arithmetic) = sizes, addresses, _TYPES[precision]
        # cuBLAS is column-major, so it computes out.T = right.T @ left.T.
        self._library.cublasGemmEx(
            *(self._handle, transposed[1], transposed[0], n, m, k, _ONE),
            *(right, operands, strides[1]),
            *(left, operands, strides[0]),
            _ONE if accumulate else _ZERO,
            *(out, _FLOAT32, strides[2]),
            *(arithmetic, _DEFAULT_ALGORITHM),
        )
