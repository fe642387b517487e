"""Rows of predicted classes as events: stretches of one class, each with its start and end."""

from typing import Any

import numpy as np

from netrunner.data.batching.examples import Examples, SequenceExamples
from netrunner.data.codec import Codec
from netrunner.data.columns.codec import ColumnCodec, PredictionInputs
from netrunner.data.columns.column import Column
from netrunner.data.sequences.codec import SequenceCodec
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.prediction import Columns, network_outputs
from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import note_once_each


def check_events(codec: Codec | None) -> None:
    in_time = (isinstance(codec, SequenceCodec) and codec.per_step) or (
        codec and codec.kind == "audio"
    )
    if not (in_time and isinstance(codec, ColumnCodec) and len(codec.class_targets) == 1):
        cause = "events need a model with one class target at each step of a log, or for sound"
        fix = "predict without events"
        if codec and codec.kind == "series":
            fix += "; or if the rows are a log, run init again without --horizon"
        raise NetrunnerError(cause, fix)


def predict_events(
    predictor: Predictor, codec: ColumnCodec, inputs: PredictionInputs, min_rows: int
) -> Columns:
    """Each sequence's events in time order. Without times, they start and end at row numbers."""
    examples = inputs.examples
    assert isinstance(examples, SequenceExamples)
    target, chances = codec.class_targets[0], _chances(predictor, codec, examples)
    classes = chances.argmax(1)
    edges, sources = event_edges(classes, examples.starts, min_rows)
    lengths, classes = np.diff(edges), classes[sources]
    file_rows = np.arange(edges[-1]) if inputs.rows is None else np.argsort(inputs.rows)
    firsts, lasts = file_rows[edges[:-1]], file_rows[edges[1:] - 1]
    times = inputs.keys[codec.time] if codec.time else np.arange(edges[-1])
    columns = {name: inputs.keys[name][firsts] for name in codec.ids}
    details = {"start": times[firsts], "end": times[lasts], "rows": lengths}
    return _table(columns, target, details, chances, edges, classes)


def predict_sound_events(predictor: Predictor, codec: Any, source: Any, min_rows: int) -> Columns:
    """A steady sound's pieces of one class are one event. Each word is an event of its own."""
    inputs = codec.prediction_inputs(source, predictor.network.config, events=True)
    note_once_each(inputs.notes)
    target, chances = codec.class_targets[0], _chances(predictor, codec, inputs.examples)
    *names, start, end = inputs.keys
    starts, ends, classes = inputs.keys[start], inputs.keys[end], chances.argmax(1)
    edges = np.arange(len(classes) + 1)
    if codec.steady and len(classes):
        after_pauses = np.flatnonzero(np.append(True, starts[1:] != ends[:-1]))
        edges, sources = event_edges(classes, after_pauses, min_rows)
        classes = classes[sources]
    columns = {name: inputs.keys[name][edges[:-1]] for name in names}
    details = {"start": starts[edges[:-1]], "end": ends[edges[1:] - 1]}
    return _table(columns, target, details, chances, edges, classes)


def _chances(predictor: Predictor, codec: ColumnCodec, examples: Examples) -> np.ndarray:
    network = predictor.network
    loss, span, _ = next(
        each for each in network.objective.parts() if each[0].target_kind != "numbers"
    )
    outputs = (
        network_outputs(predictor, examples.evaluation_batch(picks))[:, span]
        for picks in examples.chunks(network.rows_per_call)
    )
    return np.concatenate([codec.probabilities(each, loss)[0] for each in outputs])


def _table(
    columns: Columns,
    target: Column,
    details: Columns,
    chances: np.ndarray,
    edges: np.ndarray,
    classes: np.ndarray,
) -> Columns:
    """Those columns, then each event's class, its details and the class's mean probability."""
    lengths = np.diff(edges)
    totals = np.add.reduceat(chances[np.arange(edges[-1]), classes.repeat(lengths)], edges[:-1])
    columns[target.name] = target.typed_labels[classes]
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
