"""Training on shuffled examples, which every type of data but text does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from netrunner.config import Config
from netrunner.data.batching.examples import Examples
from netrunner.data.batching.sampling import Order
from netrunner.data.codec import Codec
from netrunner.data.sources import data_sources, name_of
from netrunner.data.training_data import Share, TrainingData
from netrunner.engine.batch import Batch
from netrunner.graph.builder import Capacity
from netrunner.network.wiring import rows_per_call
from netrunner.support.errors import DataError


class ExampleData(TrainingData):
    held_back: Examples | None

    def __init__(
        self,
        config: Config,
        share: Share,
        codec: Codec,
        parts: tuple[Examples, Examples],
        notes: Sequence[str],
        sizes: str,
    ) -> None:
        """`parts` are the training and the validation examples, and `sizes` counts them."""
        options, net = config.data_options, config.net
        self.codec, self._training, held = codec, *parts
        self.with_config = lambda other: ExampleData(other, share, codec, parts, notes, sizes)
        count = self._training.count
        if not count:
            fix = "add rows, or lower valid_fraction"
            raise DataError("there is nothing to train on", fix, name_of(data_sources(config)[0]))
        self.held_back = held.thinned(options.max_validation) if held.count else None
        self.notes, self._size = [*dict.fromkeys(notes), sizes], net.streams
        if self.held_back and self.held_back.count < held.count:
            self.notes[-1] += f", of which {self.held_back.count:,} evenly spaced ones are scored"
        if self._size > max(count, 2, share.ranks):
            self._size = max(count, 2, share.ranks)
            net = net.model_copy(update={"batch": self._size * net.subdivisions})
            self.notes.append(
                f"there are too few examples to fill a batch, so using batch={net.batch}"
            )
        self.config = replace(config, net=net)
        self.calls_per_epoch = count / self._size
        self._share, self._order = share.of(self._size), Order(count, net.seed)
        streams = max(self._share.stop - self._share.start, 1)
        self.capacity = Capacity(max(self._training.most_rows(streams), streams), streams)
        self._augmentation = codec.augmentation(config)

    def batch(self, call: int) -> Batch:
        start, stop = call * self._size + self._share.start, call * self._size + self._share.stop
        batch = self._training.batch(self._order.take(start, stop))
        self._augmentation.apply(batch, start)
        return batch

    def validation(self) -> Iterator[Batch]:
        if self.held_back:
            rows = rows_per_call(self.codec.shape.outputs)
            yield from map(self.held_back.batch, self.held_back.chunks(rows))
