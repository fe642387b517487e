"""A config before validation: named sections of text values, each with its place in the file."""

from dataclasses import dataclass, field

from netrunner.support.errors import ConfigError, Location
from netrunner.support.wording import shortened

_ALIASES = {"network": "net", "conn": "connected", "soft": "softmax"}


def brief(value: object) -> str:
    """For an error message, which a line of any length must not flood."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return shortened(text, 60)


@dataclass(frozen=True)
class Entry:
    value: object
    where: Location
    line: str | None = None  # as written in a cfg, which darknet might read otherwise


@dataclass
class Section:
    name: str
    where: Location
    entries: dict[str, Entry] = field(default_factory=dict)

    def __post_init__(self) -> None:
        name = self.name.strip().lower()
        self.name = _ALIASES.get(name, name)

    def add(self, key: str, value: object, where: Location, line: str | None = None) -> None:
        key = key.strip().lower()
        if key in self.entries:
            first = self.entries[key]
            cause = f"[{self.name}] sets '{brief(key)}' twice"
            if first.where.line:
                cause += (
                    f": {brief(value)} here, and {brief(first.value)} on line {first.where.line}"
                )
            fix = "remove one of them" + ("; darknet would use the first" if line else "")
            raise ConfigError(cause, fix, where)
        if isinstance(value, str) and not value:
            cause = f"'{brief(key)}' has no value"
            raise ConfigError(cause, "give it one, or remove the line", where)
        self.entries[key] = Entry(value, where, line)

    def locate(self, key: str | None) -> Location:
        return self.entries[key].where if key in self.entries else self.where
