"""Writes a run's folder. Every rank takes part, but only the leader touches files."""

from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np

from netrunner.support.files import replacing
from netrunner.training.checkpoint import Arrays, all_finite
from netrunner.training.fit import Callback, Fitting, Record
from netrunner.training.members import Members
from netrunner.training.run.folder import RunFolder
from netrunner.training.run.job import Job
from netrunner.training.run.locating import cfg_for_folder, provenance, same_file
from netrunner.training.run.painter import Painter
from netrunner.training.world import World
from netrunner.weights import Checkpoint, SavedModel, write_weights

_PLOT_SECONDS = 20
_FLUSH_SECONDS = 0.25


class Saver(Callback):
    def __init__(
        self, job: Job, folder: RunFolder, world: World, painter: Painter | None, source: Path
    ) -> None:
        """`source` is the config, which may be the folder's own resolved one."""
        self.folder, self._source = folder, source
        self._job, self._world, self._painter = job, world, painter
        self._progress = job.state.progress
        self.saved_at = self._progress.step
        self.pause_seconds = job.network.config.net.checkpoint_seconds
        self._best_on_disk: int | None = None  # its step
        self._records: list[Record] = []  # not yet written
        self._drawing: Future[str] | None = None
        self._drawn = True
        self._next_save = self._next_plot = self._next_flush = 0.0

    def on_start(self, fitting: Fitting) -> None:
        if not all(self._world.gather(self.folder.checkpoint.exists())):
            self._save(fitting)  # before all else, so a folder is either free or can be resumed
        self._next_save, self._next_plot = (
            monotonic() + self.pause_seconds,
            monotonic() + _PLOT_SECONDS,
        )
        if self._world.leads:
            self._drawn = False
            self.folder.forget_after(self._progress.step)
            if not same_file(self._source, self.folder.config):
                with replacing(self.folder.config) as file:
                    file.write(self._resolved_config().encode(errors="surrogateescape"))

    def on_record(self, record: Record) -> None:
        if self._world.leads:
            self._records.append(record)

    def on_pause(self, fitting: Fitting) -> None:
        now = monotonic()
        if now >= self._next_flush:
            self._next_flush = now + _FLUSH_SECONDS
            self.flush_records()
        if now >= self._next_plot:
            self._next_plot = now + _PLOT_SECONDS
            self.draw()
        if any(self._world.gather(now >= self._next_save)) and not (
            fitting.stopping or fitting.finished
        ):
            self._save(fitting)
            self._next_save = monotonic() + self.pause_seconds

    def on_end(self, fitting: Fitting) -> None:
        self.draw(last=True)
        self._save(fitting, final=fitting.finished)

    def on_divergence(self, fitting: Fitting) -> str:
        self.save_best()
        self.draw(last=True)
        self._world.gather(None)  # the others wait while the leader writes
        good, step = self.folder.checkpoint, self.saved_at
        if self._job.state.best and self._progress.best_step >= step:
            good, step = self.folder.best, self._progress.best_step
        return f"\n  last good file: {good}, from step {step:,}" if good.exists() else ""

    def flush_records(self) -> None:
        if self._records:
            self.folder.append(self._records)
            self._records, self._drawn = [], False

    def draw(self, last: bool = False) -> None:
        """Start redrawing loss.png, if there is news and the painter is free."""
        self.flush_records()
        free = last or self._drawing is None or self._drawing.done()
        if self._painter and free and not self._drawn:
            self._drawing = self._painter.draw(self.folder.metrics, self.folder.plot)
            self._drawn = True

    def finish_drawing(self) -> None:
        if self._drawing and (trouble := self._drawing.result()):
            self._world.say(f"{self.folder.plot} was not drawn: {trouble}")

    def _save(self, fitting: Fitting, final: bool = False) -> None:
        """The checkpoint goes last, so after a kill in between the rest is only written again."""
        members = fitting.members
        job, progress = self._job, self._progress
        carried = self._carried_state(members)
        result = members.arrays()
        raw = members.arrays("weights") if job.network.config.net.average else {}
        optimizer = members.arrays("optimizer") if members.updates else {}
        if not all(map(all_finite, (result, raw, optimizer))):
            fitting.diverge("weights", progress.step)
        if self._world.leads:
            progress.optimizer_updates = members.updates
            self.flush_records()
            self.save_best()
            if final:
                self._write(self.folder.final, result)
                if not job.state.best:
                    self._write(self.folder.best, result)
            state = replace(job.state, weights=raw, optimizer=optimizer, carried=carried)
            self._write(self.folder.checkpoint, result, state.to_checkpoint())
        self.saved_at = progress.step

    def save_best(self) -> None:
        job, progress = self._job, self._progress
        if self._world.leads and job.state.best and self._best_on_disk != progress.best_step:
            scores = _known(valid_loss=progress.best_loss)
            place = (progress.best_step, progress.best_seen)
            best = SavedModel(job.network, job.state.best, job.data.codec, *place, scores)
            write_weights(self.folder.best, best)
            self._best_on_disk = progress.best_step

    def _write(self, path: Path, arrays: Arrays, checkpoint: Checkpoint | None = None) -> None:
        job, progress = self._job, self._progress
        current = progress.valid_step == progress.step
        scores = _known(loss=progress.loss, valid_loss=progress.valid_loss if current else None)
        place = (progress.step, progress.seen)
        write_weights(
            path, SavedModel(job.network, arrays, job.data.codec, *place, scores, checkpoint)
        )

    def _carried_state(self, members: Members) -> Arrays:
        """Of the whole batch, so that any number of ranks can take it up."""
        next_call = self._progress.step * members.network.config.net.subdivisions
        if self._job.data.batch(next_call).carry is None:
            return {}
        shares = self._world.gather(members.arrays("carried"))
        return {name: np.concatenate([each[name] for each in shares]) for name in shares[0]}

    def _resolved_config(self) -> str:
        """With overrides and sizes filled in, and paths that work from the run's folder."""
        text = cfg_for_folder(self._job.network.config, self.folder.path)
        return provenance(self._source, self.folder) + text


def _known(**scores: float | None) -> dict[str, float]:
    return {name: value for name, value in scores.items() if value is not None}
