"""A validated config."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from netrunner.config.cfg_syntax import format_cfg
from netrunner.config.data_options import DataOptions
from netrunner.config.net_options import NetOptions
from netrunner.config.sections import Section
from netrunner.layers import Layer
from netrunner.layers.topology import Topology
from netrunner.options import Options
from netrunner.support.errors import Location

SectionKey = str | int  # "net", "data", "tune" or a layer's index


@dataclass(frozen=True)
class Config:
    """Change one with `dataclasses.replace` and the options' `model_copy(update=...)`."""

    net: NetOptions
    data: DataOptions | None
    layers: tuple[Layer, ...]
    source: str = field(default="config", compare=False)
    folder: Path = field(default=Path(), compare=False)  # data paths are relative to it
    sections: dict[SectionKey, Section] = field(default_factory=dict, compare=False, repr=False)
    notes: tuple[str, ...] = field(default=(), compare=False)
    # Data that a caller gave in place of the path under `train` or `valid`.
    frames: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    fold: int | None = 0  # which of `folds` is held back; with None, all rows train
    # A pickled `Dataset` of this config's data, for a caller that has read it already.
    dataset: bytes | None = field(default=None, compare=False, repr=False)

    @property
    def data_options(self) -> DataOptions:
        assert self.data is not None
        return self.data

    def has_source(self, key: str) -> bool:
        return key in self.frames or bool(self.data and getattr(self.data, key))

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.layers, self.where)

    def where(self, section: SectionKey, key: str | None = None) -> Location:
        """The line of a key, or failing that of its section."""
        written = self.sections.get(section)
        return written.locate(key) if written else Location(self.source)

    def to_dict(self) -> dict[str, Any]:
        """The keys that were set, laid out as in YAML. `config_from_dict` reads it back."""
        parts: dict[str, Any] = {"net": _given(self.net)}
        if self.data:
            parts["data"] = _given(self.data)
        return parts | {"layers": [{layer.section: _given(layer)} for layer in self.layers]}

    def to_cfg(self) -> str:
        parts = self.to_dict()
        layers = [pair for layer in parts.pop("layers") for pair in layer.items()]
        return format_cfg([*parts.items(), *layers])


def _given(options: Options) -> dict[str, Any]:
    return options.model_dump(mode="json", exclude_unset=True, exclude_none=True)
