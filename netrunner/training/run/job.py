"""What a run will train: its data, its network and where it starts from."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from netrunner.config import Config
from netrunner.data import open_data
from netrunner.data.codec import Codec
from netrunner.data.digests import data_digests
from netrunner.data.training_data import TrainingData
from netrunner.interop.darknet.forks import config_for
from netrunner.model.fine_tuning import starting_weights
from netrunner.network.summary import operations_per_step
from netrunner.network.wiring import Network
from netrunner.training.checkpoint import Progress, Setup, TrainingState
from netrunner.training.checks import check_config, check_network
from netrunner.training.fit import total_updates
from netrunner.training.run.inheriting import (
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
        contents = examine_weights(path)
        if contents.problem:
            raise contents.problem
        checkpoint = contents.saved.checkpoint if contents.saved and resume else None
        setup = TrainingState.of(checkpoint, path).setup if checkpoint else None
        return cls(path, contents.saved, resume, dialect, setup)


@dataclass
class Job:
    data: TrainingData
    network: Network
    total: int  # updates in the whole run
    digests: list[str]  # of the data files
    state: TrainingState  # with no weights if they are fresh: those wait for the check on memory
    dialect: str | None
    until: float | None = None  # see `fit`

    @property
    def work(self) -> float:
        """The whole run's, however much is left, so that a resumed run chooses the same device."""
        rows = self.total * self.network.config.net.subdivisions * self.data.capacity.rows
        return 3.0 * rows * operations_per_step(self.network, self.data.codec.shape.symbols)

    @property
    def finished(self) -> bool:
        return self.state.progress.is_finished(self.total, self.network.config.net.patience)

    def finished_advice(self) -> tuple[str, str]:
        net, step = self.network.config.net, self.state.progress.step
        if step < self.total:
            early = f"this run stopped early at step {step:,}"
            return early, "to train further, add --set net.patience=0"
        in_epochs = net.epochs and step == self.total
        longer = f"epochs={2 * (net.epochs or 0):g}" if in_epochs else f"max_batches={2 * step}"
        longer += " --set net.patience=0" * (0 < net.patience <= self.state.progress.since_best)
        return f"this run is finished, at step {step:,}", f"to train longer, add --set net.{longer}"


def prepare_job(
    config: Config, origin: Origin | None, world: World, first_fold: Codec | None = None
) -> Job:
    check_config(config)
    saved = origin.stored if origin else None
    codec = saved.codec if saved else None
    data = open_data(config, codec, world.share, lambda: world.gather(None), first_fold)
    fitted, dialect = data.config, None
    if origin:
        saved = saved or read_weights(origin.path, config, origin.dialect, data.codec.shape)
        dialect = origin.setup.dialect if origin.setup else saved.dialect
        fitted = config_for(replace(saved, dialect=dialect), fitted)
    network = Network(fitted, data.codec.shape)
    world.say(*fitted.notes, *data.notes)
    check_network(network, data, world.share.ranks)

    if fitted.net.patience and not data.has_validation:
        world.say("there is no validation data, so early stopping (patience) is off")
    digests, state = data_digests(config), TrainingState(Progress())
    if origin and saved and origin.resume:
        refuse_changed_network(network, saved, origin.path)
        if origin.setup:
            refuse_changed_data(data, digests, saved, origin.setup, origin.path)
        state = resumed_state(network, saved, origin.path, world.say)
        state.weights = state.weights or saved.arrays
    elif origin and saved:
        state.weights = starting_weights(network, saved)
        describe_fine_tuning(network, saved, origin.path, world.say)
    return Job(data, network, total_updates(network, data), digests, state, dialect)
