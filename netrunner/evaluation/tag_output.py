"""A file of words, written again with the tags that a model gives them."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from netrunner.data.tags.codec import TagCodec
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.csv_output import inert
from netrunner.evaluation.prediction import predict_columns
from netrunner.support.terminal import note_once_each
from netrunner.tables.sources.base import Source
from netrunner.tables.sources.conll import ConllTable
from netrunner.tables.sources.dialect import SEPARATORS
from netrunner.tables.table import Table


def tagged_text(predictor: Predictor, codec: Any, path: Path) -> str:
    """In a CoNLL file nothing else changes. A table keeps its columns and its separator."""
    assert isinstance(codec, TagCodec)
    source = codec.later_files.table(codec.opened(path)).source
    inputs = codec.prediction_inputs(source, predictor.network.config)
    note_once_each(inputs.notes)
    results = predict_columns(predictor, codec, inputs, probabilities=False)
    tags = {each.name: list(map(str, results[each.name])) for each in codec.targets}
    return (
        source.with_columns(tags) if isinstance(source, ConllTable) else _table_text(source, tags)
    )


def _table_text(source: Source, tags: Mapping[str, Sequence[str]]) -> str:
    table = Table(source)
    kept = table.reader.read([(at, "text", None) for at in range(len(table.names))])
    columns: dict[str, Iterable[str]] = {
        name: column.values.spelled()  # type: ignore[union-attr]
        for name, column in zip(table.names, kept, strict=True)
    }
    for name, values in tags.items():
        columns[table.names[table.index(name)] if table.has(name) else name] = values
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=SEPARATORS[source.separator or "comma"], lineterminator="\n"
    )
    writer.writerows(map(inert, row) for row in [columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()
