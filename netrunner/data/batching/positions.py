"""The random choice of validation examples.

Each has a position between 0 and 1, from a hash of its contents or its group, and those with the
lowest in each class are held back. So its side depends on neither `seed` nor its place in the file.
"""

from collections.abc import Mapping

import numpy as np

from netrunner.data.batching.facts import Classes, ExampleFacts
from netrunner.data.batching.hashing import combined

LARGE_CLASS = 20_000  # in these, chance alone holds back very nearly the right share


def positions_of(facts: ExampleFacts, seed: int) -> np.ndarray:
    """Examples that share one stay on one side. In time order they are dates."""
    if facts.in_time:
        return np.asarray(facts.seconds)
    hashes = combined(facts.keys(), np.array([seed]))
    positions = np.right_shift(hashes, np.uint64(11), out=hashes) / float(1 << 53)
    if facts.groups is not None:  # a group that is most of the data comes last, and so trains
        commonest = positions == np.partition(positions, len(positions) // 2)[len(positions) // 2]
        positions[commonest & (commonest.mean() > 0.5)] = 1
    return positions


def below_cuts(
    facts: ExampleFacts, positions: np.ndarray, cuts: Mapping[str, float], usual: float
) -> np.ndarray:
    codes, names = _strata(facts, positions)
    return positions < np.array([cuts.get(name, usual) for name in names])[codes]


def choose_fold(
    facts: ExampleFacts, positions: np.ndarray, candidates: np.ndarray, fraction: float, fold: int
) -> tuple[np.ndarray, dict[str, float]]:
    """This fold's examples, and for each small class the position at which the first fold ends."""
    codes, names = _strata(facts, positions)
    held = (positions >= fold * fraction) & (positions < (fold + 1) * fraction) & candidates
    small = np.bincount(codes, minlength=len(names)) < LARGE_CLASS
    ranked = np.flatnonzero(candidates & (small | (facts.groups is not None))[codes])
    if not len(ranked):
        return held, {}
    # A unit is a group, an example with its copies, or a lone example.
    units, examples, unit_of = np.unique(positions[ranked], return_index=True, return_inverse=True)
    by_class = np.argsort(codes[ranked[examples]], kind="stable")
    units, classes = units[by_class], codes[ranked[examples]][by_class]
    present, starts = np.unique(classes, return_index=True)
    folds = _folds_in_turn(classes, starts, fraction, _turns(facts, codes, classes, units))
    folds[units == 1] = -1
    held[ranked] = (folds == fold)[np.argsort(by_class)][unit_of]
    counts = np.add.reduceat(folds == 0, starts, dtype=int)
    is_whole = counts == np.diff(starts, append=len(units))
    cuts = np.where(is_whole, np.nextafter(units[starts], 1), units[starts + counts - is_whole])
    return held, {names[code]: cut for code, cut in zip(present, cuts.tolist(), strict=True)}


def _turns(
    facts: ExampleFacts, codes: np.ndarray, classes: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """The order in which units are dealt to the folds; -1 for a class's only one, which trains.

    Groups and logs of several classes come first, since they test more than one.
    """
    several = len(facts.classes.names) if facts.classes else 0
    grouped, alone = facts.groups is not None, np.bincount(classes)[classes] == 1
    first = (classes == several) & ~alone & (grouped or facts.names is not None)
    # A class's only group can be spared after all, if the class is also in a group of several.
    last = alone & (units < 1) & grouped & np.isin(classes, facts.class_codes[codes == several])
    dealt = np.concatenate([np.flatnonzero(each) for each in (first, ~first & ~alone, last)])
    turns = np.full(len(classes), -1)
    turns[dealt] = np.arange(len(dealt))
    return turns


def _folds_in_turn(
    classes: np.ndarray, starts: np.ndarray, fraction: float, turns: np.ndarray
) -> np.ndarray:
    """A fold for each of some sorted classes' units, ascending within a class; -1 for none.

    Dealing them out like cards, across the classes, gives each fold its share of small ones too.
    """
    due = np.round(turns * fraction, 9)  # units that each fold is owed by then
    folds = np.where(turns < 0, -1, np.round((np.ceil(due) - due) / fraction, 6).astype(int))
    folds = folds[np.lexsort((folds, classes))]
    lasts = np.append(starts[1:], len(classes)) - 1
    folds[lasts[(folds[lasts] == folds[starts]) & (lasts > starts)]] = -1  # a class keeps one
    return folds


def _strata(facts: ExampleFacts, positions: np.ndarray) -> Classes:
    """The classes, and a last one named "" for groups and copies that hold several."""
    codes, names = facts.class_codes, [*(facts.classes.names if facts.classes else ()), ""]
    codes = np.where(codes < 0, np.int32(len(names) - 1), codes)
    if facts.classes and not np.diff(np.sort(positions)).all():
        order = np.argsort(positions)
        differs = (np.diff(positions[order]) == 0) & (np.diff(codes[order]) != 0)
        codes[np.isin(positions, positions[order[1:][differs]])] = len(names) - 1
    return Classes(codes, names)
