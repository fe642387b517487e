"""The C that is the same for every model, which is kept in templates/.

A template's `//if NAME`, `//else` and `//end` choose among its lines, and `$name` is filled in.
"""

import re
from collections.abc import Container
from importlib.resources import files
from string import Template

import numpy as np

from netrunner.interop.c.syntax import array

_SUPPORT = ("arithmetic", "functions", "products", "spectrum")  # each may use those before it
_NAME = r"(?:model|MODEL)_\w+"
_DEFINITION = re.compile(
    rf"^(?:#define |\}} |(?:static|typedef|MODEL_INLINE) [\w *]*?)({_NAME})", re.M
)


def template(name: str, features: Container[str], **values: object) -> str:
    lines, chosen = [], []
    for line in (files(__package__) / "templates" / f"{name}.h").read_text().splitlines():
        if line.startswith("//if "):
            chosen.append(any(each in features for each in line[5:].split(" or ")))
        elif line == "//else":
            chosen[-1] = not chosen[-1]
        elif line == "//end":
            chosen.pop()
        elif all(chosen):
            lines.append(line)
    return Template("\n".join(lines)).substitute(values)


def support_for(code: str, int8: bool) -> list[str]:
    """The paragraphs that define what this code uses, and what they use in turn."""
    table = np.rint(np.tanh(np.arange(257) / 32) * 65535).astype(np.uint16)
    values = {"tanh_table": "\n".join(array("model_tanh_table", table))}
    texts = [template(name, ["INT8"] * int8, **values) for name in _SUPPORT]
    paragraphs = "\n\n".join(texts).split("\n\n")
    used, needed = set(re.findall(_NAME, code)), []
    for paragraph in reversed(paragraphs):
        if used.intersection(_DEFINITION.findall(paragraph)):
            used.update(re.findall(_NAME, paragraph))
            needed.append(paragraph)
    return needed[::-1]
