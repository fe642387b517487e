"""The error-to-signal ratio of a model's sound, beside that of the best plain gain."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from netrunner.data.batching.splitting import BLOCKS
from netrunner.data.effect.codec import EffectCodec, ScoredSound
from netrunner.data.effect.latency import best_match, overlap
from netrunner.data.effect.takes import Take, describe_move
from netrunner.engine.arena import Arena
from netrunner.evaluation.effects import EffectRunner
from netrunner.evaluation.scorecard import MODEL, Scorecard, Sums
from netrunner.support.errors import DataError
from netrunner.support.terminal import note

_REACH = 128  # samples from the measured latency within which the model's output may match better
_MATCHING = 0.5  # a correlation; a model that is further off says nothing of the latency


class Rendering(NamedTuple):
    """The scored part of a take, all in step."""

    dry: np.ndarray
    wet: np.ndarray
    output: np.ndarray


def renderings(weights: Arena, codec: EffectCodec, scored: ScoredSound) -> Iterator[Rendering]:
    """Each take runs as one sequence."""
    for take in scored.takes:
        output = EffectRunner(weights, codec, take.pair.knobs)(take.dry[:, None])[:, 0]
        if not scored.aligned:
            take, output = _aligned_with(output, take)
        yield Rendering(*(each[take.first :] for each in (take.dry, take.wet, output)))


def score_sound(rendered: list[Rendering], source: object) -> Scorecard:
    card, total = Scorecard(_scores), sum(len(each.dry) for each in rendered)
    sums, done = np.zeros((4, BLOCKS)), 0
    for dry, wet, output in rendered:
        gain = _power(wet, dry) / (_power(dry, dry) or 1)
        edges = (np.arange(BLOCKS + 1) * total // BLOCKS - done).clip(0, len(dry))
        for block, part in enumerate(map(slice, edges[:-1], edges[1:])):
            signals = (output[part] - wet[part], gain * dry[part] - wet[part], wet[part])
            sums[:, block] += [*(_power(each, each) for each in signals), len(wet[part])]
        done += len(dry)
    if not sums[2].any():
        raise DataError("the scored part of the target is silent", "check it, and --from", source)
    for model, naive, *rest in sums.T:
        errors = {MODEL: model, "best plain gain": naive}
        card.add_block({name: {"sound": np.array([x, *rest])} for name, x in errors.items()})
    return card


def _power(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.einsum("i,i", one, other, dtype=float))


def _scores(sums: Sums) -> dict[str, Any]:
    error, signal, count = sums["sound"].tolist()
    return {"esr": error / signal if signal > 0 else np.nan, "scored": round(count)}


def _aligned_with(output: np.ndarray, take: Take) -> tuple[Take, np.ndarray]:
    """Another session has another latency, which the model's own output shows to the sample."""
    excerpts = overlap(output, take.wet, take.latency)
    loudest = int(np.abs(excerpts[1]).argmax()) if len(excerpts[1]) else 0
    near = slice(max(loudest - (1 << 19), 0), loudest + (1 << 19))
    lag, correlation = best_match(excerpts[0][near], excerpts[1][near], _REACH)
    lag, sign = (lag, np.sign(correlation)) if abs(correlation) > _MATCHING else (0, 1)
    latency = take.latency + lag
    if change := describe_move(latency, sign):
        note(f"{take.name}: to line up with the model's output, it was {change}")
    return take.aligned(latency, sign), overlap(output, take.wet, latency)[0]
