"""`train`: from a config to a finished run folder."""

import os
import shlex
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from netrunner.api.loading import load
from netrunner.api.model import Model
from netrunner.backends import open_backend
from netrunner.backends.base import Backend
from netrunner.config.overrides import Overrides, parse_overrides
from netrunner.config.reading import ConfigSource, as_config
from netrunner.data.sources import data_sources, name_of
from netrunner.engine.arena import Arena
from netrunner.evaluation.scoring import score
from netrunner.network.summary import format_layer_table, operations_per_step
from netrunner.support.errors import NetrunnerError
from netrunner.support.files import FilePath
from netrunner.support.resources import usable_cores
from netrunner.support.wording import counted
from netrunner.training.checkpoint import Setup
from netrunner.training.checks import check_memory
from netrunner.training.fit import Callback, Fitting, fit
from netrunner.training.joining import join_world
from netrunner.training.run.display import open_display
from netrunner.training.run.folder import RESOLVED_CONFIG, RunFolder
from netrunner.training.run.interrupts import Interrupts
from netrunner.training.run.job import Job, Origin, prepare_job
from netrunner.training.run.locating import (
    config_path,
    folder_to_resume,
    portable_overrides,
    restored_overrides,
    same_file,
)
from netrunner.training.run.painter import shared_painter
from netrunner.training.run.saving import Saver
from netrunner.training.world import World


@dataclass(frozen=True)
class Run:
    """A finished run. Under MPI every rank gets one, and `leads` is true for the one that wrote."""

    folder: Path
    best: Path
    final: Path
    checkpoint: Path
    step: int
    loss: float | None  # in training, over the last updates
    valid_loss: float | None  # of `best`
    report: dict[str, Any]  # `best` on the validation data, as `eval --json` would give it
    predict_command: str
    leads: bool = True

    @cached_property
    def model(self) -> Model:
        """The best weights, ready to predict."""
        return load(self.best)


def train(
    config: ConfigSource,
    weights: FilePath | None = None,
    *,
    out: FilePath | None = None,
    overrides: Overrides = (),
    resume: bool = False,
    seed: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    dialect: str | None = None,
    quiet: bool = False,
    plot: bool = True,
) -> Run:
    """Train as `netrunner train` does. `config` is a path, a Config, or a dict laid out as YAML.

    `weights` are fine-tuned, or with `resume` continued. `overrides` are like
    ["net.batch=32"] or {"net.batch": 32}, where "data.train" may be a DataFrame.
    `quiet` prints nothing, and `plot=False` leaves out loss.png and the process that draws it.
    """
    world = join_world(quiet)
    with world.failing_together(), ExitStack() as held:
        changes = parse_overrides(overrides, seed)
        source, start = config_path(config), Path(weights) if weights else None
        folder = RunFolder(Path(out)) if out else None
        if resume and start is None:
            folder = world.gather(folder_to_resume(source, Path(out) if out else None))[0]
            start = folder.checkpoint
        in_place = bool(resume and folder and start and same_file(start, folder.checkpoint))
        if folder and in_place and world.leads:
            held.enter_context(folder.locked())

        origin = Origin.read(start, resume, dialect) if start else None
        earlier = origin.setup if origin else None
        stored = restored_overrides(earlier.overrides, source.parent) if earlier else []
        resolved = source.name == RESOLVED_CONFIG  # which already has the run's own overrides
        description = as_config(config, changes if resolved else stored + changes)
        painter = shared_painter() if plot and world.leads else None
        job = prepare_job(description, origin, world)
        del origin

        if earlier and earlier.ranks == world.share.ranks:
            threads = threads or earlier.threads
        threads = threads or usable_cores()
        if earlier and device == "auto" and earlier.device == "cpu":
            device = "cpu"
        backend = open_backend(device, job.network.config.net.precision, threads, _work(job))
        check_memory(job.network, job.data, backend)
        _refuse_disagreement(job, backend, world)
        job.state.setup = Setup(
            overrides=portable_overrides(stored + changes, source.parent),
            dialect=job.dialect,
            device=backend.kind,
            threads=threads,
            ranks=world.share.ranks,
            data_digests=job.digests,
        )

        if folder is None or not in_place:
            if job.state.progress.step >= job.total:
                raise NetrunnerError(*_finished_advice(job), start)
            folder = _claim(folder, source.stem, world, held)
        saver = Saver(job, folder, world, painter, source)
        held.callback(saver.finish_drawing)
        _carry_out(job, backend, saver, world)
        return _result(job, folder, world, _report(job, backend, device, threads, world))


