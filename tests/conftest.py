import io
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from netrunner.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared"


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def run(capsysbinary, monkeypatch):
    """The command line, in this process. `stdin` is text or bytes."""

    def run_command(*arguments, stdin=None):
        if stdin is not None:
            raw = stdin.encode() if isinstance(stdin, str) else stdin
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(raw), "utf-8"))
        capsysbinary.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = (raw.decode(errors="surrogateescape") for raw in capsysbinary.readouterr())
        return Outcome(stopped.value.code, *printed)

    return run_command


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds data we may not pass on."""
    if not SHARED.is_dir():
        pytest.skip("there is no ../shared")
    return SHARED
