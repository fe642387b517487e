"""A config before validation: named sections of text values, each with its place in the file."""

from dataclasses import dataclass, field

from netrunner.errors import ConfigError, Location

_ALIASES = {"network": "net", "conn": "connected", "soft": "softmax"}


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
            first = self.entries[key].where.line
            raise ConfigError(
                f"[{self.name}] sets '{key}' twice; the first is on line {first}",
                "remove one of them",
                where,
            )
        if value == "":
            raise ConfigError(f"'{key}' has no value", "give it one, or remove the line", where)
        self.entries[key] = Entry(value, where, line)

    def locate(self, key: str | None) -> Location:
        return self.entries[key].where if key in self.entries else self.where
