"""Other processes: the helpers that netrunner starts, and the commands that it suggests."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable

_PLAIN_WORD = re.compile(r"[\w.:/\\=+-]+")


def start_python(*arguments: str) -> "subprocess.Popen[bytes]":
    """With pipes to it and from it. Ctrl-C doesn't reach it, since its parent answers that."""
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def command_line(words: Iterable[object]) -> str:
    """Quoted for the user's shell. Both of those on Windows take double quotes."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(
        word if _PLAIN_WORD.fullmatch(word) else f'"{word}"' for word in map(str, words)
    )
