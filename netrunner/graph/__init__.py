"""A device-independent description of a computation, and its derivative."""
