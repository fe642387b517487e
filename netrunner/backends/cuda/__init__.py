"""NVIDIA GPUs. Only `device`, `cublas` and `compiler` touch CuPy."""
