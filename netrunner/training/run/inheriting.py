"""What a run takes over from a weight file, when it fine-tunes and when it resumes."""

from collections.abc import Callable, Collection
from itertools import zip_longest
from pathlib import Path

from netrunner.config.cfg_syntax import format_value
from netrunner.config.overrides import PATH_KEYS
from netrunner.data.sources import data_sources, name_of
from netrunner.data.training_data import TrainingData
from netrunner.network.wiring import Network
from netrunner.options import Options
from netrunner.support.errors import ConfigError, DataError
from netrunner.training.checkpoint import Progress, Setup, TrainingState
from netrunner.weights import SavedModel

Say = Callable[[str], None]
# These say how to start or to train a layer, not what it computes.
_TRAINING_KEYS = ("learning_rate", "freeze", "stopbackward", "dontload", "init_range")


def describe_fine_tuning(network: Network, saved: SavedModel, path: Path, say: Say) -> None:
    say(f"fine-tuning {path}, from step 0 with a fresh optimiser")
    if network.members < saved.network.members:
        say(f"only {network.members} of its {saved.network.members} members are kept")
    for index, (layer, old) in enumerate(zip_longest(network.layers, saved.network.layers)):
        if not _shapes(network, index):
            if _shapes(saved.network, index):
                say(f"its layer {index}, [{old.section}], is left out")
        elif layer.dontload:
            say(f"layer {index}, [{layer.section}], starts fresh")
        elif type(layer) is type(old) and (changed := _changes(old, layer, _TRAINING_KEYS)):
            say(f"layer {index} was trained with other options: {changed}")


def refuse_changed_network(network: Network, saved: SavedModel, path: Path) -> None:
    if network.members != saved.network.members:
        cause = f"the run was started with ensemble={saved.network.members}"
        fix = _undo_or_fine_tune(path)
        raise ConfigError(cause, fix, network.config.where("net", "ensemble"))
    for index, (layer, old) in enumerate(zip_longest(network.layers, saved.network.layers)):
        change = _changes(old, layer, _TRAINING_KEYS) if type(layer) is type(old) else ""
        if type(layer) is not type(old) or _shapes(network, index) != _shapes(saved.network, index):
            change = change or f"{_describe(network, index)}, was {_describe(saved.network, index)}"
        if change:
            raise ConfigError(
                f"the network has changed since {path} was saved: layer {index} has {change}",
                _undo_or_fine_tune(path),
                network.config.where(index),
            )


def refuse_changed_data(
    data: TrainingData, digests: list[str], saved: SavedModel, setup: Setup, path: Path
) -> None:
    fix = _undo_or_fine_tune(path)
    old, new = saved.network.config.data, data.config.data
    if old and new and (changed := _changes(old, new, PATH_KEYS)):
        cause = f"[data] has changed since the run was saved: {changed}"
        raise ConfigError(cause, fix, data.config.where("data"))
    seed = saved.network.config.net.seed
    if seed != data.config.net.seed:
        cause = f"the run was started with seed={seed}, which fixed its data's order"
        raise ConfigError(cause, fix, data.config.where("net", "seed"))
    if len(digests) != len(setup.data_digests):
        cause = "a data file has been added or removed since the run was saved"
        raise ConfigError(cause, fix, data.config.where("data"))
    for source, digest, stored in zip(
        data_sources(data.config), digests, setup.data_digests, strict=True
    ):
        if digest != stored:
            raise DataError("this file has changed since the run was saved", fix, name_of(source))


def resumed_state(network: Network, saved: SavedModel, path: Path, say: Say) -> TrainingState:
    net, old = network.config.net, saved.network.config.net
    if saved.checkpoint is None:
        step = saved.seen // net.rows_per_update if saved.dialect else saved.step
        say(f"resuming {path} at step {step:,}; it holds no optimiser state, so momentum restarts")
        return TrainingState(Progress(step=step, seen=saved.seen))
    state = TrainingState.of(saved.checkpoint, path)
    overrides = "".join(f" --set {each}" for each in state.setup.overrides) if state.setup else ""
    started = f", started with{overrides}" if overrides else ""
    say(f"resuming {path} at step {state.progress.step:,}{started}")
    if changed := _changes(old, net):
        say(f"[net] has changed: {changed}")
    if (old.rule, bool(old.average)) != (net.rule, bool(net.average)):
        say("the stored optimiser state doesn't fit, so momentum restarts")
        state.optimizer, state.progress.optimizer_updates = {}, 0
    if old.rows_per_update != net.rows_per_update or old.subdivisions != net.subdivisions:
        state.carried = {}
    return state


def _undo_or_fine_tune(path: Path) -> str:
    return f"undo that, or fine-tune: pass {path} as WEIGHTS and leave out --resume"


def _changes(old: Options, new: Options, ignored: Collection[str] = ()) -> str:
    before, after = old.model_dump(mode="json"), new.model_dump(mode="json")

    def shown(value: object) -> str:
        return "unset" if value is None else format_value(value)

    return ", ".join(
        f"{key}={shown(after[key])} (was {shown(before[key])})"
        for key in after
        if key not in ignored and after[key] != before[key]
    )


def _shapes(network: Network, index: int) -> dict[str, tuple[int, ...]]:
    return {name: each.shape for name, each in network.parameters.items() if each.layer == index}


def _describe(network: Network, index: int) -> str:
    if index >= len(network.layers):
        return "nothing"
    inputs, outputs = [network.inputs, *network.widths][index : index + 2]
    count = sum(each.size for each in network.parameters.values() if each.layer == index)
    return f"[{network.layers[index].section}] {inputs} -> {outputs} with {count:,} values"
