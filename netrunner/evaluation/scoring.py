"""Scores any type of data, from a file or as training held it back."""

from pathlib import Path
from typing import Any, cast

from netrunner.data.codec import Codec
from netrunner.data.sources import DataSource, name_of
from netrunner.data.text.training import ScoredText
from netrunner.engine.arena import Arena
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.scorecard import Scorecard
from netrunner.evaluation.text_scores import score_text
from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import note_once_each


def evaluate(
    weights: Arena,
    codec: Codec,
    source: DataSource,
    start: str | None,
    window: int | None,
    plot: Path | None,
) -> dict[str, Any]:
    """What `eval --json` prints. `start` is `--from`."""
    codec.check(weights.network)
    scored, notes = codec.scored_data(source, weights.network.config, start)
    note_once_each(notes)
    if plot and isinstance(scored, ScoredText):
        raise NetrunnerError("a text model's scores have no plot", "leave out --plot")
    if codec.kind == "effect":
        return _evaluate_sound(weights, codec, scored, name_of(source), plot)
    report = score(Predictor(weights), codec, scored, name_of(source), window).report()
    if plot:
        from netrunner.evaluation.score_plots import plot_scores

        plot_scores(weights, cast(Any, codec), scored, report, plot)
    return report


def _evaluate_sound(
    weights: Arena, codec: Any, scored: Any, source: str, plot: Path | None
) -> dict[str, Any]:
    from netrunner.evaluation.effect_plots import plot_sound  # these load the sound libraries
    from netrunner.evaluation.effect_scores import renderings, score_sound

    rendered = list(renderings(weights, codec, scored))
    report = score_sound(rendered, source).report()
    if plot:
        plot_sound(rendered, codec.sample_rate, report["esr"], plot)
    return report


def score(
    predictor: Predictor,
    codec: Any,
    scored: Any,
    source: object,
    window: int | None = None,
    brief: bool = False,
) -> Scorecard:
    """`scored` is as the codec's `scored_data` gives it. `brief` skips loss and baselines."""
    if isinstance(scored, ScoredText):
        return score_text(predictor.weights, *scored, window)
    if codec.kind == "effect":
        from netrunner.evaluation.effect_scores import renderings, score_sound

        return score_sound(list(renderings(predictor.weights, codec, scored)), source)
    from netrunner.evaluation.scores import score_examples  # text needs none of what this imports

    return score_examples(predictor, scored, codec, source, brief)


def calibrated(predictor: Predictor, codec: Codec, held_back: Any) -> Codec:
    """With whatever it learns from the model's errors on the validation data."""
    if codec.kind in ("text", "effect"):
        return codec
    from netrunner.evaluation.scores import outputs_on

    return codec.calibrated(outputs_on(predictor, held_back), predictor.network)
