"""Errors that a user can correct. The command line prints them without a traceback."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True)
class Location:
    """A file, or a command-line option, and a line in it."""

    source: str
    line: int | None = None

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


class NetrunnerError(Exception):
    """Says where the trouble is, what it is and how to fix it."""

    exit_status = 2

    def __init__(self, cause: str, fix: str | None = None, where: object = None) -> None:
        super().__init__(cause, fix, where)
        self.cause, self.fix, self.where = cause, fix, where

    def __str__(self) -> str:
        place = f"{self.where}: " if self.where else ""
        advice = f"\n  fix: {self.fix}" if self.fix else ""
        return f"{place}{self.cause}{advice}"


class ConfigError(NetrunnerError):
    """The config, or an override of it, is wrong."""


class DataError(NetrunnerError):
    """A data file or prompt can't be used."""


class WeightsError(NetrunnerError):
    """A weight file is damaged or doesn't fit its network."""


class DeviceError(NetrunnerError):
    """The chosen device is missing or too small."""


class ShapeError(NetrunnerError, ValueError):
    """An array passed from Python has the wrong shape or contents."""


class DivergedError(NetrunnerError):
    """Training met a loss or gradient that is not finite."""

    exit_status = 3


def suggest(name: str, valid: Iterable[str]) -> str:
    """The fix for a misspelt name: its nearest neighbour, or else all the choices."""
    choices = sorted(valid)
    nearest = get_close_matches(name[:100], choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"use one of: {', '.join(choices)}"
