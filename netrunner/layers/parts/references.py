"""How a config points at a layer: by name, by index, or by counting back from the one at hand."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from netrunner.options import AnyCase, CommaList

# What a network is given: rows for each step, one row for each sequence, and all steps as one row.
FEEDS = ("input", "static", "window")
_RESERVED = (*FEEDS, "net", "data")


def _as_index(value: Any) -> Any:
    return int(value) if isinstance(value, str) and re.fullmatch(r"[-+]?\d{1,9}", value) else value


def _usable(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        fix = "use up to 40 letters, digits, - and _, starting with a letter"
        raise ValueError("this can't name a layer", fix)
    if name in _RESERVED:
        raise ValueError("this name already has a meaning", "choose another")
    return name


Name = Annotated[str, AnyCase, AfterValidator(_usable)]
Reference = Annotated[int | str, BeforeValidator(_as_index), AnyCase]
References = Annotated[tuple[Reference, ...], Field(min_length=1, max_length=256), CommaList]
