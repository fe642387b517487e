"""darknet's own files, which need their cfg."""

from collections.abc import Iterator
from typing import BinaryIO

from netrunner.config import Config
from netrunner.interop.darknet.body import (
    Order,
    Piece,
    byte_count,
    loaded_pieces,
    pieces,
    read_body,
)
from netrunner.interop.darknet.forks import in_dialect
from netrunner.interop.darknet.header import Header
from netrunner.interop.darknet.misreadings import refuse_misreadings
from netrunner.interop.darknet.reader import Reader
from netrunner.interop.darknet.size_mismatch import diagnose
from netrunner.layers.parts.data_shape import DataShape
from netrunner.model.fine_tuning import completed, is_loaded
from netrunner.model.saved import SavedModel
from netrunner.network.wiring import Network
from netrunner.support.errors import WeightsError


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
