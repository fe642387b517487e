"""Why a bare file is not the size that its cfg asks for."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import Any

from netrunner.config import Config
from netrunner.interop.darknet.body import Piece, byte_count, loaded_pieces
from netrunner.interop.darknet.forks import TITLES, in_dialect
from netrunner.interop.darknet.header import DIALECTS
from netrunner.layers import LAYERS
from netrunner.layers.dropout import Dropout
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError

_CELLS = ("rnn", "lstm", "gru")
_FIX = "use the cfg that it was trained with"


def diagnose(config: Config, shape: DataShape | None, dialect: str, body: int) -> tuple[str, str]:
    """The likeliest reason that the body has this many bytes, and its fix."""

    def layout_of(config: Config, dialect: str) -> list[Piece]:
        return loaded_pieces(Network(in_dialect(config, dialect), shape), dialect)

    if body % 4:
        return "it ends in the middle of a number", "copy or download it again"
    for other in DIALECTS:
        if other != dialect and byte_count(layout_of(config, other)) == body:
            suspect = f"it would fit as {TITLES[other]} reads the cfg"
            return suspect, f"if that fork wrote it, pass --dialect {other}"
    network = Network(in_dialect(config, dialect), shape)
    layout = layout_of(config, dialect)
    if change := _one_change_away(network, dialect, body - byte_count(layout)):
        index, setting = change
        return f"it would fit if {_named(config, index)} {setting}", _FIX
    return _where_it_ends(config, layout, body)


def _where_it_ends(config: Config, layout: Sequence[Piece], body: int) -> tuple[str, str]:
    by_layer = groupby(layout, lambda piece: piece.parameter.layer)
    sizes = {index: byte_count(list(pieces)) for index, pieces in by_layer}
    for (index, size), end in zip(sizes.items(), accumulate(sizes.values()), strict=True):
        if end - size == body:
            suspect = f"it ends just before {_named(config, index)}"
            return suspect, f"{_FIX}, or add dontload=1 to the layers that it lacks"
        if end > body:
            return f"it ends inside {_named(config, index)}", f"{_FIX}, or copy the file again"
    left = body - byte_count(layout)
    last = f" after {_named(config, max(sizes))}" if sizes else ""
    return f"{left:,} bytes are left over{last}", _FIX


def _one_change_away(network: Network, dialect: str, surplus: int) -> tuple[int, str] | None:
    """A layer and a change to it that would make the layout `surplus` bytes longer."""
    config = network.config
    # Each guess traces the network again, which a deep one is not worth.
    suspects = list(enumerate(config.layers)) if len(config.layers) <= 16 else []

    def size_with(index: int, section: str | None = None, /, **changes: Any) -> int:
        layers = list(config.layers)
        kind = LAYERS[section or layers[index].section]
        layers[index] = kind.model_construct(None, **vars(layers[index]) | changes)
        # A softmax's groups may object to the new width.
        kept = [Dropout(name=each.name) if each.section == "softmax" else each for each in layers]
        try:
            changed = Network(replace(config, layers=tuple(kept)))
        except ConfigError:
            return 0
        return byte_count(loaded_pieces(changed, dialect))

    for index, layer in suspects:
        options = vars(layer)
        if layer.dontload and size_with(index, dontload=False) == size_with(index) + surplus:
            return index, "had no dontload"
        if "batch_normalize" in options:
            flag = not options["batch_normalize"]
            if size_with(index, batch_normalize=flag) == size_with(index) + surplus:
                return index, f"had batch_normalize={flag:d}"
        for section in _CELLS if layer.section in _CELLS else ():
            if size_with(index, section) == size_with(index) + surplus:
                return index, f"were a [{section}]"
    for index, layer in suspects:
        if layer.section not in ("connected", *_CELLS):
            continue
        tied = vars(layer).get("hidden") == vars(layer)["output"]
        keys = ("output", "hidden") if tied else ("output",)
        # The size is a quadratic in the width, so three points give it.
        one, two, three = (size_with(index, **dict.fromkeys(keys, n)) for n in (1, 2, 3))
        wanted, curve = size_with(index) + surplus, (three - 2 * two + one) // 2
        slope = two - one - 3 * curve
        width = _whole_root(curve, slope, one - slope - curve - wanted)
        if width:
            return index, f"had output={width}"
    return None


def _whole_root(a: int, b: int, c: int) -> int | None:
    """The positive whole x with a x² + b x + c = 0, where a and b are not negative."""
    if c >= 0 or not (a or b):
        return None
    x = round(-2 * c / (b + (b * b - 4 * a * c) ** 0.5))
    return x if a * x * x + b * x + c == 0 else None


def _named(config: Config, index: int) -> str:
    line = config.where(index).line
    place = f" on line {line}" if line else ""
    return f"layer {index} ([{config.layers[index].section}]{place})"
