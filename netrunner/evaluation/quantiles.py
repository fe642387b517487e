"""Any quantiles within those that a network was trained for."""

from collections.abc import Iterable, Sequence

import numpy as np

from netrunner.layers.cost import quantile_weights
from netrunner.network.wiring import Network
from netrunner.support.errors import NetrunnerError
from netrunner.support.wording import shortened


def trained_levels(network: Network) -> tuple[float, ...]:
    return max(loss.levels for loss in network.topology.losses)


def checked_levels(given: str | float | Iterable[float], network: Network) -> list[float]:
    """From a list, or from text such as `0.1,0.9` or `none`."""
    trained = trained_levels(network)
    pieces = given.split(",") if isinstance(given, str) else np.ravel(given).tolist()  # type: ignore[arg-type]
    try:
        levels = [] if pieces == ["none"] else sorted(set(map(float, pieces)))
    except (TypeError, ValueError):
        cause = f"can't read the quantiles '{shortened(str(given))}'"
        raise NetrunnerError(cause, "list them like 0.1,0.5,0.9, or write none") from None
    if levels and not trained:
        fix = "train one that ends in [cost] with type=quantile, as init writes for a forecast"
        raise NetrunnerError("this model gives no quantiles", fix)
    if outside := [level for level in levels if not trained[0] <= level <= trained[-1]]:
        raise NetrunnerError(
            f"this model has quantiles from {trained[0]:g} to {trained[-1]:g}, not {outside[0]:g}",
            "ask for some of those, or train with others in quantiles= of [cost]",
        )
    return levels


def choose_quantiles(
    columns: dict[str, np.ndarray],
    targets: Sequence[str],
    trained: Sequence[float],
    wanted: Sequence[float],
) -> None:
    """The wanted quantiles take the place of the trained ones among the columns."""
    for target in targets:
        names = (f"{target}_q{level:g}" for level in trained)
        quantiles = [columns.pop(name + "_" * (name in targets)) for name in names]
        for level in wanted:
            pairs = zip(quantile_weights(trained, level), quantiles, strict=True)
            name = f"{target}_q{level:g}"
            columns[name + "_" * (name in targets)] = np.sum([w * x for w, x in pairs if w], 0)
