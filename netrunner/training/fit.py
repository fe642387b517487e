"""The training loop: batch, gradient, update, and now and then validate. It touches no file."""

from collections.abc import Sequence
from contextlib import closing
from math import ceil, inf, isfinite
from time import monotonic
from typing import NoReturn

from netrunner.backends.base import Backend
from netrunner.data.training_data import TrainingData
from netrunner.network.wiring import Network
from netrunner.support.errors import DivergedError
from netrunner.training.checkpoint import Progress, TrainingState, all_finite
from netrunner.training.members import Members
from netrunner.training.schedule import held_rate
from netrunner.training.validation import Validator, default_interval
from netrunner.training.world import World

Record = dict[str, float | None]  # a line of metrics.jsonl

_RECORDS = 100  # in a run, or more if they would be further apart than this:
_LONGEST_RECORD = 1000
_BLOW_UP = 10  # times the first loss


class Callback:
    """Watches a fit. Every rank calls its own at the same points."""

    pause_seconds = inf  # the longest that it wants to wait for `on_pause`

    def on_start(self, fitting: "Fitting") -> None:
        pass

    def on_record(self, record: Record) -> None:
        pass

    def on_pause(self, fitting: "Fitting") -> None:
        """Between updates. Setting `fitting.stop_requested` ends the fit at its next pause."""

    def on_end(self, fitting: "Fitting") -> None:
        """Whether it has finished or was stopped."""

    def on_divergence(self, fitting: "Fitting") -> str:
        """What to add to the error's message."""
        return ""


def fit(
    network: Network,
    data: TrainingData,
    backend: Backend,
    callbacks: Sequence[Callback] = (),
    state: TrainingState | None = None,
    world: World | None = None,
    until: float | None = None,
) -> "Fitting":
    """Train from `state`, or from fresh weights, until the run is finished or asked to stop.

    `until` is a share of the schedule. The fit ends there, and nothing is validated on the way.
    """
    state = state or TrainingState(Progress())
    fitting = Fitting(network, data, backend, state, world or World(), callbacks, until)
    with closing(fitting.members):
        fitting.run()
    return fitting


def total_updates(network: Network, data: TrainingData) -> int:
    net = network.config.net
    return max(
        net.max_batches or ceil((net.epochs or 0) * data.calls_per_epoch / net.subdivisions), 1
    )


