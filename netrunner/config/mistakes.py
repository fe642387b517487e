"""The wording of errors about a section's name, its keys and their values."""

import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from netrunner.config import darknet_syntax
from netrunner.config.darknet_syntax import DARKNET_KEYS, MISSING_LAYERS
from netrunner.config.data_options import KEYS, DataOptions
from netrunner.config.net_options import NetOptions
from netrunner.config.sections import Entry, Section, brief
from netrunner.layers import LAYERS
from netrunner.options import Options
from netrunner.support.errors import ConfigError, suggest

# What other frameworks call ours, where the spelling alone would suggest something else.
_FOREIGN_NAMES = {
    "batch": "batch_size",
    "connected": "dense fc linear",
    "conv1d": "conv_1d convolution tcn",
    "decay": "weight_decay",
    "elman": "simplernn",
    "learning_rate": "lr",
    "max_batches": "iterations max_steps",
    "max_grad_norm": "clip clipnorm grad_clip",
    "output": "filters hidden hidden_size out_channels size units",
    "projection": "proj_size",
    "size": "kernel kernel_size",
    "smoothing": "label_smoothing",
    "probability": "p rate",
    "recurrent_dropout": "dropout",
    "time_steps": "lookback seq_len sequence_length",
    "burn_in": "warmup warmup_steps",
}
_OURS = {name: ours for ours, names in _FOREIGN_NAMES.items() for name in names.split()}
_WANTED = {
    "int": "a whole number",
    "float": "a number, such as 0.5 or 1e-3",
    "finite": "a finite number",
    "bool": "0 or 1",
    "string": "one piece of text",
}
_BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most", "lt": "less than"}


def unknown_section(section: Section) -> ConfigError:
    if section.name in MISSING_LAYERS:
        return ConfigError(
            f"netrunner has no [{section.name}] layer: it runs networks on sequences, not images",
            f"use these layers: {', '.join(sorted(LAYERS))}",
            section.where,
        )
    fix = _nearest(section.name, [*LAYERS, "net", "data"])
    return ConfigError(f"there is no section [{brief(section.name)}]", fix, section.where)


def unknown_key(key: str, kind: type[Options], section: Section) -> ConfigError:
    fix = _nearest(key, list(kind.model_fields))
    if _OURS.get(key) not in kind.model_fields:
        kinds: dict[str, type[Options]] = {"net": NetOptions, "data": DataOptions, **LAYERS}
        if owners := [f"[{name}]" for name, other in kinds.items() if key in other.model_fields]:
            hint = f"; or {fix}" if fix.endswith("?") else ""
            fix = f"it belongs in {' or '.join(owners)}{hint}"
    return ConfigError(f"[{section.name}] has no option '{brief(key)}'", fix, section.locate(key))


def bad_value(error: ValidationError, section: Section) -> ConfigError:
    """Our own validators raise ValueError(cause, fix[, key])."""
    problem, *others = error.errors()
    key = str(problem["loc"][0]) if problem["loc"] else None
    if problem["type"] == "missing":
        fix = (
            f"add type= with one of: {', '.join(KEYS)}"
            if key == "type"
            else f"add a line {key}=..."
        )
        return ConfigError(f"[{section.name}] needs '{key}'", fix, section.where)
    entry = section.entries.get(key or "")
    raised: tuple[str, ...] = getattr(problem.get("ctx", {}).get("error"), "args", ())
    if len(raised) >= 2:
        setting = f"{key}={brief(entry.value)}: " if entry else ""
        where = section.locate(raised[2] if len(raised) > 2 else key)
        return ConfigError(f"{setting}{raised[0]}", raised[1], where)
    alternatives = [other for other in others if _is_alternative(problem, other)]
    wanted = ", or ".join(map(_wanted, [problem, *alternatives]))
    if entry is None:
        return ConfigError(f"[{section.name}] can't take these values", wanted, section.where)
    cause = f"[{section.name}] can't take {key}={brief(entry.value)}"
    return ConfigError(cause, f"make it {wanted}{_hint(problem, section, entry)}", entry.where)


def _nearest(name: str, valid: list[str]) -> str:
    return suggest(_OURS[name] if _OURS.get(name) in valid else name, valid)


def _is_alternative(first: ErrorDetails, other: ErrorDetails) -> bool:
    """Whether both are members of one union, rather than items of one list."""
    key, *member = other["loc"]
    return key == first["loc"][0] and [type(part) for part in member] == [str]


def _wanted(problem: ErrorDetails) -> str:
    context = problem.get("ctx", {})
    for bound, words in _BOUNDS.items():
        if bound in context:
            return f"{words} {context[bound]:,}".removesuffix(".0")
    if "expected" in context:
        return context["expected"].replace("'", "")
    if problem["type"] == "string_too_long":
        return f"at most {context['max_length']:,} characters long"
    if "max_length" in context:
        return f"a list of at most {context['max_length']:,}"
    if "min_length" in context:
        return f"a list of at least {context['min_length']:,}"
    general = problem["msg"].removeprefix("Input should be ")
    return _WANTED.get(problem["type"].split("_")[0], general)


def _hint(problem: ErrorDetails, section: Section, entry: Entry) -> str:
    text, key = str(problem["input"]), str(problem["loc"][0])
    if problem["type"] == "literal_error":
        nearest = suggest(text, re.findall("'([^']*)'", problem["ctx"]["expected"]))
        return f"; {nearest}" if nearest.endswith("?") else ""
    if not problem["type"].startswith(("int_", "float_")):
        return ""
    if isinstance(problem["loc"][-1], int):
        return ", with commas between them"
    if "," in text:
        return ", with no comma in it"
    if entry.line is None or key not in DARKNET_KEYS.get(section.name, {}):
        return ""
    read = darknet_syntax.integer if problem["type"].startswith("int") else darknet_syntax.number
    theirs = read(darknet_syntax.key_and_value(entry.line)[1])
    return f"; darknet would read {key}={brief(theirs)}"
