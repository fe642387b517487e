"""Errors, files, the terminal and other plumbing that knows nothing of networks or data."""
