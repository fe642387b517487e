"""Refuses strides that would step over the newest row of a window, which tells the most."""

from math import lcm

import numpy as np

from netrunner.layers.topology import Source, Topology
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError


def check_strides(network: Network, rows_per_step: int) -> None:
    topology, steps = network.topology, network.window_steps
    strided = [index for index, layer in enumerate(network.layers) if layer.time_stride > 1]
    if strided and not _reads_last_step(topology, steps):
        cycle = lcm(*filter(None, topology.downsampling.values()))
        fitting = steps + (1 - steps) % cycle
        raise ConfigError(
            "the strides step over the end of each window, so its newest row would be ignored",
            f"set time_steps={fitting * rows_per_step} in [net], so that they land on it",
            network.config.where(strided[-1], "stride"),
        )


def _reads_last_step(topology: Topology, steps: int) -> bool:
    """Whether the last output row, which is the forecast, depends on the last input step."""
    reached: dict[Source, np.ndarray] = {
        "input": np.arange(steps) == steps - 1,
        "window": np.ones(1, bool),
        "static": np.zeros(1, bool),
    }
    for index, layer in enumerate(topology.layers):
        sources = [*topology.sources[index], *["window"] * layer.reads_window]
        reached[index] = layer.rows_reached(np.any([reached[each] for each in sources], axis=0))
    return all(reached[head.source][-1] for head in topology.heads)