class Fitting:
    """A fit under way. `members.arrays()` has the latest weights, and `state.best` the best."""

    def __init__(
        self,
        network: Network,
        data: TrainingData,
        backend: Backend,
        state: TrainingState,
        world: World,
        callbacks: Sequence[Callback],
        until: float | None,
    ) -> None:
        self.data, self.state, self.world, self._callbacks = data, state, world, callbacks
        self.net, self.progress = network.config.net, state.progress
        self._schedule = schedule = total_updates(network, data)
        self.total = max(round(schedule * (until or 1)), 1)
        self._is_fine_tuning = bool(state.weights) and not state.progress.step
        self._record_every = min(max(1, self.total // _RECORDS), _LONGEST_RECORD)
        self.validate_every = 0
        if data.has_validation and until is None:
            self.validate_every = self.net.eval_every or max(
                self._record_every, default_interval(data, self.total, world)
            )
        self.members = Members(network, data, backend, state, world, schedule)
        self._validator = Validator(self.members, data, world)
        self.recent_loss = inf  # the mean since the last record
        self.stop_requested = self.stopping = False  # by this rank, and by any

    @property
    def finished(self) -> bool:
        return self.progress.is_finished(self.total, self.net.patience)

    def run(self) -> None:
        if self._is_fine_tuning and self.validate_every and not self.state.best:
            self._validate()  # the starting weights may stay the best
        for callback in self._callbacks:
            callback.on_start(self)
        pause = min((callback.pause_seconds for callback in self._callbacks), default=inf)
        deadline = monotonic()
        origin = deadline - self.progress.seconds
        while not (self.finished or self.stopping):
            self._update_until(self._next_stop(), deadline)
            self.progress.seconds = monotonic() - origin
            self._take_loss()
            self._keep_score()
            self._refuse_blow_up()
            self.stopping = any(self.world.gather(self.stop_requested))
            for callback in self._callbacks:
                callback.on_pause(self)
            deadline = monotonic() + pause
        for callback in self._callbacks:
            callback.on_end(self)

    def _refuse_blow_up(self) -> None:
        """A run may recover from a spike, so this waits for its end."""
        first, last = self.progress.first_loss, self.progress.loss
        if self.finished and first is not None and last and last > _BLOW_UP * max(first, 1):
            self.diverge("loss", self.progress.step, f"had risen from {first:.4g} to {last:.4g}")

    def _update_until(self, last_step: int, deadline: float) -> None:
        self.members.train_until(last_step, lambda: self.stop_requested or monotonic() >= deadline)
        step = self.members.step
        self.progress.seen += (step - self.progress.step) * self.net.rows_per_update
        self.progress.step = step

    def _next_stop(self) -> int:
        periods = filter(None, (self._record_every, self.validate_every))
        return min(self.total, *((self.progress.step // each + 1) * each for each in periods))

    def _due(self, period: int) -> bool:
        step = self.progress.step
        return period > 0 and (step % period == 0 or step == self.total)

    def _take_loss(self) -> None:
        progress, totals = self.progress, self.members.take_totals()
        if totals.refused:
            self.diverge("loss or gradient", progress.step - int(totals.refused) + 1)
        progress.loss_sum += totals.loss
        progress.scored += totals.scored
        self.recent_loss = progress.loss_sum / max(1, progress.scored)
        if progress.first_loss is None and progress.scored:
            progress.first_loss = self.recent_loss

    def _keep_score(self) -> None:
        progress, validating = self.progress, self._due(self.validate_every)
        if validating:
            self._validate()
        if validating or self._due(self._record_every):
            loss = progress.loss_sum / progress.scored if progress.scored else inf
            progress.loss = loss if isfinite(loss) else None
            progress.loss_sum = progress.scored = 0
            record: Record = {
                "step": progress.step,
                "seconds": round(progress.seconds, 3),
                "rate": held_rate(self.net, progress.step, self._schedule),
                "loss": progress.loss,
                "valid_loss": progress.valid_loss if validating else None,
            }
            for callback in self._callbacks:
                callback.on_record(record)

    def _validate(self) -> None:
        progress, loss = self.progress, self._validator.loss()
        if not isfinite(loss):
            self.diverge("validation loss", progress.step)
        progress.valid_loss, progress.valid_step = loss, progress.step
        progress.since_best += 1
        if progress.best_loss is None or loss < progress.best_loss:
            result = self.members.arrays()
            if not all_finite(result):
                self.diverge("weights", progress.step)
            self.state.best = result
            progress.best_loss, progress.since_best = loss, 0
            progress.best_step, progress.best_seen = progress.step, progress.seen

    def diverge(self, what: str, step: int, how: str = "stopped being finite") -> NoReturn:
        kept = "".join(callback.on_divergence(self) for callback in self._callbacks)
        rate = held_rate(self.net, step, self._schedule)
        if step <= 1 and what == "loss or gradient":
            likely = "no update has been made, so the data or the first weights hold huge values"
            fix = "look for them with netrunner inspect, and scale the data"
        else:
            likely = f"most likely the learning rate, {rate:.3g}, is too high"
            clip = "" if self.net.max_grad_norm else ", or add max_grad_norm=1 to [net]"
            fix = f"lower learning_rate{clip}"
        if what == "validation loss":
            likely += ", or the validation data holds huge values"
        cause = f"training diverged at step {step:,}, where the {what} {how}"
        raise DivergedError(f"{cause}: {likely}{kept}", fix)
