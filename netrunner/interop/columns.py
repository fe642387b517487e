"""What exports need to know of a codec's columns."""

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.columns.encoding import scaler_of
from netrunner.data.series.codec import SeriesCodec
from netrunner.data.series.scalings import WindowLayout


def layouts_of(codec: SeriesCodec) -> list[WindowLayout]:
    """One for each of its scalings."""
    parts = codec.window, codec.targets, codec.features, codec.statics
    return [WindowLayout(*parts, which) for which in range(len(codec.scalings()))]


def unscaled(column: Column, value: float) -> float:
    with np.errstate(over="ignore"):
        return float(scaler_of([column]).transform().undo(np.array([value]), exact=True)[0])
