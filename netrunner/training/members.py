"""The networks that a run trains: one, or the members of an ensemble, which keep in step."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

import numpy as np

from netrunner.backends import open_backend
from netrunner.backends.base import Backend
from netrunner.data.training_data import TrainingData
from netrunner.engine.arena import Arena
from netrunner.engine.learner import Learner, Totals
from netrunner.network.members import Arrays, joined, of_member
from netrunner.network.summary import operations_per_step
from netrunner.network.wiring import Network
from netrunner.training.checkpoint import TrainingState
from netrunner.training.update import Updater
from netrunner.training.world import World

_WORK_FOR_A_THREAD = 1e8  # operations in a call, below which another thread gains little
_ROUND_SECONDS = 0.1  # between looks at the clock and at Ctrl-C, when members run side by side
_TURNS = 4  # in a round, so that three members share two cores evenly


class _Member(NamedTuple):
    updater: Updater
    data: TrainingData

    def accumulate(self, calls: int) -> None:
        for _ in range(calls):
            self.updater.accumulate(self.data.batch(self.updater.call))


class Members:
    """Arrays are named as in the whole network."""

    def __init__(
        self,
        network: Network,
        data: TrainingData,
        backend: Backend,
        state: TrainingState,
        world: World,
        total: int,
    ) -> None:
        """Takes the state's arrays, so that no second copy stays in memory."""
        self.network, self.backend, self._calls = network, backend, network.config.net.subdivisions
        self.side_by_side = _cores_for_members(network, data, backend, world)
        self._members, self._round = list[_Member](), 0
        weights = state.weights or network.fresh_weights()
        for number in range(network.members):
            member = network.member(number)
            device = open_backend("cpu", backend.precision, 1) if self.side_by_side else backend
            arena = Arena(member, device)
            arena.load(of_member(weights, number))
            learner = Learner(arena)
            learner.reserve(data.capacity)
            if state.optimizer:
                updates = state.progress.optimizer_updates
                learner.set_optimizer_state(of_member(state.optimizer, number), updates)
            if carried := of_member(state.carried, number):
                learner.set_state({k: x[world.share.of(len(x))] for k, x in carried.items()})
            seeded = replace(data.config, net=member.config.net)
            updater = Updater(learner, state.progress.step, total, world)
            self._members.append(_Member(updater, data.with_config(seeded) if number else data))
        state.weights, state.optimizer, state.carried = {}, {}, {}
        self.first = self._members[0].updater
        self.learners = [member.updater.learner for member in self._members]

    @property
    def rows(self) -> int:
        """That this rank has trained on."""
        return sum(member.updater.rows for member in self._members)

    def train_until(self, last_step: int, should_pause: Callable[[], bool]) -> None:
        """The hot loop: a step may take 0.2 ms, and nothing here waits for the device."""
        pause = False
        while self.first.step < last_step and not pause:
            if self._round:
                self._train_side_by_side(min(last_step - self.first.step, self._round))
                pause = should_pause()
                continue
            for member in self._members:
                member.accumulate(self._calls)
                pause |= member.updater.update(flag=should_pause())
            self._round = int(self.side_by_side > 0)  # only now that all is compiled

    def _train_side_by_side(self, steps: int) -> None:
        """Native calls release the interpreter's lock, so threads are enough."""
        start, last_step, waiting = monotonic(), self.first.step + steps, deque(self._members)
        turn = -(-steps // _TURNS) if len(waiting) % self.side_by_side else steps

        def take_turns(_: int) -> None:
            while True:
                try:
                    member = waiting.popleft()
                except IndexError:
                    return
                for _ in range(min(turn, last_step - member.updater.step)):
                    member.accumulate(self._calls)
                    member.updater.update()
                if member.updater.step < last_step:
                    waiting.append(member)

        with ThreadPoolExecutor(self.side_by_side) as pool:
            list(pool.map(take_turns, range(self.side_by_side)))
        self._round = int(steps * _ROUND_SECONDS / max(monotonic() - start, 1e-3)) + 1

    def take_totals(self) -> Totals:
        loss, scored, norms, refused = np.array([each.take_totals() for each in self.learners]).T
        return Totals(*map(float, (loss.sum(), scored.sum(), norms.max(), refused.max())))

    def result(self) -> Arrays:
        return joined(each.result() for each in self.learners)

    def raw_weights(self) -> Arrays:
        return joined(each.weights.fetch() for each in self.learners)

    def optimizer_state(self) -> Arrays:
        return joined(each.optimizer_state() for each in self.learners if each.updates)

    def carried_state(self) -> Arrays:
        return joined(each.state() for each in self.learners)


def _cores_for_members(network: Network, data: TrainingData, backend: Backend, world: World) -> int:
    """If a core each is faster than all the threads for each member in turn; otherwise 0."""
    threads = getattr(backend, "threads", 1)
    if min(network.members, threads) == 1 or world.share.ranks > 1:
        return 0
    each_row = operations_per_step(network, data.codec.shape.symbols) / network.members
    useful_threads = min(3 * each_row * data.capacity.rows / _WORK_FOR_A_THREAD, threads)
    return min(network.members, threads) if network.members >= useful_threads else 0
