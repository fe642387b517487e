"""With `center=none`, a series far from all of training is forecast around its window's median.

The rule is traced, in `ForecastScalers`. Sorting can't be, so each target gives the feed `ranked`:
the window's last value, its two middle values and a flag, each for every target column in turn.
The flag is 1 once the whole window is known. All zeros leave the level alone.
"""

from dataclasses import dataclass

import numpy as np

from netrunner.data.series.centring import familiar_levels
from netrunner.data.series.codec import SeriesCodec
from netrunner.interop.columns import layouts_of, unscaled


@dataclass(frozen=True)
class NewLevels:
    steps: int  # of a window
    places: np.ndarray  # [rows of a step, target columns], among a step's inputs
    input_columns: np.ndarray  # which target column each input is, or -1
    output_columns: np.ndarray
    familiar: np.ndarray  # [scalings, lowest and highest, target columns], scaled
    familiar_values: np.ndarray  # the same, in the data's own units

    @property
    def targets(self) -> int:
        return self.places.shape[1]

    @property
    def rows(self) -> int:
        return self.steps * len(self.places)

    @property
    def middle_ranks(self) -> list[int]:
        return [(self.rows - 1) // 2, self.rows // 2]


def new_levels_of(codec: object) -> NewLevels | None:
    """None unless `predict` has this rule for the model."""
    if not (isinstance(codec, SeriesCodec) and codec.forecasts_numbers):
        return None
    window, has_range = codec.window, any(x.training_range or x.limits for x in codec.targets)
    if window.center != "none" or window.look_back <= 2 or not has_range:
        return None
    layouts, scaled = layouts_of(codec), familiar_levels(codec.targets).clip(-1e30, 1e30)
    bands, count = layouts[0].bands((), None), len(codec.targets) // len(layouts)
    values = [list(map(unscaled, codec.targets, ends)) for ends in scaled]
    familiar = np.array([scaled, np.clip(values, -3e38, 3e38)]).reshape(2, 2, len(layouts), count)
    places = np.flatnonzero(bands.input_columns >= 0).reshape(-1, count)
    columns = bands.input_columns, bands.output_columns
    return NewLevels(window.steps, places, *columns, *familiar.swapaxes(1, 2))
