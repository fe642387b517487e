"""What follows a run's first fit: calibration, the other folds, the refit and the summary."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any

from netrunner.backends import open_backend
from netrunner.backends.base import Backend
from netrunner.config import Config
from netrunner.data.codec import Codec
from netrunner.data.sources import data_sources, name_of
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.scorecard import Scorecard
from netrunner.evaluation.scoring import calibrated, score
from netrunner.network.members import Arrays
from netrunner.training.run.carrying_out import carry_out
from netrunner.training.run.folder import RunFolder
from netrunner.training.run.inheriting import resumed_state
from netrunner.training.run.job import Job, Origin, prepare_job
from netrunner.training.run.saving import Saver
from netrunner.training.run.summary import Summary
from netrunner.training.world import World
from netrunner.weights import SavedModel, read_weights, write_weights


def prepare_stages(job: Job, folder: RunFolder, resumed: Path | None) -> None:
    """Before the first fit. Stages that followed a shorter one are out of date."""
    if not job.finished:
        folder.summary.unlink(missing_ok=True)
        shutil.rmtree(folder.stages, ignore_errors=True)
    if resumed:
        start = RunFolder(resumed.parent).start
        if start.exists() and not folder.start.exists():
            shutil.copyfile(start, folder.start)
    elif job.state.weights:
        write_weights(folder.start, SavedModel(job.network, job.state.weights, job.data.codec))


@dataclass
class Conclusion:
    """Every rank takes part, and only the leader scores and writes."""

    config: Config
    job: Job
    folder: RunFolder
    backend: Backend
    device: str
    threads: int
    world: World

    def run(self) -> Summary:
        job, folder, world, start = self.job, self.folder, self.world, monotonic()
        report: dict[str, Any] = {}
        if job.state.best and job.data.has_validation:
            codec, card = job.data.codec, None
            if world.leads:
                best = self._predictor(job, job.state.best)
                codec = calibrated(best, codec, job.data.held_back)
                card = self._score(job, best, codec)
                for path in (folder.best, folder.final) if codec is not job.data.codec else ():
                    write_weights(path, replace(read_weights(path), codec=codec))
            folds = self._cross_validate(codec, card)
            report = card.report() if card else {}
            report |= {"folds": folds} if folds > 1 else {}
            report |= {"calibrated": True} if folds == 1 and codec.is_calibrated else {}
            if self.config.net.refit:
                self._refit(codec)
                report["refitted"] = True
        summary = Summary.of(job, report, job.state.progress.seconds + monotonic() - start)
        if world.leads:
            summary.write(folder.summary)
            shutil.rmtree(folder.stages, ignore_errors=True)
        return world.gather(summary)[0]

    def _cross_validate(self, codec: Codec, card: Scorecard | None) -> int:
        """Adds the other folds to the card, and gives how many it then has."""
        folds, scored = self.config.data_options.folds or 1, 1
        if folds > 1 and self.world.gather(self.folder.start.exists())[0]:
            self.world.say(
                "cross-validation is skipped: the starting weights may have seen its rows"
            )
            return scored
        for fold in range(1, folds):
            job = self._job_for(fold)
            if job.data.has_validation:
                saved = self._fit(job, f"fold-{fold + 1}", f"fold {fold + 1} of {folds}")
                scored += 1
                if card and saved:
                    fold_codec = job.data.codec.with_calibration_of(codec)
                    card.add_fold(self._score(job, self._predictor(job, saved.arrays), fold_codec))
        return scored

    def _refit(self, codec: Codec) -> None:
        folder, job = self.folder, self._job_for(None)
        if not self.job.state.progress.best_step:  # the starting weights stayed the best
            job.until = 1 / job.total
        if saved := self._fit(job, "refit", "refitting on all rows"):
            saved.codec = job.data.codec.with_calibration_of(codec)
            write_weights(folder.validated, read_weights(folder.best))
            for path in (folder.best, folder.final):
                write_weights(path, saved)

    def _job_for(self, fold: int | None) -> Job:
        """It stops where the first fit was best, so its own validation rows choose nothing."""
        first, start = self.job, self.folder.start
        origin = Origin.read(start, False, None) if start.exists() else None
        config, first_fold = replace(self.config, fold=fold), first.data.codec if fold else None
        job = prepare_job(config, origin, self.world.silent(), first_fold)
        job.state.setup, job.until = first.state.setup, first.state.progress.best_step / first.total
        return job

    def _fit(self, job: Job, name: str, title: str) -> SavedModel | None:
        """The leader gets the result."""
        world, folder = self.world, RunFolder(self.folder.stages / name)
        if world.leads:
            folder.path.mkdir(parents=True, exist_ok=True)
        if world.gather(folder.checkpoint.exists())[0]:
            saved = read_weights(folder.checkpoint)
            job.state = resumed_state(job.network, saved, folder.checkpoint, lambda _: None)
            job.state.weights = job.state.weights or saved.arrays
        job.total = max(round(job.total * (job.until or 1)), 1)
        world.say(f"{title}, for {job.total:,} updates")
        carry_out(job, self.backend, Saver(job, folder, world, None, self.folder.config), world)
        return read_weights(folder.final) if world.leads else None

    def _predictor(self, job: Job, arrays: Arrays) -> Predictor:
        backend = self.backend
        if backend.precision != "float32":
            backend = open_backend(self.device, "float32", self.threads, job.work)
        arena = Arena(job.network, backend)
        arena.load(arrays)
        return Predictor(arena)

    def _score(self, job: Job, predictor: Predictor, codec: Codec) -> Scorecard:
        return score(predictor, codec, job.data.held_back, name_of(data_sources(self.config)[-1]))
