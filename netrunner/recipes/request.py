"""What the user told `init`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from netrunner.config import config_from_dict
from netrunner.config.data_options import KEYS, DataOptions
from netrunner.config.overrides import PATH_KEYS, Override
from netrunner.data.sources import DataSource, name_of
from netrunner.data.tags.recognition import is_conll
from netrunner.support.errors import NetrunnerError
from netrunner.tables.sources.opening import files_of, is_named_like_a_table, is_pattern
from netrunner.tables.sources.sound_folder import holds_sound

# The draft writes these itself, with the table's own spellings.
_COLUMN_KEYS = {"target", "id", "time", "text", "audio", "features", "static", "categorical"}
_COLUMN_KEYS |= {"group", "known", "target_audio"}
_TARGET_KEYS = ("train_target", "valid_target")


@dataclass(frozen=True)
class InitRequest:
    sources: dict[str, DataSource]  # under the keys of [data] that name them
    options: DataOptions  # the keys of [data] that were given
    kind: str | None  # its type, if that was

    @classmethod
    def of(cls, source: DataSource, changes: list[Override]) -> Self:
        keys = {change.key: change.value for change in changes}
        if "text" in keys and "horizon" in keys:
            raise NetrunnerError("a text has no horizon", "keep one of --text and --horizon")
        # The type is not known yet, so check the keys as those of the one that takes the most.
        kind = keys.get("type") or max(KEYS, key=lambda each: len(KEYS[each] & set(keys)))
        parts = {"net": {}, "data": {"type": kind}, "layers": ["softmax"]}
        config = config_from_dict(parts, "init", changes)
        options, sources = config.data_options, {"train": source}
        if config.has_source("valid"):
            sources["valid"] = (
                config.frames["valid"] if "valid" in config.frames else Path(str(options.valid))
            )
        sources |= {key: Path(path) for key in _TARGET_KEYS if (path := getattr(options, key))}
        return cls(sources, options, options.type if "type" in keys else None)

    @property
    def source(self) -> DataSource:
        return self.sources["train"]

    @property
    def name(self) -> str:
        return name_of(self.source)

    def given(self, key: str) -> bool:
        return key in self.options.model_fields_set

    def settled(self) -> dict[str, Any]:
        """The given keys that go into the config as they are."""
        return self.options.model_dump(
            exclude_unset=True, exclude={"type", *PATH_KEYS, *_COLUMN_KEYS}
        )

    def column_keys(self) -> dict[str, Any]:
        """The given keys that name columns."""
        return self.options.model_dump(exclude_unset=True, include=_COLUMN_KEYS)

    @property
    def has_arrays(self) -> bool:
        if not isinstance(self.source, Path):
            return False
        return self.kind == "arrays" or self.source.suffix.lower() in (".npz", ".npy")

    @cached_property
    def evident_kind(self) -> str | None:
        """The type, if it was given or shows before any table is read."""
        path = self.source if isinstance(self.source, Path) else None
        if self.kind or self.given("horizon"):
            return self.kind
        if self.given("audio") or self.given("target_audio") or (path and holds_sound(path)):
            return "audio"
        return "tags" if path and not self.given("symbols") and is_conll(path) else None

    @property
    def has_columns(self) -> bool:
        if not isinstance(self.source, Path):
            return True
        if self.evident_kind:
            return self.evident_kind != "text"
        if not (self.source.is_file() or is_pattern(self.source)):
            return True
        first, table_keys = files_of(self.source)[0], KEYS["series"] | KEYS["sequences"]
        return is_named_like_a_table(first) or any(map(self.given, table_keys - KEYS["text"]))
