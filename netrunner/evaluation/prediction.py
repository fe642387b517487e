"""Runs a model on a table, and gives results in the user's names, units and labels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from netrunner.data.batching.examples import EvaluationBatch
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.quantiles import choose_quantiles, trained_levels
from netrunner.support.errors import WeightsError

if TYPE_CHECKING:  # a model of text needs none of what reads tables
    from netrunner.data.columns.codec import ColumnCodec, PredictionInputs

Columns = dict[str, np.ndarray]  # which `pandas.DataFrame` takes as they are


def network_outputs(predictor: Predictor, cases: EvaluationBatch) -> np.ndarray:
    """In the order of the examples. They last until the predictor's next call."""
    outputs = predictor.in_pieces(cases.batch)[cases.output_rows]
    if not np.isfinite(outputs).all():
        fix = "look for huge values among the inputs, and check the weights with inspect"
        raise WeightsError("the network's output is not finite", fix)
    return outputs


def predict_blocks(
    predictor: Predictor, codec: ColumnCodec, inputs: PredictionInputs, probabilities: bool
) -> Iterator[Columns]:
    """Some rows at a time, so that many classes take no more memory than few."""
    blocks, done = _results(predictor, codec, inputs, probabilities), 0
    if inputs.rows is not None:
        whole = gathered(blocks, len(inputs.rows))
        blocks = iter([{name: values[inputs.rows] for name, values in whole.items()}])
    for block in blocks if inputs.kept is None else _kept_rows(blocks, inputs.kept):
        start, done = done, done + len(next(iter(block.values())))
        block |= {name: values[start:done] for name, values in inputs.actuals.items()}
        columns = {name: values[start:done] for name, values in inputs.keys.items()}
        for name, values in block.items():
            while name in columns:
                name += "_"
            columns[name] = values
        yield columns


def predict_columns(
    predictor: Predictor, codec: ColumnCodec, inputs: PredictionInputs, probabilities: bool
) -> Columns:
    return gathered(predict_blocks(predictor, codec, inputs, probabilities), inputs.result_rows)


def gathered(blocks: Iterator[Columns], rows: int) -> Columns:
    whole, done = Columns(), 0
    for block in blocks:
        size = len(next(iter(block.values())))
        if size == rows:
            return block
        whole = whole or {name: np.empty(rows, values.dtype) for name, values in block.items()}
        for name, values in block.items():
            whole[name][done : done + size] = values
        done += size
    return whole


def _kept_rows(blocks: Iterator[Columns], kept: np.ndarray) -> Iterator[Columns]:
    for block in blocks:
        size = len(next(iter(block.values())))
        yield {name: values[kept[:size]] for name, values in block.items()}
        kept = kept[size:]


def _results(
    predictor: Predictor, codec: ColumnCodec, inputs: PredictionInputs, probabilities: bool
) -> Iterator[Columns]:
    network = predictor.network
    for picks in inputs.examples.chunks(network.rows_per_call):
        cases = inputs.examples.evaluation_batch(picks)
        rows = network_outputs(predictor, cases)
        columns = codec.decode(rows, network.objective, cases, probabilities)
        if not all(np.isfinite(columns[each.name]).all() for each in codec.number_targets):
            raise WeightsError("a prediction is not finite", "look for huge values in the input")
        if inputs.quantiles is not None:
            names = [column.name for column in codec.number_targets]
            choose_quantiles(columns, names, trained_levels(network), inputs.quantiles)
        yield columns
