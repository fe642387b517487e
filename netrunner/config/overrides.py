"""Changes to a config from the command line or from Python, each a `SECTION.KEY=VALUE`."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from netrunner.support.errors import ConfigError

SOURCE_KEYS = ("train", "valid")
PATH_KEYS = (*SOURCE_KEYS, "train_target", "valid_target")

Overrides = str | Iterable[Any] | Mapping[str, Any]


class Override(NamedTuple):
    section: str
    key: str
    value: Any  # text, unless it is a frame in place of a path

    @classmethod
    def parse(cls, text: str) -> "Override":
        target, _, value = text.partition("=")
        return cls.of(target, value.strip())

    @classmethod
    def of(cls, target: str, value: Any) -> "Override":
        section, _, key = target.strip().lower().rpartition(".")
        override = cls(section, key, value)
        if not (override.is_path and key in SOURCE_KEYS and is_frame(value)):
            override = cls(section, key, _as_text(value))
            if not (section and key and override.value):
                where = f"--set {target}{f'={value}' * bool(override.value)}"
                raise ConfigError("expected SECTION.KEY=VALUE", "write it like net.batch=32", where)
        return override

    @property
    def is_path(self) -> bool:
        return self.section == "data" and self.key in PATH_KEYS

    def __str__(self) -> str:
        return f"{self.section}.{self.key}={'(a frame)' if is_frame(self.value) else self.value}"


def is_frame(value: object) -> bool:
    """A DataFrame or table of any library, or a mapping of columns."""
    return isinstance(value, Mapping) or hasattr(value, "columns")


def parse_overrides(overrides: Overrides, seed: int | None = None) -> list[Override]:
    """From one, several, or a mapping like {"net.batch": 32} or {"net": {"batch": 32}}.

    A seed is one more.
    """
    if isinstance(overrides, Mapping):
        parsed = []
        for target, value in overrides.items():
            nested = isinstance(value, Mapping) and "." not in str(target)
            pairs = (
                [(f"{target}.{key}", each) for key, each in value.items()]
                if nested
                else [(str(target), value)]
            )
            parsed += [Override.of(*pair) for pair in pairs]
    else:
        listed = [overrides] if isinstance(overrides, str) else overrides
        parsed = [each if isinstance(each, Override) else Override.parse(each) for each in listed]
    return parsed if seed is None else [*parsed, Override.of("net.seed", seed)]


def _as_text(value: object) -> str:
    if isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", True):
        return ",".join(map(_as_text, value))
    return str(int(value) if isinstance(value, bool) else "none" if value is None else value)
