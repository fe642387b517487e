"""Brings the description in an older weight file up to the current format version."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

_DAY = 86_400


def migrated(description: Any, version: int) -> Any:
    """Raises ValueError if it is not laid out as that version's are."""
    try:
        for step in _STEPS[version - 1 :]:
            step(description)
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"it is not of format version {version}: {error!r}") from None
    return description


def _from_version_1(description: Json) -> None:
    codec = description["codec"]
    if codec is None or codec["type"] == "text":
        return
    for column in (
        each for key in ("targets", "features", "statics") for each in codec.get(key, ())
    ):
        column["kind"] = "label" if column["labels"] else "number"
    if codec["type"] != "arrays":
        codec["sorts_ids"] = False  # so that a run resumes with its examples in the same order
    if codec["type"] == "series" and (cadence := codec.pop("cadence")):
        codec["dated"] = cadence["unit"] != "number"
        codec["frequencies"] = [_frequency(**cadence)] if cadence.pop("regular") else []
        if not codec["dated"]:
            codec["reading"]["time_format"] = "number"


def _frequency(unit: str, size: float, open_days: str) -> Json:
    if unit == "weekday":
        slots = [day * _DAY for day, mark in enumerate(open_days) if mark == "1"]
        return {"rule": "timetable", "slots": slots, "whole_days": True}
    if unit.startswith("month"):
        return {
            "rule": "monthly",
            "months": int(size),
            "days": [{"day": 31}] * (unit == "month end"),
        }
    return {"rule": "fixed", "step": size, "dated": unit == "second"}


# Versions 3 and 4 only added fields, whose defaults mean what the earlier versions did.
_STEPS: list[Callable[[Json], None]] = [_from_version_1]
