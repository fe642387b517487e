"""Arrays get the recipe of a table or of sequences, by their shapes."""

import numpy as np

from netrunner.data.arrays.files import Arrays, is_one_hot, load_arrays
from netrunner.recipes import sequences, table
from netrunner.recipes.draft import Commented, Draft, Keys, head
from netrunner.recipes.request import InitRequest
from netrunner.support.errors import DataError

_MISSING_CLASSES = (-1, -100)  # as scikit-learn and PyTorch mark them
_MOST_CLASSES, _MOST_FLOAT_CLASSES = 100, 10
_LARGEST_SCALED, _SAMPLE = 10, 100_000


def draft(request: InitRequest) -> Draft:
    stored = load_arrays(request.source)
    x, y = stored["x"], stored["y"]
    findings = [f"  {name}: {values.dtype}, {values.shape}" for name, values in stored.items()]
    symbols = request.given("symbols") or (
        x.ndim == 2 and x.dtype.kind in "iu" and "lengths" in stored
    )
    has_steps = x.ndim == 3 - symbols
    per_step = has_steps and y.shape[1:2] == x.shape[1:2]
    arrays = Arrays.of(request.source, stored, symbols, classes=False, pooled=not per_step)
    task = request.options.task
    classes = task == "classify" if task else _are_classes(arrays, y.dtype)
    data: Keys = {"type": "arrays", "train": None, "task": "classify" if classes else "regress"}
    data |= request.column_keys()  # for `group`, and so that the others are refused
    steps = float(arrays.lengths.mean())
    if symbols:
        data["symbols"] = "ids"
        net, layers = sequences.symbolic(len(x), steps, x.max() > 500, pooled=not per_step)
    elif has_steps:
        net, layers = sequences.recurrent(len(x), steps, x.shape[2], per_step)
    else:
        net, layers, share = table.connected(len(x), x[0].size)
        data |= share
    if not symbols and _is_unscaled(arrays.inputs):
        fixed = Commented(0, "this layer only standardises x, whose values are large")
        layers.insert(0, ("batchnorm", {"learning_rate": fixed}))
    if not classes and _is_unscaled(arrays.targets):
        findings.append("y is used as it is, and its values are large: standardise it first")
    targets = 1 if is_one_hot(arrays.targets) else arrays.targets.shape[1]
    layers += head(targets if classes else None)
    summary = f"Predicts {'classes' if classes else 'numbers'} from arrays."
    return Draft(summary, net, data, layers, findings)


def _are_classes(arrays: Arrays, dtype: np.dtype) -> bool:
    values = np.unique(arrays.targets[~np.isnan(arrays.targets)])
    if values.tolist() == [-1, 1] or (values.tolist() == [-1, 0, 1] and not arrays.per_step):
        cause = "y holds -1, which may be a class or may mark a missing target"
        fix = "number the classes from 0; or if it marks a missing target, set task=classify in "
        raise DataError(cause, fix + "[data]; or for numbers, task=regress", arrays.path)
    ids = values[~np.isin(values, _MISSING_CLASSES)]
    most = _MOST_FLOAT_CLASSES if dtype.kind == "f" else _MOST_CLASSES
    return bool(len(ids) > 1 and ((ids % 1 == 0) & (ids >= 0) & (ids < most)).all())


def _is_unscaled(rows: np.ndarray) -> bool:
    """Whether any column's values are usually large."""
    sample = np.ma.masked_invalid(rows[:: rows.size // _SAMPLE + 1], copy=True)
    return bool((np.abs(sample).mean(0, float) > _LARGEST_SCALED).filled(False).any())
