"""What a run will train: its data, its network and where it starts from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import file_digest
from math import ceil
from pathlib import Path
from typing import Self

from netrunner.config import Config
from netrunner.data import open_data
from netrunner.data.base import TrainingData
from netrunner.interop.darknet.forks import config_for
from netrunner.model.fine_tuning import starting_weights
from netrunner.network.wiring import Network
from netrunner.training.checkpoint import Arrays, Progress, Setup, TrainingState
from netrunner.training.checks import check_config, check_network
from netrunner.training.inheriting import (
    describe_fine_tuning,
    refuse_changed_data,
    refuse_changed_network,
    resumed_state,
)
from netrunner.training.world import World
from netrunner.weights import SavedModel, examine_weights, read_weights


@dataclass(frozen=True)
class Origin:
    """The weights that a run starts from."""

    path: Path
    stored: SavedModel | None  # None if the file doesn't describe itself, and needs the config
    resume: bool
    dialect: str | None
    setup: Setup | None = None  # of the run that is resumed

    @classmethod
    def read(cls, path: Path, resume: bool, dialect: str | None) -> Self:
        found = examine_weights(path)
        if found.problem:
            raise found.problem
        checkpoint = found.saved.checkpoint if found.saved and resume else None
        setup = TrainingState.of(checkpoint, path).setup if checkpoint else None
        return cls(path, found.saved, resume, dialect, setup)


@dataclass
class Job:
    data: TrainingData
    network: Network
    total: int  # updates in the whole run
    digests: list[str]  # of the data files
    loaded: Arrays  # empty for fresh weights, which wait for the check on memory
    state: TrainingState
    dialect: str | None


def prepare_job(config: Config, origin: Origin | None, world: World) -> Job:
    check_config(config)
    saved = origin.stored if origin else None
    data = open_data(config, saved.codec if saved else None, world.share)
    fitted, dialect = data.config, None
    if origin:
        saved = saved or read_weights(origin.path, config, origin.dialect, data.codec.shape)
        dialect = origin.setup.dialect if origin.setup else saved.dialect
        fitted = config_for(replace(saved, dialect=dialect), fitted)
    network = Network(fitted, data.codec.shape)
    world.say(*fitted.notes, *data.notes)
    check_network(network, data, world.share.ranks)

    digests, state, loaded = _digests(data.files), TrainingState(Progress()), {}
    if origin and saved and origin.resume:
        refuse_changed_network(network, saved, origin.path)
        if origin.setup:
            refuse_changed_data(data, digests, saved, origin.setup, origin.path)
        state = resumed_state(network, saved, origin.path, world.say)
        loaded = state.weights or saved.arrays
    elif origin and saved:
        loaded = starting_weights(network, saved)
        describe_fine_tuning(network, saved, origin.path, world.say)
    net = fitted.net
    total = net.max_batches or ceil((net.epochs or 0) * data.calls_per_epoch / net.subdivisions)
    return Job(data, network, max(1, total), digests, loaded, state, dialect)


def _digests(files: Sequence[Path]) -> list[str]:
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()

    return [digest(path) if path.is_file() else "" for path in files]  # a pipe can't be reread
