"""One step a call, with as little Python as possible."""

from dataclasses import replace
from functools import partial

import numpy as np

from netrunner.backends.base import Repeat
from netrunner.engine.batch import Batch
from netrunner.engine.predictor import Predictor
from netrunner.graph.builder import Capacity


class Stepper(Predictor):
    again: Repeat
    """The next step of the same streams, from [streams, features] or valid ids [streams, 1].

    Nothing is checked. The weights and state must not have been set since the last call.
    """

    def __call__(self, batch: Batch) -> np.ndarray:
        """A batch of one step settles all that `again` leaves alone."""
        extent = batch.packing.extent
        if extent.rows > extent.streams:
            return super().__call__(batch)
        if self.capacity.rows > self.capacity.streams:  # a lone step is shared out differently
            self.reserve(Capacity(extent.streams, extent.streams))
        output, feeds = super().__call__(batch), dict(self._feeds)
        if self.network.period > 1 or self.network.shape.label_columns:
            # Which layers run changes from step to step, or there are ids to check.
            self.again = partial(self._step_like, replace(batch, carry=np.ones(extent.streams)))
            return output
        if "carry" in feeds:
            self.backend.write(feeds["carry"], np.ones((extent.streams, 1), np.float32))
        ends = (self._plan.trace.feeds["inputs"], self._plan.results["output"])
        self.again = self.backend.repeater(self._executables[0], extent, *ends)
        return output

    def _step_like(self, batch: Batch, inputs: np.ndarray) -> np.ndarray:
        batch.inputs = inputs.reshape(batch.inputs.shape).astype(batch.inputs.dtype)
        return super().__call__(batch)
