"""Refusals that come before anything is allocated or written."""

from netrunner.backends.base import Backend
from netrunner.config import Config
from netrunner.data.training_data import TrainingData
from netrunner.engine.footprint import training_footprint
from netrunner.engine.optimizers import RULES
from netrunner.layers.recurrent import Recurrent
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, DeviceError
from netrunner.support.resources import available_memory, local_ranks
from netrunner.support.terminal import format_bytes


def check_config(config: Config) -> None:
    """darknet's defaults for these keys would train nothing useful, without a word."""
    net = config.net
    if not (net.max_batches or net.epochs):
        raise ConfigError(
            "the config doesn't say how long to train",
            "add max_batches=1000 or epochs=10 to [net]",
            config.where("net", "max_batches"),
        )
    if net.refit and config.has_source("valid"):
        cause = "refit=1 trains again on all of the training file, and can't use a valid file"
        fix = "put its rows in the training file and remove valid, or remove refit"
        raise ConfigError(cause, fix, config.where("net", "refit"))
    in_time = config.data and config.data.type in ("text", "series")
    if config.topology.mixes_steps and in_time and "time_steps" not in net.model_fields_set:
        raise ConfigError(
            "time_steps is missing, and with darknet's default of 1 a network can't learn history",
            "add time_steps=50 to [net]: the steps that it learns to look back over",
            config.where("net"),
        )


def check_network(network: Network, data: TrainingData, ranks: int) -> None:
    config, net = network.config, network.config.net
    data.codec.check(network)
    network.check_trainable()
    if not any(network.rate(each.layer) for each in network.parameters.values()):
        cause = "no layer has weights that training may change"
        raise ConfigError(cause, "add one, or remove freeze and stopbackward", config.source)
    if net.streams < ranks:
        cause = f"{ranks} ranks can't share a batch of {net.streams} sequences"
        raise ConfigError(cause, "raise batch or start fewer ranks", config.where("net", "batch"))
    if net.streams // ranks < 2:
        _refuse_batch_norm(network, data.capacity.rows // data.capacity.streams, ranks)


def _refuse_batch_norm(network: Network, steps: int, ranks: int) -> None:
    """With one sequence, only a layer that sees all of its steps at once has rows to compare."""
    for index in {each.layer for each in network.parameters.values() if each.kind == "statistic"}:
        layer, steps_per_row = network.layers[index], network.topology.downsampling[index]
        one_row = isinstance(layer, Recurrent) or steps_per_row is None or steps <= steps_per_row
        if one_row and not layer.freeze:
            least = 2 * ranks * network.config.net.subdivisions
            raise ConfigError(
                "batch norm can't be trained on one sequence at a time: one row has no variance",
                f"raise batch to {least} or more, or remove the batch norm",
                network.config.where(index, "batch_normalize"),
            )


def check_memory(network: Network, data: TrainingData, backend: Backend) -> None:
    config, net = network.config, network.config.net
    need = training_footprint(network, data.capacity, data.codec.shape.symbols, backend)
    # A checkpoint holds the weights, the best ones and the optimiser's memory, and is serialised.
    saving = 2 * need.weights * (2 + len(RULES[net.rule].memories) + bool(net.average))
    device_memory = backend.free_memory()
    budgets = [("memory", saving + need.total, available_memory() // local_ranks())]
    if device_memory is not None:
        budgets = [("GPU memory", need.total, device_memory), ("memory", saving, budgets[0][2])]
    for kind, needed, free in budgets:
        if needed <= free:
            continue
        cause = f"training needs {format_bytes(needed)} of {kind}, and {format_bytes(free)} is free"
        if needed >= need.total and needed - need.activations < free:
            fix = "raise subdivisions, or lower batch or time_steps"
            raise DeviceError(cause, fix, config.where("net", "batch"))
        largest = max(network.parameters.values(), key=lambda each: each.size).layer
        fix = f"lower output in layer {largest}, [{network.layers[largest].section}], the largest"
        raise DeviceError(cause, fix, config.where(largest, "output"))
