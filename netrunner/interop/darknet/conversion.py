"""A cfg and a bare weight file for stock darknet."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from netrunner.config.darknet_syntax import DARKNET_KEYS
from netrunner.interop.darknet.body import body_chunks, pieces
from netrunner.interop.darknet.forks import TITLES, matching_forks, obstacles
from netrunner.interop.darknet.header import VERSIONS, Header
from netrunner.interop.darknet.misreadings import darknet_value
from netrunner.model.saved import SavedModel
from netrunner.network.wiring import Network
from netrunner.options import Options
from netrunner.support.errors import WeightsError

_BATCH_KEYS = ("batch", "subdivisions", "time_steps")
# The file holds every layer, and where forks differ in a default it is written out.
_DROPPED = ("dontload", "dontloadscales")
_SPELT_OUT = ("output", "activation", "probability")


class StockFiles(NamedTuple):
    dialect: str
    cfg: str
    weights: Iterator[bytes]  # to be written one after another


def to_darknet(saved: SavedModel) -> StockFiles:
    """For the fork that a bare file came from, or else the first that computes it as we do."""
    network, forks = saved.network, matching_forks(saved.network)
    if not forks:
        reasons = obstacles(network)
        lines = [f"\n  {TITLES[fork]}: {'; '.join(reasons[fork])}" for fork in list(TITLES)[:2]]
        cause = f"no darknet computes this network as netrunner does{''.join(lines)}"
        raise WeightsError(cause, "export to onnx, c or safetensors instead")
    dialect = saved.dialect if saved.dialect in forks else forks[0]
    header = Header(*VERSIONS[dialect], saved.seen).to_bytes()
    body = body_chunks(saved.arrays, pieces(network, dialect))
    return StockFiles(dialect, _cfg(network, dialect), chain([header], body))


def _cfg(network: Network, dialect: str) -> str:
    options = network.config.net
    net = _shared("net", options)
    # pjreddie's `rnn generate` runs with the cfg's batch, and is right only when that is 1.
    trained = [f"# {key}={net.pop(key)}" for key in _BATCH_KEYS if key in net]
    if options.rule == "adam":
        net["adam"] = 1
    if options.policy == "cosine" or (options.policy == "sgdr" and dialect != "alexeyab"):
        del net["policy"]
    if network.layers[0].section == "batchnorm":  # it takes its width from the image's shape
        net |= {"height": 1, "width": 1, "channels": network.inputs}
    lines = [f"# For {TITLES[dialect]}.", "[net]", *_lines(net)]
    lines += ["# To train:", *trained] if trained else []
    for index, layer in enumerate(network.layers):
        keys = _shared(layer.section, layer)
        if key := layer.sources_key:  # darknet knows no names
            sources = [network.topology.resolve(index, each, key) for each in vars(layer)[key]]
            keys[key] = [int(source) - index for source in sources]
        if layer.section == "rnn" and dialect != "pjreddie":
            keys.setdefault("hidden", keys["output"])
        lines += ["", f"[{layer.section}]", *_lines(keys)]
    return "\n".join(lines) + "\n"


def _shared(section: str, options: Options) -> dict[str, object]:
    spellings = DARKNET_KEYS[section]
    return {
        spellings[key]: value
        for key, value in vars(options).items()
        if key in spellings and key not in _DROPPED and value not in (None, ())
        if key in options.model_fields_set or key in _SPELT_OUT
    }


def _lines(keys: dict[str, object]) -> list[str]:
    return [f"{key}={darknet_value(value)}" for key, value in keys.items()]
