"""The networks that a run trains: one, or the members of an ensemble, which keep in step."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from multiprocessing.connection import wait
from time import monotonic
from typing import Any

from netrunner.backends import open_backend
from netrunner.backends.base import Backend
from netrunner.data.training_data import TrainingData
from netrunner.engine.arena import Arena
from netrunner.engine.learner import Learner, Totals
from netrunner.network.members import Arrays, joined, of_member
from netrunner.network.summary import operations_per_step
from netrunner.network.wiring import Network
from netrunner.support.forking import CAN_FORK, Forked
from netrunner.training.checkpoint import TrainingState
from netrunner.training.update import Updater
from netrunner.training.world import World

_WORK_FOR_A_THREAD = 5e8  # operations in a call, below which another thread is partly idle
_LEAST_SECONDS = 0.002  # of a turn, however short
_ROUND_SECONDS = 0.1  # between looks at the clock and at Ctrl-C, when members run side by side
_TURNS = 2  # in a round, so that three members share two cores evenly


class Member:
    """One network in training. Its arrays are named as if it were alone."""

    def __init__(
        self,
        network: Network,
        data: TrainingData,
        backend: Backend,
        state: TrainingState,
        world: World,
        total: int,
    ) -> None:
        weights = Arena(network, backend)
        weights.load(state.weights)
        self.learner = learner = Learner(weights)
        learner.reserve(data.capacity)
        if state.optimizer:
            learner.set_optimizer_state(state.optimizer, state.progress.optimizer_updates)
        if state.carried:
            learner.set_state({k: x[world.share.of(len(x))] for k, x in state.carried.items()})
        self._updater = Updater(learner, state.progress.step, total, world)
        self._batch_of, self._calls = data.batch, network.config.net.subdivisions

    def train(self, steps: int, flag: bool = False) -> bool:
        """The hot loop: a step may take 0.2 ms, and nothing here waits for the device."""
        updater = self._updater
        for _ in range(steps):
            for _ in range(self._calls):
                updater.accumulate(self._batch_of(updater.call))
            flag = updater.update(flag=flag)
        return flag

    def totals(self) -> tuple[Totals, int]:
        """With the rows that it has trained on."""
        return self.learner.take_totals(), self._updater.rows

    def arrays(self, part: str) -> Arrays:
        learner = self.learner
        getters = {
            "result": learner.result,
            "weights": learner.weights.fetch,
            "carried": learner.state,
        }
        return (getters | {"optimizer": learner.optimizer_state})[part]()


class Members:
    """On a core each, in processes that only `close` ends; or else in turn, on the whole device."""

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
        self.network, self.backend, self.step = network, backend, state.progress.step
        self.updates = state.progress.optimizer_updates if state.optimizer else 0
        self.rows = 0  # that this rank has trained on, up to the last totals
        self.cores, self._round = _cores_for_members(network, data, backend, world), 1
        parts = (state.weights or network.fresh_weights(), state.optimizer, state.carried)
        state.weights, state.optimizer, state.carried = {}, {}, {}

        def make(number: int) -> Member:
            member = network.member(number)
            seeded = (
                data.with_config(replace(data.config, net=member.config.net)) if number else data
            )
            device = open_backend("cpu", backend.precision, 1) if self.cores else backend
            start = TrainingState(state.progress, None, *(of_member(x, number) for x in parts))
            return Member(member, seeded, device, start, world, total)

        numbers = range(network.members)
        self.in_turn = [] if self.cores else list(map(make, numbers))
        self._forked = [Forked(partial(make, each)) for each in numbers] if self.cores else []

    def close(self) -> None:
        while self._forked:
            self._forked.pop().close()

    def train_until(self, last_step: int, should_pause: Callable[[], bool]) -> None:
        pause = False
        while self.step < last_step and not pause:
            steps = min(last_step - self.step, self._round)
            if self._forked:
                self._train_side_by_side(steps)
                pause = should_pause()
            for member in self.in_turn:
                pause |= member.train(steps, should_pause())
            self.step, self.updates = self.step + steps, self.updates + steps

    def _train_side_by_side(self, steps: int) -> None:
        start, running = monotonic(), dict[Any, tuple[Forked, int]]()
        turn = -(-steps // _TURNS) if len(self._forked) % self.cores else steps
        waiting = deque((member, steps) for member in self._forked)
        while waiting or running:
            while waiting and len(running) < self.cores:
                member, left = waiting.popleft()
                member.call("train", min(turn, left))
                running[member.pipe] = (member, left - turn)
            for member, left in map(running.pop, wait(list(running))):
                member.answer()
                waiting.extend([(member, left)] * (left > 0))
        self._round = int(steps * _ROUND_SECONDS / max(monotonic() - start, _LEAST_SECONDS)) + 1

    def take_totals(self) -> Totals:
        totals, rows = zip(*self._ask("totals"), strict=True)
        (loss, scored, norms, refused), self.rows = zip(*totals, strict=True), sum(rows)
        return Totals(sum(loss), sum(scored), max(norms), max(refused))

    def arrays(self, part: str = "result") -> Arrays:
        """The `result` to validate and save, the raw `weights`, or `optimizer` or `carried`."""
        return joined(self._ask("arrays", part))

    def _ask(self, method: str, *arguments: object) -> list[Any]:
        for member in self._forked:
            member.call(method, *arguments)
        answers = [member.answer() for member in self._forked]
        return answers or [getattr(member, method)(*arguments) for member in self.in_turn]


def _cores_for_members(network: Network, data: TrainingData, backend: Backend, world: World) -> int:
    """If a core each is faster than all the threads for each member in turn; otherwise 0."""
    threads = getattr(backend, "threads", 1)
    if min(network.members, threads) == 1 or world.share.ranks > 1 or not CAN_FORK:
        return 0
    each_row = operations_per_step(network, data.codec.shape.symbols) / network.members
    useful_threads = min(3 * each_row * data.capacity.rows / _WORK_FOR_A_THREAD, threads)
    return min(network.members, threads) if network.members >= useful_threads else 0
