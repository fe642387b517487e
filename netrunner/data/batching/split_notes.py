"""What a user should know about the examples that validate."""

import numpy as np

from netrunner.data.batching.facts import ExampleFacts
from netrunner.support.wording import counted, shortened

_SAMPLE = 2000


def split_notes(
    facts: ExampleFacts, held: np.ndarray, group: str | None, wanted: bool
) -> list[str]:
    """`wanted` is whether the config asks for some to be held back."""
    if not held.any():
        why = "each class keeps one example or group, and what has trained can't validate"
        return [f"nothing can be held back: {why}"] * wanted
    if facts.groups is None:
        return _repeats(facts, held, "earlier dates") if facts.in_time else []
    count, total = (len(np.unique(each)) for each in (facts.groups[held], facts.groups))
    note = f"holding back {count:,} of the {total:,} values of '{shortened(group or '')}'"
    note += "; the score of one has no range, and folds would give it one" * (count == 1)
    return [note, *_repeats(facts, held, "other groups")]


def _repeats(facts: ExampleFacts, held: np.ndarray, where: str) -> list[str]:
    """They stay, since new data would repeat them as often."""
    trained, sample = np.sort(facts.contents[~held]), facts.contents[held][:_SAMPLE]
    share = np.mean(trained[np.searchsorted(trained, sample) % len(trained)] == sample)
    repeats = f"{share:.0%} of the validation inputs also train, under {where}"
    return [f"{repeats}; if those are accidental copies, the score will mislead"] * bool(
        share > 0.05
    )


def overlap_notes(training: ExampleFacts, validation: ExampleFacts, noun: str) -> list[str]:
    """A validation file is used as it is, even where it repeats the training file."""
    if training.groups is not None and validation.groups is not None:
        shared, where = np.isin(validation.groups, training.groups), "of a group in"
    else:
        shared, where = np.isin(validation.keys(), training.keys()), "also in"
        shared &= np.isin(validation.contents, training.contents)
    count = counted(int(shared.sum()), f"validation {noun}")
    return [f"{count} {where} the training file, which flatters the score"] * bool(shared.any())


def flattering(trained: str) -> str:
    return f"{trained} scored here trained this model, so new data will score worse"
