"""`train`: from a config to a finished run folder."""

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
from netrunner.data.sources import data_sources
from netrunner.support.errors import NetrunnerError
from netrunner.support.files import FilePath, relative_path
from netrunner.support.processes import command_line
from netrunner.support.resources import usable_cores
from netrunner.training.checkpoint import Setup
from netrunner.training.checks import check_memory
from netrunner.training.joining import join_world
from netrunner.training.run.carrying_out import carry_out
from netrunner.training.run.concluding import Conclusion, prepare_stages
from netrunner.training.run.folder import RESOLVED_CONFIG, RunFolder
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
from netrunner.training.run.summary import Summary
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
    report: dict[str, Any]  # on the held-back data, as `eval --json` would give it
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
        backend = open_backend(device, job.network.config.net.precision, threads, job.work)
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
                raise NetrunnerError(*job.finished_advice(), start)
            folder = _claim(folder, source.stem, world, held)
        if job.finished and world.gather(folder.summary.exists())[0]:
            report = Summary.read(folder.summary).report
            if not report or report.get("refitted", False) == description.net.refit:
                world.say("{}: {}".format(*job.finished_advice()))
                return _result(job, folder, world, report)
        if world.leads:
            prepare_stages(job, folder, start if resume else None)
        saver = Saver(job, folder, world, painter, source)
        held.callback(saver.finish_drawing)
        carry_out(job, backend, saver, world)
        conclusion = Conclusion(description, job, folder, backend, device, threads, world)
        return _result(job, folder, world, conclusion.run().report)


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


def _result(job: Job, folder: RunFolder, world: World, report: dict[str, Any]) -> Run:
    progress, kind = job.state.progress, job.data.codec.kind
    source = data_sources(job.data.config)[0]
    table = relative_path(source, Path()) if isinstance(source, Path) else "INPUT.csv"
    knobs = [f"--knob={x.name}={x.middle:g}" for x in getattr(job.data.codec, "knobs", ())]
    sound = ["INPUT.wav", *knobs, "-o", "OUTPUT.wav"]
    example = {"text": [], "arrays": ["INPUT.npy"], "effect": sound}.get(kind, [table])
    return Run(
        folder.path,
        folder.best,
        folder.final,
        folder.checkpoint,
        progress.step,
        progress.loss,
        progress.best_loss,
        report,
        command_line(["netrunner", "predict", folder.best, *example]),
        world.leads,
    )
