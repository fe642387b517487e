"""What `eval --plot` draws: confusion matrices, and predicted values against actual ones."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from netrunner.data.batching.examples import Examples
from netrunner.data.target_codec import TargetCodec
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.metrics import NumberTally
from netrunner.evaluation.plots import BLUE, MAX_PANELS, drawing, literal, tidy
from netrunner.evaluation.scores import outputs_on

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS, _MOST_CLASSES, _MOST_COUNTED = 4000, 40, 15


def plot_scores(
    weights: Arena, codec: TargetCodec, examples: Examples, report: dict[str, Any], path: Path
) -> None:
    """A panel for each of the first few targets."""
    pairs = _guesses_and_truths(weights, codec, examples.thinned(_MOST_POINTS))
    columns = list(report["columns"].items())[:MAX_PANELS]
    across = min(len(columns), 3)
    down = -(-len(columns) // across)
    with drawing(path, 1 + 5.5 * across, 5.5 * down) as figure:
        for index, (name, scores) in enumerate(columns):
            axes = figure.add_subplot(down, across, index + 1)
            if name in pairs:
                _draw_pairs(axes, *pairs[name])
            else:
                _draw_classes(axes, scores)
            axes.set_title(literal(name), loc="left")


def _guesses_and_truths(
    weights: Arena, codec: TargetCodec, examples: Examples
) -> dict[str, np.ndarray]:
    for loss, *spans in weights.network.objective.parts():
        if loss.target_kind == "numbers":
            tally = NumberTally(codec, loss, *spans)
            values = (tally.values(*each) for each in outputs_on(Predictor(weights), examples))
            pairs = np.hstack([(loss.decode(guessed), truth) for guessed, truth in values])
            pairs = pairs[:, :: pairs.shape[1] // _MOST_POINTS | 1]
            return {each.name: pairs[..., at] for at, each in enumerate(codec.number_targets)}
    return {}


def _draw_pairs(axes: "Axes", guesses: np.ndarray, truths: np.ndarray) -> None:
    axes.scatter(truths, guesses, s=10, color=BLUE, alpha=0.5, linewidths=0)
    middle = float(np.nanmedian(guesses))
    axes.axline((middle, middle), slope=1, color="black", linewidth=0.8)
    axes.set(xlabel="actual", ylabel="predicted")
    tidy(axes)


def _draw_classes(axes: "Axes", scores: dict[str, Any]) -> None:
    """Of many classes, those with the most mistakes."""
    examples, recalls = np.array(scores["examples"]), np.array(scores["recall"], float)
    mistakes = np.nan_to_num(examples * (1 - recalls))
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES])
    labels = [literal(scores["labels"][at])[:24] for at in shown]
    places, size = range(len(shown)), 9 if len(shown) <= _MOST_COUNTED else 6
    axes.set_yticks(places, labels, fontsize=size)
    if "confusion" not in scores:
        axes.barh(places, mistakes[shown], color=BLUE)
        axes.set(xlabel="mistakes")
        return
    counts = np.array(scores["confusion"])[np.ix_(shown, shown)]
    shares = counts / np.maximum(examples[shown, None], 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(places, labels, rotation=45, ha="right", fontsize=size)
    axes.set(xlabel="predicted", ylabel="true")
    for row, column in zip(*np.nonzero(counts * (len(shown) <= _MOST_COUNTED)), strict=True):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=colour)