class _Announcer(Callback):
    """Says what is about to be trained."""

    def __init__(self, job: Job, backend: Backend, folder: RunFolder) -> None:
        self._job, self._backend, self._folder = job, backend, folder

    def on_start(self, fitting: Fitting) -> None:
        job, backend, world = self._job, self._backend, fitting.world
        if fitting.finished:  # it is only saved: the run may have been ended by shortening it
            return world.say("{}: {}".format(*_finished_advice(job)))
        ranks = f", {world.share.ranks} ranks" if world.share.ranks > 1 else ""
        every = fitting.validate_every
        checks = f", validating every {every:,}" if 0 < every < job.total else ""
        return world.say(
            format_layer_table(job.network, job.data.codec.shape.symbols),
            *backend.notes,
            f"device: {backend.description}, {backend.precision}{ranks}",
            f"training for {job.total:,} updates{checks}, into {self._folder.path}",
        )


def _carry_out(job: Job, backend: Backend, saver: Saver, world: World) -> None:
    """On Ctrl-C or SIGTERM, saves and then raises KeyboardInterrupt."""
    progress, folder, first_step = job.state.progress, saver.folder, job.state.progress.step
    try:
        with (
            Interrupts() as interrupts,
            open_display(job.total, job.data.unit, world.speaks) as display,
        ):
            callbacks = [interrupts, _Announcer(job, backend, folder), saver, display]
            fitting = fit(job.network, job.data, backend, callbacks, job.state, world)
        if not fitting.finished:
            raise KeyboardInterrupt
    except KeyboardInterrupt:
        saved = f"step {saver.saved_at:,} in {folder.path}"
        world.say(f"interrupted at step {progress.step:,}; --resume goes on from {saved}")
        raise
    if fitting.out_of_patience and progress.step > first_step:
        world.say(f"stopped early: no new best in {counted(progress.since_best, 'validation')}")
    if progress.best_loss is not None and progress.step > first_step:
        world.say(f"best validation loss {progress.best_loss:.4g}, at step {progress.best_step:,}")


def _finished_advice(job: Job) -> tuple[str, str]:
    net, step = job.network.config.net, job.state.progress.step
    if step < job.total:
        return f"this run stopped early at step {step:,}", "to train on, add --set net.patience=0"
    in_epochs = net.epochs and step == job.total
    longer = f"epochs={2 * (net.epochs or 0):g}" if in_epochs else f"max_batches={2 * step}"
    return f"this run is finished, at step {step:,}", f"to train longer, add --set net.{longer}"


def _work(job: Job) -> float:
    """The whole run's, however much is left, so that a resumed run chooses the same device."""
    rows = job.total * job.network.config.net.subdivisions * job.data.capacity.rows
    return 3.0 * rows * operations_per_step(job.network, job.data.codec.shape.symbols)


def _refuse_disagreement(job: Job, backend: Backend, world: World) -> None:
    """Ranks exchange only gradients, so they must start alike and round alike."""
    config = job.network.config
    facts = {
        "configs": (config.net.model_dump(), [layer.model_dump() for layer in config.layers]),
        "data": job.digests,
        "checkpoints": job.state.progress.step,
        "devices": (backend.kind, backend.precision),
    }
    for other in world.gather(facts):
        for name in [name for name in facts if other[name] != facts[name]]:
            fix = "give them the same, or start separate runs as separate jobs"
            raise NetrunnerError(f"the ranks of this MPI job have different {name}", fix)


def _claim(folder: RunFolder | None, name: str, world: World, held: ExitStack) -> RunFolder:
    if world.leads:
        folder = folder or RunFolder.create(name)
        held.enter_context(folder.locked())
        folder.refuse_another_run()
    folder = world.gather(folder)[0]
    assert folder is not None
    return folder


def _report(job: Job, backend: Backend, device: str, threads: int, world: World) -> dict[str, Any]:
    report = {}
    if job.state.best and job.data.has_validation and world.leads:
        if backend.precision != "float32":
            backend = open_backend(device, "float32", threads, _work(job))
        best = Arena(job.network, backend)
        best.load(job.state.best)
        report = score(
            best, job.data.codec, job.data.held_back, name_of(data_sources(job.data.config)[-1])
        ).report()
    return world.gather(report)[0]


def _result(job: Job, folder: RunFolder, world: World, report: dict[str, Any]) -> Run:
    progress, kind = job.state.progress, job.data.codec.kind
    source = data_sources(job.data.config)[0]
    table = os.path.relpath(source) if isinstance(source, Path) else "INPUT.csv"
    example = {"text": [], "arrays": ["INPUT.npy"]}.get(kind, [table])
    return Run(
        folder.path,
        folder.best,
        folder.final,
        folder.checkpoint,
        progress.step,
        progress.loss,
        progress.best_loss,
        report,
        shlex.join(["netrunner", "predict", str(folder.best), *example]),
        world.leads,
    )
