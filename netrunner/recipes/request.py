"""What the user told `init`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from netrunner.config import config_from_dict
from netrunner.config.data_options import KEYS, DataOptions
from netrunner.support.errors import NetrunnerError

_TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".parquet", ".pq", ".xlsx", ".xls"}
_COLUMN_KEYS = {"target", "id", "time", "text", "features", "static", "categorical", "outliers"}


@dataclass(frozen=True)
class Request:
    path: Path
    options: DataOptions  # the keys of [data] that were given
    kind: str | None  # its type, if that was

    @classmethod
    def of(cls, path: Path, keys: dict[str, Any]) -> Self:
        if "text" in keys and "horizon" in keys:
            raise NetrunnerError("a text has no horizon", "keep one of --text and --horizon")
        # The type is not known yet, so check the keys as those of the one that takes the most.
        kind = keys.get("type") or max(KEYS, key=lambda each: len(KEYS[each] & set(keys)))
        parts = {"net": {}, "data": keys | {"type": kind}, "layers": ["softmax"]}
        options = config_from_dict(parts, "init").data
        assert options is not None
        return cls(path, options, options.type if "type" in keys else None)

    def given(self, key: str) -> bool:
        return key in self.options.model_fields_set

    def settled(self) -> dict[str, Any]:
        """The given keys that go into the config as they are."""
        return self.options.model_dump(exclude_unset=True, exclude={"type", *_COLUMN_KEYS})

    @property
    def is_a_table(self) -> bool:
        if self.kind:
            return self.kind not in ("text", "arrays")
        named_so = any(suffix.lower() in _TABLE_SUFFIXES for suffix in self.path.suffixes)
        return named_so or any(map(self.given, {"horizon", *_COLUMN_KEYS}))
