"""darknet's own files, which need their cfg."""

from collections.abc import Iterator
from typing import BinaryIO

from netrunner.config import Config
from netrunner.errors import WeightsError
from netrunner.layers.scope import DataShape
from netrunner.network import Network
from netrunner.weights.body import Order, Piece, byte_count, pieces, read_body
from netrunner.weights.fine_tuning import completed, is_loaded, loaded_pieces
from netrunner.weights.forks import in_dialect
from netrunner.weights.header import Header
from netrunner.weights.misfit import diagnose
from netrunner.weights.misreadings import refuse_misreadings
from netrunner.weights.reader import Reader
from netrunner.weights.saved import SavedModel


def read_bare(
    file: BinaryIO,
    source: object,
    config: Config,
    dialect: str | None,
    shape: DataShape | None,
    order: Order = "C",
) -> SavedModel:
    size, header = file.seek(0, 2), Header.read(file, source)
    dialect = dialect or header.dialect
    refuse_misreadings(config, dialect)
    network = Network(in_dialect(config, dialect), shape)
    _refuse_placeless(network, dialect, source)
    layouts = list(_layouts(network, dialect))
    fitting = [layout for layout in layouts if header.size + byte_count(layout) == size]
    if not fitting:
        expected = header.size + byte_count(layouts[0])
        suspect, fix = diagnose(config, shape, dialect, size - header.size)
        cause = f"the file has {size:,} bytes, but {config.source} needs {expected:,}: {suspect}"
        raise WeightsError(cause, fix, source)
    arrays = read_body(
        Reader(file, source, summed=False).fill, fitting[0], header.transposed, order
    )
    for name in [name for name in arrays if name.endswith(".mean")]:
        mass = arrays[name.removesuffix("mean") + "mass"] = arrays[name].copy()
        mass[...] = 1  # darknet's rolling statistics count in full
    step = header.seen // config.net.rows_per_update
    return SavedModel(
        network, completed(network, arrays), step=step, seen=header.seen, dialect=dialect
    )


def _refuse_placeless(network: Network, dialect: str, source: object) -> None:
    placed = {piece.parameter for piece in pieces(network, dialect)}
    for name, parameter in network.parameters.items():
        if parameter not in placed and is_loaded(network, parameter) and not name.endswith(".mass"):
            section = network.layers[parameter.layer].section
            raise WeightsError(
                f"{source} is a bare darknet file, and darknet has no '{name}' in a [{section}]",
                "use the cfg that it was trained with, or add dontload=1 to start this layer fresh",
                network.config.where(parameter.layer),
            )


def _layouts(network: Network, dialect: str) -> Iterator[list[Piece]]:
    layout = loaded_pieces(network, dialect)
    yield layout
    # Until December 2019 AlexeyAB saved no bias for [batchnorm], under the same header.
    layers = enumerate(network.layers)
    biases = {f"{index}.bias" for index, layer in layers if layer.section == "batchnorm"}
    yield [piece for piece in layout if piece.parameter.name not in biases]
