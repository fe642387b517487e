"""One fit into a folder, with the notes that are printed before and after it."""

from netrunner.backends.base import Backend
from netrunner.network.summary import format_layer_table
from netrunner.support.resources import binding_notes
from netrunner.support.wording import counted
from netrunner.training.checkpoint import Progress
from netrunner.training.fit import Callback, Fitting, fit
from netrunner.training.run.display import open_display
from netrunner.training.run.folder import RunFolder
from netrunner.training.run.interrupts import Interrupts
from netrunner.training.run.job import Job
from netrunner.training.run.saving import Saver
from netrunner.training.world import World

_HOW_TO_RESUME = "to continue, use train --resume; or for tune, run the same command again"
_OVERFITTING = 1.15  # times the best validation loss
_NEGLIGIBLE = 0.02  # of the first loss


class _Announcer(Callback):
    """Says what is about to be trained."""

    def __init__(self, job: Job, backend: Backend, folder: RunFolder) -> None:
        self._job, self._backend, self._folder = job, backend, folder

    def on_start(self, fitting: Fitting) -> None:
        job, backend, world = self._job, self._backend, fitting.world
        if fitting.finished:  # it is only saved: the run may have been ended by shortening it
            return world.say("{}: {}".format(*job.finished_advice()))
        ranks = f", {world.share.ranks} ranks" if world.share.ranks > 1 else ""
        every = fitting.validate_every
        checks = f", validating every {every:,}" if 0 < every < job.total else ""
        members, cores = job.network.members, fitting.members.cores
        whole = f"an ensemble of {members}{f', {cores} at a time' * bool(cores)}, " * (members > 1)
        return world.say(
            format_layer_table(job.network, job.data.codec.shape.symbols),
            *backend.notes,
            *(binding_notes() if backend.kind == "cpu" else ()),
            f"device: {backend.description}, {backend.precision}{ranks}",
            f"training {whole}for {job.total:,} updates{checks}, into {self._folder.path}",
        )


def carry_out(job: Job, backend: Backend, saver: Saver, world: World) -> None:
    """On Ctrl-C or SIGTERM, saves and then raises KeyboardInterrupt."""
    progress, folder, first_step = job.state.progress, saver.folder, job.state.progress.step
    try:
        with (
            Interrupts() as interrupts,
            open_display(job.total, job.data.unit, world.speaks) as display,
        ):
            announcers = [_Announcer(job, backend, folder)] * (job.until is None)
            callbacks = [interrupts, *announcers, saver, display]
            fitting = fit(job.network, job.data, backend, callbacks, job.state, world, job.until)
        if not fitting.finished:
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        saved = f"step {saver.saved_at:,} is saved in {folder.path}"
        world.say(f"interrupted at step {progress.step:,}; {saved}", _HOW_TO_RESUME)
        raise
    if first_step < progress.step < fitting.total:
        world.say(f"stopped early: no new best in {counted(progress.since_best, 'validation')}")
    if progress.best_loss is not None and progress.step > first_step:
        world.say(f"best validation loss {progress.best_loss:.4g}, at step {progress.best_step:,}")
        world.say(*_overfitting(progress))


def _overfitting(progress: Progress) -> list[str]:
    best, last, trained = (x or 0 for x in (progress.best_loss, progress.valid_loss, progress.loss))
    if last < _OVERFITTING * max(best, trained) + _NEGLIGIBLE * (progress.first_loss or 1):
        return []
    return [
        f"it overfitted after that: the validation loss rose to {last:.4g}, with the training loss "
        f"at {trained:.4g}; more data, dropout or a smaller network may help"
    ]
