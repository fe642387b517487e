"""A text as training data: streams that read on through it, and its end held back."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from netrunner.config import Config
from netrunner.data.codec import Codec
from netrunner.data.text.lanes import validation_batches
from netrunner.data.text.streams import TextStreams
from netrunner.data.text.symbol_array import SymbolArray
from netrunner.data.training_data import Share, TrainingData
from netrunner.engine.batch import Batch
from netrunner.graph.builder import Capacity
from netrunner.network.wiring import rows_per_call

MAX_VALIDATION = 1_000_000  # symbols scored at each validation, however many are held back


class ScoredText(NamedTuple):
    symbols: SymbolArray
    start: int = 1  # the first that is scored; those before it are history


class TextData(TrainingData):
    unit = "symbols"
    notes: list[str]
    held_back: ScoredText | None

    def __init__(
        self,
        config: Config,
        share: Share,
        codec: Codec,
        parts: tuple[SymbolArray, SymbolArray],
        notes: list[str],
    ) -> None:
        """`parts` are the training and the validation symbols."""
        self.codec, self.notes, (self._training, held) = codec, notes, parts
        self.with_config = lambda other: TextData(other, share, codec, parts, [])
        if len(held) > MAX_VALIDATION:
            self.notes.append(
                f"validating on {MAX_VALIDATION:,} of {len(held):,} held-back symbols"
            )
        if len(held) == 1:
            self.notes.append("the text is too short to validate on")
        self.held_back = ScoredText(held.part(0, MAX_VALIDATION)) if len(held) > 1 else None
        self.config = self._fitted(config)
        net = self.config.net
        self._streams = TextStreams(self._training, net.streams, net.time_steps, net.seed, share)
        extent = self._streams.packing.extent
        self.capacity = Capacity(extent.rows, extent.streams)
        self.calls_per_epoch = len(self._training) / (net.streams * net.time_steps)

    def batch(self, call: int) -> Batch:
        return self._streams.batch(call)

    def validation(self) -> Iterator[Batch]:
        rows = max(self.capacity.rows, rows_per_call(self.codec.vocabulary.size) // 4)
        return validation_batches(self.held_back.symbols, rows) if self.held_back else iter(())

    def _fitted(self, config: Config) -> Config:
        """With a call no larger than the text. Two streams are kept, for batch norm."""
        net, pairs = config.net, len(self._training) - 1
        if net.streams * net.time_steps <= pairs:
            return config
        streams = min(net.streams, max(pairs // net.time_steps, 2))
        period = config.topology.period  # a call holds whole strides
        steps = max(pairs // streams // period, 1) * period
        sizes = {"batch": streams * net.subdivisions, "time_steps": steps}
        smaller = {key: size for key, size in sizes.items() if size < getattr(net, key)}
        if smaller:
            changes = " and ".join(f"{key}={size}" for key, size in smaller.items())
            self.notes.append(f"only {pairs + 1:,} symbols to train on, so using {changes}")
        return replace(config, net=net.model_copy(update=smaller))
