"""What a user should know about the examples that validate."""

import numpy as np

from netrunner.data.batching.facts import ExampleFacts
from netrunner.support.wording import counted, shortened


def split_notes(facts: ExampleFacts, held: np.ndarray, group: str | None) -> list[str]:
    if facts.groups is None or not held.any():
        return []
    count, total = (len(np.unique(each)) for each in (facts.groups[held], facts.groups))
    note = f"holding back {count:,} of the {total:,} values of '{shortened(group or '')}'"
    return [note + "; others may score very differently, which folds would show" * (count == 1)]


def overlap_notes(training: ExampleFacts, validation: ExampleFacts, noun: str) -> list[str]:
    """A validation file is used as it is, even where it repeats the training file."""
    if training.groups is not None and validation.groups is not None:
        shared, where = np.isin(validation.groups, training.groups), "of a group in"
    else:
        shared, where = np.isin(validation.keys(), training.keys()), "also in"
        shared &= np.isin(validation.contents, training.contents)
    count = counted(int(shared.sum()), f"validation {noun}")
    return [f"{count} {where} the training file, which flatters the score"] * bool(shared.any())
