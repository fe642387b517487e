"""The command line. A command's module is imported only when that command is wanted."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import click

from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import note

COMMANDS = ("init", "train", "tune", "predict", "eval", "compare", "inspect", "export", "rnn")
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> None:
        with suppress(BrokenPipeError):  # the reader, such as `head`, has all that it wants
            super().invoke(ctx)
            sys.stdout.flush()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="netrunner")
def cli() -> None:
    """Train small recurrent networks from one config file, then run, inspect and export them."""


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 2 for what the user can correct, 3 if diverged, 130 if interrupted."""
    # No BLAS does our products, and its idle threads would spin on the cores that ours need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for name, mode in [("stdin", "r"), ("stdout", "w"), ("stderr", "w")]:
        if getattr(sys, name) is None:  # closed, as by some job launchers
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    # Windows gives a pipe or a file its old code page, which lacks most letters.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # On Windows click expands patterns, even quoted ones. Other commands take a pattern as it is.
    expand = sys.argv[1:2] == ["compare"]
    try:
        with _terminating_as_ctrl_c():
            status = cli.main(
                arguments, "netrunner", standalone_mode=False, windows_expand_args=expand
            )
    except click.ClickException as error:
        error.show()
        status = 2
    except (click.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except NetrunnerError as error:
        note(f"error: {error}")
        status = error.exit_status
    except OSError as error:
        note(f"error: {NetrunnerError(error.strerror or str(error), where=error.filename)}")
        status = 2
    except MemoryError:
        note("error: out of memory\n  fix: use a smaller input, batch or network")
        status = 2
    _drop_unwritable_output()
    sys.exit(status or 0)


@contextmanager
def _terminating_as_ctrl_c() -> Iterator[None]:
    """So that a file that is half written is removed. A signal that nohup ignores stays ignored."""
    numbers = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    numbers = [each for each in numbers if signal.getsignal(each) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _drop_unwritable_output() -> None:
    """Python would try it again as it exits, and then change the status to 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
