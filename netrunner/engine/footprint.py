"""How much memory training will take, worked out without allocating any."""

from typing import NamedTuple

from netrunner.backends.base import Backend
from netrunner.backends.chunks import Chunking, in_chunks
from netrunner.backends.reference import ReferenceBackend
from netrunner.backends.scratch import dense_bytes, plan_scratch
from netrunner.engine.arena import Arena
from netrunner.engine.learner import Learner
from netrunner.engine.session import Form
from netrunner.graph.builder import Capacity
from netrunner.graph.ops import tensors
from netrunner.network.wiring import Network

_WORKING_COPIES = 2  # of the weights: packed for products, plain and transposed


class Footprint(NamedTuple):
    """In bytes."""

    weights: int  # one copy
    parameters: int  # weights, working copies, gradients and the optimiser's memory
    activations: int  # all that grows with the batch

    @property
    def total(self) -> int:
        return self.parameters + self.activations


def training_footprint(
    network: Network,
    capacity: Capacity | None = None,
    symbols: bool = False,
    backend: Backend | None = None,
) -> Footprint:
    """By default for calls of the config's size. With `symbols`, the inputs are ids."""
    net = network.config.net
    capacity = capacity or Capacity(net.streams * network.window_steps, net.streams)
    chunked = backend is None or backend.kind == "cpu"
    learner = Learner(Arena(network, backend or ReferenceBackend(net.precision)))
    form = Form(symbols, resets=False, classes=network.objective.softmax is not None)
    (program,) = learner.plan(form, capacity).programs
    chunking = in_chunks(program) if chunked else Chunking(program, [], set())
    _, scratch = plan_scratch(
        chunking.program,
        lambda each: chunking.height(each) * each.width * each.item_bytes,
        chunking.stretches,
    )
    buffers = [each for each in tensors(program) if each.kept and not each.within]
    weights = dense_bytes(learner.weights.whole)
    copies = 2 + len(learner.memories) + _WORKING_COPIES
    activations = scratch + sum(map(dense_bytes, buffers))
    return Footprint(weights, copies * weights, activations)
