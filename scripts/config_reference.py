"""Rewrites the key tables of docs/config.md from the schema: python scripts/config_reference.py"""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from netrunner.config.cfg_syntax import format_value
from netrunner.config.data_options import KEYS, DataOptions
from netrunner.config.net_options import NetOptions
from netrunner.layers import LAYERS, Layer
from netrunner.layers.parts.activations import ACTIVATIONS
from netrunner.layers.recurrent import Recurrent
from netrunner.options import Options

PAGE = Path(__file__).parents[1] / "docs" / "config.md"
MARK = "<!-- scripts/config_reference.py writes the rest of this page from the schema. -->\n"
_HUGE = 1 << 24  # a bound this large is no guide to a good value
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_TYPES = {"integer": "integer", "number": "number", "boolean": "0, 1", "string": "text"}


def current_page() -> str:
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(_reference()) + "\n"


def _reference() -> Iterator[str]:
    yield from _section("[net]", NetOptions)
    yield from _section("[data]", DataOptions)
    yield from _section("Keys of every layer", Layer, summary="Any layer takes these.")
    ours = {name: kind for name, kind in LAYERS.items() if kind.__module__.startswith("netrunner.")}
    recurrent = [f"`[{name}]`" for name in sorted(ours) if issubclass(ours[name], Recurrent)]
    summary = f"These are for {', '.join(recurrent)}."
    yield from _section("Keys of recurrent layers", Recurrent, Layer, summary)
    for name, kind in sorted(ours.items()):
        yield from _section(f"[{name}]", kind, Recurrent if issubclass(kind, Recurrent) else Layer)
    yield from ["", "## Activations", ""]
    yield ", ".join(f"`{name}`" for name in ACTIVATIONS) + ". `sigmoid` means `logistic`."


def _section(
    title: str, kind: type[Options], base: type[Options] = Options, summary: str | None = None
) -> Iterator[str]:
    yield from ["", f"## {title}", "", summary or " ".join((inspect.getdoc(kind) or "").split())]
    meanings, schema = _meanings(kind, base), kind.model_json_schema()["properties"]
    by_type = kind is DataOptions
    if meanings:
        yield from ["", "| Key | Values | Default | Meaning |" + " Types |" * by_type]
        yield "|---" * (4 + by_type) + "|"
    for key, meaning in meanings.items():
        field = kind.model_fields[key]
        default = "" if field.default in (None, ()) else f"`{format_value(field.default)}`"
        values = "an [activation](#activations)" if "activation" in key else _values(schema[key])
        cells = [f"`{key}`", values, "required" if field.is_required() else default, meaning]
        if by_type:
            types = [name for name, keys in KEYS.items() if key in keys]
            cells.append("all" if len(types) == len(KEYS) else ", ".join(types))
        yield f"| {' | '.join(cells)} |"


def _meanings(kind: type[Options], base: type[Options]) -> dict[str, str]:
    """The docstring of each field that `kind` adds to `base` or changes, `output` first."""
    meanings: dict[str, str] = {}
    for key, field in kind.model_fields.items():
        if field.description:
            meanings[key] = field.description
    for owner in kind.__mro__[: kind.__mro__.index(base)]:
        if owner.__name__.startswith("_"):  # made by pydantic, so it has no source
            continue
        (definition,) = ast.parse(inspect.getsource(owner)).body
        assert isinstance(definition, ast.ClassDef)
        for statement, following in pairwise(definition.body):
            match statement, following:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    meanings.setdefault(key, " ".join(text.split()).replace("|", "\\|"))
    if missing := kind.model_fields.keys() - base.model_fields.keys() - meanings.keys():
        raise ValueError(f"{kind.__name__} needs a docstring under {', '.join(sorted(missing))}")
    return dict(sorted(meanings.items(), key=lambda item: item[0] != "output"))


def _values(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_values(each) for each in schema["anyOf"] if each["type"] != "null")
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{each}`" for each in schema.get("enum") or [schema["const"]])
    if schema["type"] == "array":
        return f"list: {_values(schema['items'])}"
    bounds = [
        f"{sign} {schema[name]:,}".removesuffix(".0")
        for name, sign in _BOUNDS.items()
        if schema.get(name, _HUGE) < _HUGE
    ]
    return f"{_TYPES[schema['type']]} {', '.join(bounds)}".strip()


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
