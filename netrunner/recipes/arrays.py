"""Arrays get the recipe of a table or of sequences, by their shapes."""

import numpy as np

from netrunner.data.arrays.files import is_one_hot, load_arrays
from netrunner.recipes import sequences, table
from netrunner.recipes.draft import Draft, Keys, head
from netrunner.recipes.request import InitRequest


def draft(request: InitRequest) -> Draft:
    arrays = load_arrays(request.source)
    x, y = arrays["x"], arrays["y"]
    symbols = request.given("symbols") or (
        x.ndim == 2 and x.dtype.kind in "iu" and "lengths" in arrays
    )
    has_steps = x.ndim == 3 - symbols
    per_step = has_steps and y.shape[1:2] == x.shape[1:2]
    targets = y.reshape(-1, y.shape[-1] if y.ndim > 1 + per_step else 1)
    one_hot = is_one_hot(targets)
    classes = one_hot or (y.dtype.kind in "biu" and y.max() < 100 and y.min() >= -1)
    classes = request.options.task == "classify" if request.options.task else classes
    data: Keys = {"type": "arrays", "train": None, "task": "classify" if classes else "regress"}
    steps = float(np.mean(arrays.get("lengths", x.shape[1] if has_steps else 1)))
    if symbols:
        data["symbols"] = "ids"
        net, layers = sequences.symbolic(len(x), steps, x.max() > 500, pooled=not per_step)
    elif has_steps:
        net, layers = sequences.recurrent(len(x), steps, x.shape[2], per_step)
    else:
        net, layers, share = table.connected(len(x), x[0].size)
        data |= share
    findings = [f"  {name}: {values.dtype}, {values.shape}" for name, values in arrays.items()]
    for name, values in [("x", x)] * (not symbols) + [("y", y)] * (not classes):
        if np.nanmean(np.abs(values[:10_000], dtype=float)) > 10:
            findings.append(
                f"arrays are used as they are, and {name} would train better scaled to about 1"
            )
    layers += head((1 if one_hot else targets.shape[1]) if classes else None)
    return Draft(
        f"Predicts {'classes' if classes else 'numbers'} from arrays.", net, data, layers, findings
    )
