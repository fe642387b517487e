"""Draws symbols from a text model, one after another."""

from collections.abc import Iterator
from math import inf, isfinite, log

import numpy as np

from netrunner.data.text.codec import TextCodec
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.predictor import require_finite
from netrunner.engine.stepper import Stepper
from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import note_once_each

_BLOCK_VALUES = 1 << 15  # random numbers drawn at once


class Sampler(Stepper):
    """Gives logits. Worth keeping between short texts, which take less time than its set-up."""

    def __init__(self, weights: Arena) -> None:
        super().__init__(weights, weights.network.objective.first_layer)


def continue_text(
    sampler: Sampler,
    codec: TextCodec,
    prompt: str,
    length: int,
    temperature: float | None = None,
    top_k: int | None = None,
    seed: int | None = None,
) -> Iterator[str]:
    """What follows the prompt, a piece at a time."""
    vocabulary, softmax, notes = codec.vocabulary, sampler.network.objective.softmax, list[str]()
    codec.check(sampler.network)
    assert softmax is not None
    temperature = softmax.temperature if temperature is None else temperature
    limits = [("length", length, 0), ("temperature", temperature, 0)]
    for name, value, least in [*limits, ("top_k", top_k, 1), ("seed", seed, 0)]:
        if value is not None and not (value >= least and isfinite(min(value, 1e309))):
            raise NetrunnerError(f"{name} is {value}", f"give a number from {least} up")
    ids = codec.encode_prompt(prompt, notes)
    note_once_each(notes)
    blocks = sample(
        sampler, ids, length, temperature, top_k, seed, skip_first=vocabulary.has_unknown
    )
    return vocabulary.spell(blocks, prompt)


def sample(
    sampler: Sampler,
    prompt: np.ndarray,
    length: int,
    temperature: float = 1.0,
    top_k: int | None = None,
    seed: int | None = None,
    *,
    least_probability: float = 0.0,
    skip_first: bool = False,
) -> Iterator[list[int]]:
    """Blocks of the ids that follow the prompt, which has at least one.

    `temperature` replaces the softmax's own, and 0 takes the likeliest symbol. `least_probability`
    rules out unlikely symbols, and `skip_first` the symbol 0.

    Adding Gumbel noise to the logits and taking the largest draws from their softmax exactly, and
    the noise can be made ahead of time, so a symbol costs two NumPy calls.
    """
    network, random, size = sampler.network, np.random.default_rng(seed), sampler.network.outputs
    sampler.set_state({})
    for start in range(0, len(prompt) - 1, network.rows_per_call):
        ids = prompt[:-1][start : start + network.rows_per_call]
        sampler(Batch(Packing.of(1, len(ids)), ids, carry=np.ones(1)))
    logits = sampler(Batch(Packing.of(1, 1), prompt[-1:], carry=np.ones(1)))

    skip_first = skip_first and size > 1
    top_k = top_k if top_k and top_k < size - skip_first else None
    limited = temperature > 0 and bool(top_k or least_probability)
    chosen, again, block = np.zeros((1, 1), np.float32), sampler.again, _BLOCK_VALUES // size + 1
    for done in range(0, length, block):
        noise = _gumbel(random, (min(block, length - done), 1, size), temperature)
        noise[..., :skip_first] = -inf
        drawn = []
        for scores in noise:
            scores += logits
            if limited:
                lowest = _lowest(logits[0, skip_first:], temperature, top_k, least_probability)
                np.putmask(scores, logits < lowest, -inf)
            chosen[0, 0] = symbol = scores.argmax()
            drawn.append(symbol)
            logits = again(chosen)
        require_finite(noise.max(2))
        yield np.array(drawn).tolist()


def _gumbel(random: np.random.Generator, shape: tuple[int, ...], scale: float) -> np.ndarray:
    noise = random.standard_exponential(shape, np.float32)
    np.log(np.maximum(noise, 1e-30, out=noise), out=noise)
    noise *= -min(scale, 1e30)
    return noise


def _lowest(logits: np.ndarray, temperature: float, top_k: int | None, probability: float) -> float:
    """The least logit that may be drawn."""
    lowest = -inf
    if top_k:
        ranked = logits.copy()
        ranked.partition(-top_k)
        lowest = ranked[-top_k]
    if probability:
        largest = logits[logits.argmax()]
        total = np.exp((logits - largest) / temperature).sum()
        lowest = max(lowest, largest + min(temperature * log(probability * total), 0))
    return lowest
