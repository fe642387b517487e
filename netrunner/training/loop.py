"""The training loop: batch, gradient, update, and now and then validate, report and save."""

from math import inf, isfinite
from time import monotonic
from typing import NoReturn
from zlib import crc32

from netrunner.backends.base import Backend
from netrunner.engine.arena import Arena
from netrunner.engine.learner import Learner
from netrunner.support.errors import DivergedError
from netrunner.training.checkpoint import all_finite
from netrunner.training.display import open_display
from netrunner.training.interrupts import Interrupts
from netrunner.training.job import Job
from netrunner.training.saving import Saver
from netrunner.training.schedule import learning_rate
from netrunner.training.validation import Validator, default_interval
from netrunner.training.world import World

_GLANCE_SECONDS = 0.25  # between looks at the loss, each of which waits for the device
_PLOT_SECONDS = 20
_RECORDS = 100  # in a run, or more if they would be further apart than this:
_LONGEST_RECORD = 1000


class TrainingLoop:
    def __init__(self, job: Job, backend: Backend, saver: Saver, world: World) -> None:
        self.job, self.saver, self.world = job, saver, world
        self.net, self.progress = job.network.config.net, job.state.progress
        self.learner = _restored_learner(job, backend, world)
        self.validator = Validator(self.learner, job.data, world)
        self.record_every = min(max(1, job.total // _RECORDS), _LONGEST_RECORD)
        self.validate_every = 0
        if job.data.has_validation:
            self.validate_every = self.net.eval_every or max(
                self.record_every, default_interval(job.data, job.total, world)
            )
        self.interrupts = Interrupts()
        self.rows = 0  # that this rank has trained on since it started
        self.saved_at = self.progress.step

    @property
    def out_of_patience(self) -> bool:
        return 0 < self.net.patience <= self.progress.since_best

    @property
    def finished(self) -> bool:
        return self.progress.step >= self.job.total or self.out_of_patience

    def train(self) -> None:
        """On Ctrl-C or SIGTERM, saves and then raises KeyboardInterrupt."""
        progress, job, world = self.progress, self.job, self.world
        with self.interrupts, open_display(job.total, job.data.unit, world.speaks) as display:
            if not self.saver.has_checkpoint:
                self._save()  # before all else, so a folder is either free or can be resumed
            self.saver.begin()
            now = monotonic()
            origin = now - progress.seconds
            next_save, next_plot = now + self.net.checkpoint_seconds, now + _PLOT_SECONDS
            next_glance, stopping = now, False
            while not (self.finished or stopping):
                self._update_until(self._next_stop(), min(next_glance, next_save))
                now = monotonic()
                progress.seconds = now - origin
                loss = self._take_loss()
                self._keep_score()
                if now >= next_glance or self.finished:
                    next_glance = now + _GLANCE_SECONDS
                    self.saver.flush_records()
                    display.show(progress, loss, self.rows * world.share.ranks, self.finished)
                if now >= next_plot:
                    next_plot = now + _PLOT_SECONDS
                    self.saver.draw()
                wishes = world.gather((self.interrupts.caught, now >= next_save))
                stopping, saving = map(any, zip(*wishes, strict=True))
                if saving and not (stopping or self.finished):
                    self._save()
                    next_save = monotonic() + self.net.checkpoint_seconds
            self.saver.draw(last=True)
            self._save(final=self.finished)
        if not self.finished:
            raise KeyboardInterrupt

    def _update_until(self, last_step: int, deadline: float) -> None:
        """The hot loop: a step may take 0.2 ms, and nothing here waits for the device."""
        learner, net, total, progress = self.learner, self.net, self.job.total, self.progress
        batch_of, combine, interrupts = self.job.data.batch, self.world.combine, self.interrupts
        calls, ranks = net.subdivisions, self.world.share.ranks
        first_key = crc32(str(net.seed).encode()) + self.world.share.rank
        step, pause = progress.step, False
        while step < last_step and not pause:
            for call in range(step * calls, (step + 1) * calls):
                batch = batch_of(call)
                learner.accumulate(batch, key=first_key + call * ranks)
                self.rows += batch.packing.extent.rows
            step += 1
            pause = combine(learner, interrupts.caught or monotonic() >= deadline)
            learner.update(learning_rate(net, step, total))
        progress.seen += (step - progress.step) * net.rows_per_update
        progress.step = step

    def _next_stop(self) -> int:
        periods = filter(None, (self.record_every, self.validate_every))
        return min(self.job.total, *((self.progress.step // each + 1) * each for each in periods))

    def _due(self, period: int) -> bool:
        step = self.progress.step
        return period > 0 and (step % period == 0 or step == self.job.total)

    def _take_loss(self) -> float:
        """The mean since the last record."""
        progress, totals = self.progress, self.learner.take_totals()
        if totals.refused:
            self._diverge("loss or gradient", progress.step - int(totals.refused) + 1)
        progress.loss_sum += totals.loss
        progress.scored += totals.scored
        return progress.loss_sum / max(1, progress.scored)

    def _keep_score(self) -> None:
        progress, validating = self.progress, self._due(self.validate_every)
        if validating:
            self._validate()
        if validating or self._due(self.record_every):
            loss = progress.loss_sum / progress.scored if progress.scored else inf
            progress.loss = loss if isfinite(loss) else None
            progress.loss_sum = progress.scored = 0
            self.saver.record(
                {
                    "step": progress.step,
                    "seconds": round(progress.seconds, 3),
                    "rate": learning_rate(self.net, progress.step, self.job.total),
                    "loss": progress.loss,
                    "valid_loss": progress.valid_loss if validating else None,
                }
            )

    def _validate(self) -> None:
        progress, loss = self.progress, self.validator.loss()
        if not isfinite(loss):
            self._diverge("validation loss", progress.step)
        progress.valid_loss, progress.valid_step = loss, progress.step
        progress.since_best += 1
        if progress.best_loss is None or loss < progress.best_loss:
            result = self.learner.result()
            if not all_finite(result):
                self._diverge("weights", progress.step)
            self.job.state.best = result
            progress.best_loss, progress.since_best = loss, 0
            progress.best_step, progress.best_seen = progress.step, progress.seen

    def _save(self, final: bool = False) -> None:
        if not self.saver.save(self.learner, final):
            self._diverge("weights", self.progress.step)
        self.saved_at = self.progress.step

    def _diverge(self, what: str, step: int) -> NoReturn:
        self.saver.save_best()
        self.saver.draw(last=True)
        self.world.gather(None)  # the others wait while the leader writes
        folder, rate = self.saver.folder, learning_rate(self.net, step, self.job.total)
        if step <= 1 and what == "loss or gradient":
            likely = "no update has been made, so the data or the first weights hold huge values"
            fix = "look for them with netrunner inspect, and scale the data"
        else:
            likely = f"most likely the rate, {rate:.3g}, is too high"
            clip = "" if self.net.max_grad_norm else ", or add max_grad_norm=1 to [net]"
            fix = f"lower learning_rate{clip}"
        if what == "validation loss":
            likely += ", or the validation data holds huge values"
        cause = f"training diverged at step {step:,}, where the {what} stopped being finite"
        good, saved_at = folder.checkpoint, self.saved_at
        if self.job.state.best and self.progress.best_step >= saved_at:
            good, saved_at = folder.best, self.progress.best_step
        kept = f"\n  last good file: {good}, from step {saved_at:,}" if good.exists() else ""
        raise DivergedError(f"{cause}: {likely}{kept}", fix)


def _restored_learner(job: Job, backend: Backend, world: World) -> Learner:
    """Takes the job's arrays, so that no second copy stays in memory."""
    state, weights = job.state, Arena(job.network, backend)
    weights.load(job.loaded or job.network.fresh_weights())
    learner = Learner(weights)
    learner.reserve(job.data.capacity)
    if state.optimizer:
        learner.set_optimizer_state(state.optimizer, state.progress.optimizer_updates)
    if state.carried:
        own = {name: rows[world.share.of(len(rows))] for name, rows in state.carried.items()}
        learner.set_state(own)
    job.loaded, state.weights, state.optimizer, state.carried = {}, {}, {}, {}
    return learner
