"""Compiled kernels, kept on disk from run to run."""

import os
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from netrunner.support.errors import NetrunnerError
from netrunner.support.files import replacing

CACHE_VARIABLE = "NETRUNNER_CACHE"
_DIGEST_BYTES = 32


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("netrunner"))


def cached_code(device: str, name: str, build: Callable[[], bytes]) -> bytes:
    """`name` must change whenever the code would. A damaged entry is built again."""
    folder = cache_folder() / device
    path = folder / name
    with suppress(OSError):
        stored = path.read_bytes()
        if sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    code = build()
    with suppress(OSError, NetrunnerError):  # without a cache, the next start is only slower
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(sha256(code).digest() + code)
    return code
