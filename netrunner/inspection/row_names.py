"""What each row of a matrix reads, wherever that traces back to the data's columns."""

from collections import Counter

from netrunner.interop.metadata import names
from netrunner.layers.parts.parameter import Parameter
from netrunner.layers.route import Route
from netrunner.layers.topology import Source
from netrunner.network.members import without_member
from netrunner.weights import SavedModel

_READING_THE_LAYERS_INPUT = ("weights", "input.weights", "backward.input.weights")


def row_names(saved: SavedModel) -> dict[str, list[str]]:
    """By the matrix's name. Those that read only other layers' units are left out."""
    network, columns = saved.network, _named_columns(saved)
    named = {}
    for name, parameter in network.parameters.items():
        rows = _rows(saved, parameter, columns) if parameter.kind == "matrix" else []
        if len(rows) == parameter.shape[0]:
            named[name] = _numbered(rows)
    return named


def _numbered(rows: list[str]) -> list[str]:
    """Tells apart a column that is read several times, as it is with `rows_per_step`."""
    totals, seen, distinct = Counter(rows), Counter[str](), []
    for row in rows:
        seen[row] += 1
        distinct.append(f"{row} ({seen[row]} of {totals[row]})" if totals[row] > 1 else row)
    return distinct


def _rows(saved: SavedModel, matrix: Parameter, columns: dict[Source, list[str]]) -> list[str]:
    layer, part = saved.network.layers[matrix.layer], without_member(matrix.name).partition(".")[2]
    if part.endswith("static.weights"):
        return columns.get("static", [])
    if layer.reads_window:
        return columns.get("window", [])
    read = columns.get(saved.network.topology.sources[matrix.layer][0], [])
    if part not in _READING_THE_LAYERS_INPUT or not read:
        return []
    taps = matrix.shape[0] // len(read)
    return read if taps == 1 else [f"{each} (tap {tap})" for tap in range(taps) for each in read]


def _named_columns(saved: SavedModel) -> dict[Source, list[str]]:
    """For the feeds, and for the layers that pass their columns on, such as [route]."""
    network, given = saved.network, names(saved)
    columns: dict[Source, list[str]] = {}
    for feed, width in [("input", network.inputs), ("static", network.static_inputs)]:
        raw = given.get(f"{feed}_name", [])[:width]
        if not raw:
            continue
        if feed == "input" and network.topology.window_layer is not None:
            steps = range(1 - network.window_steps, 1)
            columns["window"] = [f"{each} (step {step})" for step in steps for each in raw]
        columns[feed] = []
        for position, each in enumerate(raw):
            table = network.parameters.get(f"0.labels.{feed}{position}.weights")
            columns[feed] += [f"{each} [{at}]" for at in range(table.shape[1])] if table else [each]
    mixing = {
        parameter.layer
        for name, parameter in network.parameters.items()
        if parameter.kind == "matrix" and ".labels." not in name
    }
    for index, sources in enumerate(network.topology.sources):
        layer = network.layers[index]
        if index in mixing or layer.pools_steps or columns.keys().isdisjoint(sources):
            continue
        if len(sources) == 1 or isinstance(layer, Route):
            joined = [
                name
                for source in sources
                for name in columns.get(source)
                or (f"layer {source} [{at}]" for at in range(network.source_widths[source]))
            ]
            if len(joined) == network.widths[index]:
                columns[index] = joined
    return columns
