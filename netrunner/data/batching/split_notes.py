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
        why = "every class needs its only example or group, or the weights have trained on them all"
        return [f"nothing can be held back for validation: {why}"] if wanted else []
    if facts.split_note:
        return [facts.split_note]
    if facts.groups is None:
        return _repeats(facts, held, "at earlier dates") if facts.in_time else []
    count, total = (len(np.unique(each)) for each in (facts.groups[held], facts.groups))
    note = f"validating on {count:,} of the {total:,} values of '{shortened(group or '')}'"
    if count == 1:
        note += "; with only one, a confidence interval needs folds in [data]"
    return [note, *_repeats(facts, held, "in other groups")]


def _repeats(facts: ExampleFacts, held: np.ndarray, where: str) -> list[str]:
    """They stay, since new data would repeat them as often."""
    trained, sample = np.sort(facts.contents[~held]), facts.contents[held][:_SAMPLE]
    share = np.mean(trained[np.searchsorted(trained, sample) % len(trained)] == sample)
    if share <= 0.05:
        return []
    repeats = f"{share:.0%} of the validation inputs are also in the training data, {where}"
    return [f"{repeats}; if they are accidental duplicates, the score will be too good"]


def overlap_notes(training: ExampleFacts, validation: ExampleFacts, noun: str) -> list[str]:
    """A validation file is used as it is, even where it repeats the training file."""
    if training.groups is not None and validation.groups is not None:
        shared, what = np.isin(validation.groups, training.groups), "the groups of "
    else:
        shared, what = np.isin(validation.keys(), training.keys()), ""
        shared &= np.isin(validation.contents, training.contents)
    count = counted(int(shared.sum()), f"validation {noun}")
    note = f"the training file also holds {what}{count}, so the score will be too good"
    return [note] if shared.any() else []


def flattering(trained: str) -> str:
    return f"{trained} scored here trained this model, so new data will score worse"
