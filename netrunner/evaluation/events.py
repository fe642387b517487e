"""Rows of predicted classes as events: stretches of one class, each with its start and end."""

import numpy as np

from netrunner.data.batching.examples import SequenceExamples
from netrunner.data.codec import Codec
from netrunner.data.columns.codec import ColumnCodec, PredictionInputs
from netrunner.data.sequences.codec import SequenceCodec
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.prediction import Columns, network_outputs
from netrunner.support.errors import NetrunnerError


def check_events(codec: Codec | None) -> None:
    if not (isinstance(codec, SequenceCodec) and codec.per_step and len(codec.class_targets) == 1):
        cause = "events need a model of type=sequences with one class target at each step"
        raise NetrunnerError(cause, "predict without events")


def predict_events(
    predictor: Predictor, codec: ColumnCodec, inputs: PredictionInputs, min_rows: int
) -> Columns:
    """Each sequence's events in time order. Without times, they start and end at row numbers."""
    examples = inputs.examples
    assert isinstance(examples, SequenceExamples)
    target, network = codec.class_targets[0], predictor.network
    loss, span, _ = next(
        each for each in network.objective.parts() if each[0].target_kind != "numbers"
    )
    outputs = (
        network_outputs(predictor, examples.evaluation_batch(picks))[:, span]
        for picks in examples.chunks(network.rows_per_call)
    )
    chances = np.concatenate([codec.probabilities(each, loss)[0] for each in outputs])
    classes = chances.argmax(1)
    edges, sources = event_edges(classes, examples.starts, min_rows)
    lengths, classes = np.diff(edges), classes[sources]
    file_rows = np.arange(edges[-1]) if inputs.rows is None else np.argsort(inputs.rows)
    firsts, lasts = file_rows[edges[:-1]], file_rows[edges[1:] - 1]
    times = inputs.keys[codec.time] if codec.time else np.arange(edges[-1])
    totals = np.add.reduceat(chances[np.arange(edges[-1]), classes.repeat(lengths)], edges[:-1])
    columns = {name: inputs.keys[name][firsts] for name in codec.ids}
    columns[target.name] = target.typed_labels[classes]
    details = {"start": times[firsts], "end": times[lasts], "rows": lengths}
    for name, values in (details | {"probability": totals / lengths}).items():
        while name in columns:
            name += "_"
        columns[name] = values
    return columns


def event_edges(
    classes: np.ndarray, starts: np.ndarray, min_rows: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Event e is the rows from edges[e] to edges[e + 1], and has the class of row sources[e].

    `starts` are the first rows of the sequences, which no event crosses. A run of fewer than
    `min_rows` rows joins the event before it, or at a sequence's start the one after it.
    """
    opens = np.append(True, classes[1:] != classes[:-1])
    opens[starts] = True
    runs = np.flatnonzero(opens)
    lengths = np.diff(runs, append=len(classes))
    owners = np.searchsorted(starts, runs, "right") - 1
    longest = np.maximum.reduceat(lengths, np.searchsorted(runs, starts))
    kept = lengths >= np.minimum(longest, min_rows)[owners]
    runs, owners = runs[kept], owners[kept]
    first = np.append(True, owners[1:] != owners[:-1])
    changes = first | np.append(True, classes[runs[1:]] != classes[runs[:-1]])
    edges = np.where(first, starts[owners], runs)[changes]
    return np.append(edges, len(classes)), runs[changes]
