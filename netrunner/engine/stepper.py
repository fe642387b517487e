"""One step a call, with as little Python as possible."""

import numpy as np

from netrunner.engine.batch import Batch
from netrunner.engine.predictor import Predictor


class Stepper(Predictor):
    def __call__(self, batch: Batch) -> np.ndarray:
        """A batch of one step. It settles all that `again` leaves alone."""
        output = super().__call__(batch)
        feeds, self._extent = dict(self._feeds), batch.packing.extent
        if "carry" in feeds:
            self.backend.write(feeds["carry"], np.ones((self._extent.streams, 1), np.float32))
        self._inputs, self._output = self._plan.trace.feeds["inputs"], self._plan.results["output"]
        return output

    def again(self, inputs: np.ndarray) -> np.ndarray:
        """The next step of the same streams, unchecked: ids must be valid.

        `inputs` is [streams, features] or [streams, 1]. The weights and state must not have been
        set since the last full call.
        """
        backend, extent = self.backend, self._extent
        backend.write(self._inputs, inputs)
        self._executables[0].run(extent)
        return backend.read(self._output, extent.streams)
