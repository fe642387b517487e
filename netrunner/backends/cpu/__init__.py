"""The CPU back end.

A program becomes a table of calls that a pool of threads walks in native code. All of that code,
from the walker to the vector loops, is emitted through llvmlite and compiled once.
"""
