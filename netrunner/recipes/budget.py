"""Keeps a draft within the time and memory that `init` promises, whatever the data's widths."""

from collections.abc import Callable
from math import ceil

from netrunner.config import Config
from netrunner.config.run_length import rescaled_schedule
from netrunner.data.training_data import TrainingData
from netrunner.engine.footprint import training_footprint
from netrunner.graph.builder import Capacity, Graph
from netrunner.graph.ops import Product, primitives
from netrunner.graph.tensor import Rows
from netrunner.layers.parts.scope import Mode, Trace
from netrunner.network.wiring import Network
from netrunner.recipes.draft import BUDGET, Commented, Draft, Keys, change_value, rounded, value_of
from netrunner.recipes.request import InitRequest

_MOST_WORK, _MOST_BYTES = 3 * BUDGET, 1e9
_FEWEST_UPDATES = 400  # a smaller network learns more than a shorter run would
# These are limited by memory, so they cost as much as this many operations of a product.
_OUTPUT_WORK, _PARAMETER_WORK, _SCORED_OUTPUT_WORK = 100, 150, 10_000
_VALIDATION_SHARE = 0.15
_SAMPLED_CALLS = 8
_LARGE_VOCABULARY = 20_000


def keep_within_budget(
    draft: Draft, data: TrainingData, config_of_draft: Callable[[], Config], request: InitRequest
) -> list[str]:
    """Shortens the run, then shrinks its batch and layers, if it must. Gives notes if it did."""
    shape, first = data.codec.shape, data.config.net
    rows = (
        sum(data.batch(call).packing.extent.rows for call in range(_SAMPLED_CALLS)) / _SAMPLED_CALLS
    )
    if draft.layers[0][0] == "embedding" and shape.inputs > _LARGE_VOCABULARY:
        draft.net["sparse_updates"] = Commented(1, "only the words in a batch are updated")
    wanted, shrunk = first.max_batches, False
    while True:
        network = Network(config_of_draft(), shape)
        net = network.config.net
        streams = min(net.batch, first.batch)
        share = streams / first.batch * min(net.time_steps / first.time_steps, 1)
        forward = _forward_work(network, shape.symbols, rows * share, streams)
        affordable = _MOST_WORK / (3 * forward + _PARAMETER_WORK * network.parameter_count)
        capacity = Capacity(ceil(data.capacity.rows * share), streams)
        fits = training_footprint(network, capacity, shape.symbols).total < _MOST_BYTES
        if (fits and affordable >= min(wanted, _FEWEST_UPDATES)) or not _shrink(draft):
            break
        shrunk = True
    if affordable < wanted:
        schedule = rescaled_schedule(network.config.to_dict()["net"], affordable / wanted)
        for key, updates in schedule.items():
            change_value(draft.net, key, rounded(updates))
    if data.has_validation:
        _limit_validation(draft, data, network, forward / streams, request)
    if not (shrunk or affordable < wanted):
        return []
    return [
        "the network or the number of updates was reduced so that training takes about a minute; "
        "raising them may give a better model"
    ]


def _forward_work(network: Network, symbols: bool, rows: float, streams: int) -> float:
    trace = Trace(Graph(Capacity()), Mode(symbols=symbols))
    network.trace(trace)
    products = (op for op in primitives(trace.graph.ops) if isinstance(op, Product))
    work = 0.0
    for op in products:
        out = op.out.tensor
        count = streams if out.rows is Rows.STREAM else rows / out.downsampling
        work += 2 * op.left.width * op.out.width * count
    return work + _OUTPUT_WORK * network.outputs * (streams if network.per_sequence else rows)


def _shrink(draft: Draft) -> bool:
    """Halves whichever size lies furthest above its least. False if none does."""
    sizes: list[tuple[Keys, str, int]] = [(draft.net, "batch", 8)]
    sizes += [(draft.net, "time_steps", 16)] * (draft.data["type"] == "text")
    sizes += [
        (keys, "output", 32) for _, keys in draft.layers if isinstance(keys.get("output"), int)
    ]
    keys, key, least = max(sizes, key=lambda size: value_of(size[0][size[1]]) / size[2])
    if value_of(keys[key]) < 2 * least:
        return False
    change_value(keys, key, value_of(keys[key]) // 2)
    return True


def _limit_validation(
    draft: Draft, data: TrainingData, network: Network, stream_work: float, request: InitRequest
) -> None:
    """`stream_work` is that of scoring one example, or one stream's steps of a text."""
    net, options = network.config.net, data.config.data_options
    validations = net.max_batches / (net.eval_every or net.max_batches) + 1
    if options.type == "text":
        each = stream_work / net.time_steps * validations
        key, count, value = "valid_fraction", len(data.held_back.symbols), options.valid_fraction
    else:
        each = stream_work * validations + _SCORED_OUTPUT_WORK * network.outputs
        key, count, value = "max_validation", data.held_back.count, data.held_back.count
    affordable = max(_VALIDATION_SHARE * _MOST_WORK / each, 1000)
    if count > affordable and not request.given(key):
        smaller = float(f"{value * affordable / count:.2g}")
        change_value(draft.data, key, smaller if options.type == "text" else int(smaller))
