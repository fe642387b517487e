"""A model as every target sees it: a network, and how its numbers are scaled."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np

from netrunner.data.codec import takes_symbols
from netrunner.data.scaling import Scaling
from netrunner.interop.folding import fold_batch_norm
from netrunner.interop.metadata import scalings_of
from netrunner.interop.new_levels import NewLevels, new_levels_of
from netrunner.model.saved import SavedModel
from netrunner.support.errors import WeightsError
from netrunner.support.wording import shortened

_ROUNDING = 100 * 2.0**-24  # float32's may be a hundredth of how a column varies
_TO_C = "export to C, or add --raw to export the network alone"


@dataclass(frozen=True)
class Exportable:
    saved: SavedModel
    symbols: bool  # the export takes ids
    scalings: list[Scaling]  # to build in: several if one network serves several target columns
    needs_doubles: bool  # for the inputs, the outputs and the scalers
    new_levels: NewLevels | None

    @classmethod
    def of(cls, saved: SavedModel, raw: bool = False, on_device: bool = False) -> Self:
        """With `raw`, the network alone: rows of numbers in and out, with no scalers.

        `on_device` is for a target that has doubles, and sees to glitches.
        """
        for name, values in saved.arrays.items():
            if not np.isfinite(values).all():
                fix = "export an earlier file from the run; inspect shows the damage"
                raise WeightsError(f"'{name}' holds NaN or infinite values", fix)
        if not (raw or on_device):
            refuse_outliers(saved, f"train without it, or {_TO_C}")
        doubles = not raw and _needs_doubles(saved, on_device)
        symbols = takes_symbols(saved.network, saved.codec)
        scalings = [] if raw else scalings_of(saved)
        levels = None if raw else new_levels_of(saved.codec)
        return cls(fold_batch_norm(saved), symbols and not raw, scalings, doubles, levels)

    @property
    def static_inputs(self) -> int:
        """That the caller gives. The export works out any others that the network reads."""
        if not (self.scalings and self.scalings[0].inputs):
            return self.saved.network.static_inputs
        return len(self.scalings[0].static.names) if self.scalings[0].static else 0


def refuse_outliers(saved: SavedModel, fix: str) -> None:
    """For an export that is given no earlier rows to judge a glitch by."""
    codec = saved.codec
    forecast = getattr(getattr(codec, "window", None), "horizon", 0)
    inputs = [*getattr(codec, "features", ()), *getattr(codec, "statics", ())]
    for column in [*(getattr(codec, "targets", ()) if forecast else ()), *inputs]:
        if column.limits:
            name = shortened(column.name)
            cause = f"outliers= reads far values of '{name}' as missing, which this export can't"
            raise WeightsError(cause, fix)


def _needs_doubles(saved: SavedModel, has_doubles: bool) -> bool:
    """Whether `predict`, which reads more digits than float32 has, would otherwise differ."""
    codec, needed = saved.codec, False
    columns = [*getattr(codec, "targets", ()), *getattr(codec, "features", ())]
    floors = getattr(getattr(codec, "window", None), "floors", None) or ()
    for column, floor in zip_longest([*columns, *getattr(codec, "statics", ())], floors):
        swing = floor * column.scale if floor and not column.log else column.deviation
        if _ROUNDING * max(abs(column.mean) / column.deviation, abs(column.offset) / swing) <= 1:
            continue
        if column.log or not has_doubles:
            name, other = shortened(column.name), "without log=" if column.log else _TO_C
            cause = f"'{name}' varies too little beside its level of {column.mean:g} for float32"
            raise WeightsError(cause, f"train on the values less a round level, or {other}")
        needed = True
    return needed
