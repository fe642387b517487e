"""How darknet itself reads a cfg line. It is stricter than we are, and never complains."""

import re

_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def key_and_value(line: str) -> tuple[str, str]:
    key, _, value = re.sub("[ \t]", "", line).partition("=")
    return key, value


def integer(text: str) -> int:
    found = _INTEGER.match(text)
    return int(found[0]) if found else 0


def number(text: str) -> float:
    found = _FLOAT.match(text)
    return float(found[0]) if found else 0.0
