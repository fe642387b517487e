"""The loss on held-back data, and how often a run can afford to measure it."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from netrunner.data.training_data import Share, TrainingData, validation_cost
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.predictor import Scorer, pieces_of
from netrunner.training.members import Members
from netrunner.training.world import World

_BUDGET = 0.025  # the share of a run that validation may take
_SAMPLED_CALLS = 8
_KEPT_BYTES = 1 << 25


def default_interval(data: TrainingData, total: int, world: World) -> int:
    """Updates between validations. It counts rows, not seconds, so that runs repeat."""
    rows = sum(data.batch(call).packing.extent.rows for call in range(_SAMPLED_CALLS))
    update_rows = sum(world.gather(rows)) / _SAMPLED_CALLS * data.config.net.subdivisions
    valid_rows = max(world.gather(sum(batch.packing.extent.rows for batch in data.validation())))
    validations = max(1, int(total * _BUDGET / validation_cost(valid_rows, update_rows)))
    return ceil(total / validations)


class Validator:
    """Scores what `Members.arrays` gives, in the training precision. Ranks divide the streams."""

    def __init__(self, members: Members, data: TrainingData, world: World) -> None:
        self._members, self._data, self._world = members, data, world
        self._kept: list[Batch] = []
        network = members.network
        self._copies = bool(network.config.net.average) or network.members > 1
        weights = (
            Arena(network, members.backend) if self._copies else members.in_turn[0].learner.weights
        )
        self._scorer = Scorer(weights)

    def loss(self) -> float:
        if self._copies:
            self._scorer.weights.load(self._members.arrays())
        self._scorer.set_state({})
        sums = np.zeros(2)
        for batch in self._kept or self._batches_of_this_rank():
            for piece in pieces_of(batch, self._members.network) or [batch]:
                losses, scored = self._scorer(piece)
                sums += losses.sum(dtype=np.float64), scored.sum()
        loss, count = np.sum(self._world.gather(sums), axis=0).tolist()
        return loss / max(1, count)

    def _batches_of_this_rank(self) -> Iterator[Batch]:
        """Cutting windows can cost as much as scoring them, so a small set is kept."""
        share, per_sequence = self._world.share, self._members.network.per_sequence
        kept, size = [], 0
        for whole in self._data.validation():
            if whole.packing.extent.streams > share.rank:
                batch = whole if share.ranks == 1 else _streams_of(whole, share, per_sequence)
                size += sum(getattr(part, "nbytes", 0) for part in vars(batch).values())
                if size <= _KEPT_BYTES:
                    kept.append(batch)
                yield batch
        self._kept = kept if size <= _KEPT_BYTES else []


def _streams_of(batch: Batch, share: Share, per_sequence: bool) -> Batch:
    """Dealt in turn, so that a stream stays with its rank, and its state, as the batch shrinks."""
    sequence_of_row, _ = batch.packing.positions
    streams = slice(share.rank, None, share.ranks)
    rows = np.isin(sequence_of_row, batch.packing.order[streams])

    def part(values: np.ndarray | None, index: np.ndarray | slice) -> np.ndarray | None:
        return None if values is None else values[index]

    return Batch(
        Packing(batch.lengths[streams]),
        batch.inputs[rows],
        part(batch.targets, streams if per_sequence else rows),
        part(batch.static, streams),
        part(batch.carry, streams),
        part(batch.continues, rows),
        part(batch.weights, streams if per_sequence else rows),
    )
