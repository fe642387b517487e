"""The CPU back end.

A program becomes a table of calls that a team of threads walks in native code. Numba compiles the
walker and the drivers of products; vector loops are emitted through its LLVM binding, llvmlite.
"""
