"""One update, as `fit` and the Python `Trainer` both make it."""

from zlib import crc32

from netrunner.engine.batch import Batch
from netrunner.engine.learner import Learner
from netrunner.training.schedule import held_rate
from netrunner.training.world import World


class Updater:
    """Call `accumulate` for each part of a batch, then `update`. Neither waits for the device."""

    def __init__(self, learner: Learner, step: int, total: int, world: World) -> None:
        """`step` updates have been made, of the `total` that the schedule spans."""
        self.learner, self.step, self.total = learner, step, total
        self.rows = 0  # that this rank has trained on
        self._net, self._world = learner.network.config.net, world
        self.call = step * self._net.subdivisions
        self._first_key = crc32(str(self._net.seed).encode()) + world.share.rank

    def rate(self, step: int) -> float:
        return held_rate(self._net, step, self.total)

    def accumulate(self, batch: Batch) -> None:
        self.learner.accumulate(batch, key=self._first_key + self.call * self._world.share.ranks)
        self.call, self.rows = self.call + 1, self.rows + batch.packing.extent.rows

    def update(self, rate: float | None = None, flag: bool = False) -> bool:
        """Gives whether any rank raised its `flag`, which travels with the gradients."""
        self.step += 1
        flag = self._world.combine(self.learner, flag)
        self.learner.update(self.rate(self.step) if rate is None else rate)
        return flag
