"""What a list of layers says about a network before any size is known."""

from collections.abc import Callable, Sequence
from math import lcm
from typing import NamedTuple

from netrunner.layers.base import Layer, Sized
from netrunner.layers.cost import Cost
from netrunner.layers.loss import Loss, TargetKind
from netrunner.layers.parts.references import FEEDS, Reference
from netrunner.layers.softmax import Softmax
from netrunner.support.errors import ConfigError, suggest

Source = int | str  # a layer's index, or one of FEEDS
_MOST_DOWNSAMPLING = 1 << 16


class Head(NamedTuple):
    """A loss that ends a branch. Its outputs are part of the network's."""

    loss: Loss
    source: Source  # what it reads
    layers: range  # the layers that it stands for: none, if the last layer is no loss
    cost: Cost | None = None  # darknet's [cost] after a [softmax]


class Topology:
    """A config's `topology`. Making one checks the wiring."""

    def __init__(self, layers: Sequence[Layer], where: Callable[[int, str | None], object]) -> None:
        self.layers, self._where = layers, where
        self.names = self._index_names()
        self.sources = [
            [self.resolve(index, each, layer.sources_key) for each in layer.sources]
            for index, layer in enumerate(layers)
        ]
        # For each source, how many of the input's steps a row stands for. None: a whole sequence.
        self.downsampling: dict[Source, int | None] = {"input": 1, "static": None, "window": None}
        for index in range(len(layers)):
            self.downsampling[index] = self._output_downsampling(index)
        self.heads = self._find_heads()
        self.tied = {
            index: self.resolve(index, layer.tied_to, "tied")
            for index, layer in enumerate(layers)
            if layer.tied_to is not None
        }

    @property
    def per_sequence(self) -> bool:
        """Whether there is one output row for each sequence, rather than for each step."""
        return self.downsampling[len(self.layers) - 1] is None

    @property
    def takes_symbols(self) -> bool:
        """Whether a layer looks the input up in a table, so that whole numbers in it are ids."""
        return self.layers[0].reads_symbols

    @property
    def window_layer(self) -> int | None:
        """The first layer that needs all sequences to be of one length, if there is one."""
        return self._first(lambda at, layer: layer.reads_window or "window" in self.sources[at])

    @property
    def lookahead_layer(self) -> int | None:
        """The first layer through which an output depends on later inputs, if there is one."""
        return self._first(lambda at, layer: layer.sees_later_steps or not self.downsampling[at])

    @property
    def mixes_steps(self) -> bool:
        """Whether it has a recurrent layer or a convolution, which need more than one step."""
        return any(layer.mixes_steps for layer in self.layers)

    @property
    def period(self) -> int:
        """After how many steps the strides fall into line again, if they carry across calls."""
        if any(layer.time_stride > 1 and layer.sees_later_steps for layer in self.layers):
            return 1
        return lcm(*filter(None, self.downsampling.values()))

    @property
    def losses(self) -> list[Loss]:
        """The losses that the network trains by. Their outputs stand side by side."""
        return [head.loss for head in self.heads]

    @property
    def target_kinds(self) -> list[TargetKind]:
        return [loss.target_kind for loss in self.losses]

    @property
    def branches(self) -> bool:
        return any(sources != [self.before(at)] for at, sources in enumerate(self.sources))

    @staticmethod
    def before(index: int) -> Source:
        return index - 1 if index else "input"

    def readers(self, source: Source) -> list[int]:
        return [index for index, sources in enumerate(self.sources) if source in sources]

    def is_used_at_once(self, index: int) -> bool:
        """Whether the next layer alone reads this one, so that their arithmetic can fuse."""
        waits = len(self.heads) > 1 and any(head.source == index for head in self.heads)
        last = index == len(self.layers) - 1
        return (last or self.readers(index) == [index + 1]) and not waits

    def skips_to_tied_layer(self, index: int) -> bool:
        """Whether this layer's output reaches one that is tied to it, past all weight matrices."""
        carriers = {index}
        for at in range(index + 1, len(self.layers) if index in self.tied.values() else 0):
            if carriers.intersection(self.sources[at]):
                if self.tied.get(at) == index:
                    return True
                if not isinstance(self.layers[at], Sized):
                    carriers.add(at)
        return False

    def head_of(self, index: int) -> int | None:
        """The number of the nearest head that this layer's output reaches."""
        reached = {index}
        for at in range(index, len(self.layers)):
            if at == index or reached.intersection(self.sources[at]):
                reached.add(at)
        ends = (head.layers[-1] if head.layers else head.source for head in self.heads)
        return next((number for number, end in enumerate(ends) if end in reached), None)

    def resolve(self, index: int, reference: Reference, key: str | None) -> Source:
        """What the layer at `index` means by the reference."""
        if reference in FEEDS:
            return reference
        if isinstance(reference, str) and reference not in self.names:
            fix = suggest(reference, [*self.names, *FEEDS])
            raise self._error(index, key, f"no layer has name={reference[:40]}", fix)
        target = self.names[reference] if isinstance(reference, str) else reference
        if target >= index:
            cause = f"{key}={reference} points at layer {target}, which is not before this one"
            fix = f"this is layer {index}: name an earlier one, such as -1 for the one before"
            raise self._error(index, key, cause, fix)
        if target < -index - 1:
            cause = f"{key}={reference} points before the network's start"
            raise self._error(index, key, cause, f"this is layer {index}; `input` names the input")
        return target if target >= 0 else self.before(index + target + 1)

    def _index_names(self) -> dict[str, int]:
        names: dict[str, int] = {}
        for index, layer in enumerate(self.layers):
            if layer.name and names.setdefault(layer.name, index) != index:
                cause = f"layer {names[layer.name]} already has name={layer.name}"
                raise self._error(index, "name", cause, "rename one of them")
        return names

    def _output_downsampling(self, index: int) -> int | None:
        layer, (first, *others) = self.layers[index], self.sources[index]
        given = self.downsampling[first]
        for other in others:
            if self.downsampling[other] != given:
                cause = f"[{layer.section}] joins unequal lengths: {self._lengths(first, other)}"
                fix = "give both branches the same strides"
                if None in (given, self.downsampling[other]):
                    fix = "[pool] the sequence first, or use `window` for the input as one row"
                raise self._error(index, layer.sources_key, cause, fix)
        if given is None or layer.pools_steps:
            return None
        if given * layer.time_stride > _MOST_DOWNSAMPLING:
            cause = f"the strides up to here multiply to more than {_MOST_DOWNSAMPLING:,}"
            raise self._error(index, "stride", cause, "lower them")
        return given * layer.time_stride

    def _find_heads(self) -> list[Head]:
        heads = []
        for index, layer in enumerate(self.layers):
            readers, before = self.readers(index), self.layers[index - 1] if index else None
            if isinstance(layer, Cost) and readers:
                fix = "move it to the end, or start another branch after it with [route]"
                raise self._error(index, None, "[cost] is not the last layer", fix)
            if readers:
                continue
            if isinstance(layer, Cost) and isinstance(before, Softmax):
                if not layer.follows_softmax:
                    cause = f"[cost] with type={layer.type} can't follow [softmax]"
                    raise self._error(index, "type", cause, "remove one of the two")
                if len(self.readers(index - 1)) > 1:
                    cause = "this [softmax] has a [cost], so no other layer can read it"
                    raise self._error(index - 1, None, cause, "route from the layer before it")
                span = range(index - 1, index + 1)
                heads.append(Head(before, self.before(index - 1), span, layer))
            elif isinstance(layer, Loss):
                heads.append(Head(layer, self.before(index), range(index, index + 1)))
            elif index == len(self.layers) - 1:
                heads.append(Head(Cost(), index, range(index + 1, index + 1)))
        for head in heads:
            if (self.downsampling[head.source] is None) != self.per_sequence:
                lengths = self._lengths(head.source, heads[-1].source)
                cause = f"the losses have unequal lengths: {lengths}"
                raise self._error(head.layers[0], None, cause, "[pool] both branches, or neither")
        return heads

    def _lengths(self, *sources: Source) -> str:
        def described(source: Source) -> str:
            steps = self.downsampling[source]
            each = {None: "each sequence", 1: "each step"}.get(steps, f"every {steps} steps")
            name = source if isinstance(source, str) else f"layer {source}"
            return f"{name} has a row for {each}"

        return ", but ".join(map(described, sources))

    def _first(self, test: Callable[[int, Layer], bool]) -> int | None:
        return next((at for at, layer in enumerate(self.layers) if test(at, layer)), None)

    def _error(self, index: int, key: str | None, cause: str, fix: str) -> ConfigError:
        return ConfigError(cause, fix, self._where(index, key))
