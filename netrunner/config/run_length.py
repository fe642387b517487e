"""A longer or a shorter run along the same learning-rate schedule."""

from collections.abc import Mapping
from typing import Any

_COUNTS_OF_UPDATES = ("max_batches", "burn_in", "eval_every", "step", "sgdr_cycle")


def rescaled_schedule(net: Mapping[str, Any], factor: float) -> dict[str, Any]:
    """The keys of [net] that change when its run is `factor` times as long."""
    changes: dict[str, Any] = {
        key: max(round(net[key] * factor), 1) for key in _COUNTS_OF_UPDATES if net.get(key)
    }
    if net.get("steps"):
        changes["steps"] = [round(each * factor) for each in net["steps"]]
    if net.get("epochs"):
        changes["epochs"] = float(f"{net['epochs'] * factor:.3g}")
    return changes
