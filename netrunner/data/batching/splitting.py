"""Which examples train, and which are held back to validate.

Each has a position between 0 and 1, from a hash of its contents or its group, and those with the
lowest in each class are held back. So its side depends on neither `seed` nor its place in the file.
"""

from typing import NamedTuple

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.facts import Classes, ExampleFacts
from netrunner.data.batching.hashing import combined
from netrunner.data.split_record import Fingerprint, SplitRecord
from netrunner.support.errors import ConfigError

BLOCKS = 20  # independent parts of the validation data, which give each score its range
_TIME_BLOCKS = 10
_LARGE_CLASS = 20_000  # in these, chance alone holds back very nearly the right share


class ExampleSplit(NamedTuple):
    training: np.ndarray
    held_back: np.ndarray
    blocks: np.ndarray  # each example's
    record: SplitRecord


def held_fraction(config: Config) -> float:
    """With folds, that of each."""
    options = config.data_options
    if config.has_source("valid") or config.fold is None:
        return 0.0
    return 1 / options.folds if options.folds else options.valid_fraction


def latest_fraction(config: Config) -> float:
    """As `held_fraction`, in time order, where each fold needs rows before it to train on."""
    options = config.data_options
    if options.folds and held_fraction(config):
        return min(options.valid_fraction or 1, 1 / (options.folds + 1))
    return held_fraction(config)


def split_examples(
    config: Config, facts: ExampleFacts, earlier: SplitRecord | None
) -> ExampleSplit:
    """`earlier` is the starting weights' record. What trained them still trains."""
    fraction, whole = (latest_fraction if facts.in_time else held_fraction)(config), None
    seed = earlier.seed if earlier else config.data_options.split_seed
    positions, candidates = _positions(facts, seed), facts.usable
    if earlier and (whole := earlier.all_trained):
        candidates = candidates & ~_with_their_like(positions, _recognised(whole, facts))
    examples = Fingerprint.of(facts.contents)
    record = SplitRecord(examples=examples, fraction=fraction, seed=seed, all_trained=whole)
    training, held = facts.usable, np.zeros(len(positions), bool)
    if fraction and facts.in_time:
        training, held, record = _split_in_time(config, facts, candidates, record, earlier)
    elif fraction and earlier and (kept := _held_by(earlier, facts, positions) & candidates).any():
        held, record = kept, record.updated(fraction=earlier.fraction, cuts=earlier.cuts)
    elif fraction:
        if earlier:
            candidates = candidates & ~_recognised(earlier.examples, facts)
        held, cuts = _deal(config, facts, positions, candidates)
        record = record.updated(cuts=cuts)
    if not held.any():
        record = record.updated(fraction=0, all_trained=examples)
    return ExampleSplit(training & ~held, held, blocks_of(facts, held, positions), record)


def trained_examples(record: SplitRecord, facts: ExampleFacts) -> np.ndarray:
    """True for those that are known to have trained the weights with this record."""
    trained = _recognised(record.examples, facts)
    if trained.any():
        trained &= ~_held_by(record, facts, _positions(facts, record.seed))
    if record.all_trained:
        trained |= _recognised(record.all_trained, facts)
    return trained & facts.usable


def blocks_of(
    facts: ExampleFacts, chosen: np.ndarray, positions: np.ndarray | None = None
) -> np.ndarray:
    """Numbers the chosen examples so that those of a group, of a time or alike share a number."""
    values, most = (_positions(facts, 0) if positions is None else positions)[chosen], BLOCKS
    if facts.groups is not None and len(values) and not np.ptp(values):
        values = facts.contents[chosen]  # one group can only be compared with itself
    elif facts.in_time:
        most = _TIME_BLOCKS
    distinct = np.unique(values[:: len(values) // _LARGE_CLASS + 1])
    count, blocks = min(most, len(distinct)), np.zeros(len(chosen), np.int8)
    edges = distinct[np.arange(1, count) * len(distinct) // max(count, 1)]
    blocks[chosen] = np.searchsorted(edges, values, "right")
    return blocks


def split_by_seed(config: Config, facts: ExampleFacts) -> np.ndarray:
    """The examples that weight files of format versions 1 and 2 held back."""
    random, fraction = np.random.default_rng([config.net.seed, 0]), held_fraction(config)
    classes = _class_codes(facts)[facts.usable]
    sizes = np.unique(classes, return_counts=True)[1]
    due = np.ceil(np.cumsum(sizes) * fraction - 1e-9).astype(np.int64)
    taken = np.minimum(np.diff(due, prepend=0), sizes - 1)
    by_class, held = np.zeros(len(classes), bool), np.zeros(len(facts.usable), bool)
    for start, size, count in zip(np.cumsum(sizes) - sizes, sizes, taken, strict=True):
        by_class[start : start + count] = True
        random.shuffle(by_class[start : start + size])
    held[np.flatnonzero(facts.usable)[np.argsort(classes, kind="stable")]] = by_class
    return held


def _positions(facts: ExampleFacts, seed: int) -> np.ndarray:
    """Examples that share one stay on one side. In time order they are dates."""
    if facts.in_time:
        return np.asarray(facts.seconds)
    hashes = combined(facts.keys(), np.array([seed]))
    return np.right_shift(hashes, np.uint64(11), out=hashes) / float(1 << 53)


def _recognised(fingerprint: Fingerprint, facts: ExampleFacts) -> np.ndarray:
    return fingerprint.find(facts.contents, facts.file_order)


def _with_their_like(positions: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.isin(positions, positions[chosen])


def _class_codes(facts: ExampleFacts) -> np.ndarray:
    return facts.classes.codes if facts.classes else np.full(len(facts.usable), -1, np.int8)


def _strata(facts: ExampleFacts, positions: np.ndarray) -> Classes:
    """The classes, and a last one named "" for groups and copies that hold several."""
    codes, names = _class_codes(facts), [*(facts.classes.names if facts.classes else ()), ""]
    codes = np.where(codes < 0, np.int32(len(names) - 1), codes)
    if facts.classes and not np.diff(np.sort(positions)).all():
        order = np.argsort(positions)
        differs = (np.diff(positions[order]) == 0) & (np.diff(codes[order]) != 0)
        codes[np.isin(positions, positions[order[1:][differs]])] = len(names) - 1
    return Classes(codes, names)


def _held_by(record: SplitRecord, facts: ExampleFacts, positions: np.ndarray) -> np.ndarray:
    if record.held_from is not None and facts.seconds is not None:
        return facts.seconds >= record.held_from
    codes, names = _strata(facts, positions)
    return positions < np.array([record.cuts.get(name, record.fraction) for name in names])[codes]


def _deal(
    config: Config, facts: ExampleFacts, positions: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, dict[str, float]]:
    """This fold's examples, and the cuts of the first. Each class keeps one for training."""
    fraction, folds, fold = held_fraction(config), config.data_options.folds, config.fold or 0
    codes, names = _strata(facts, positions)
    held = (positions >= fold * fraction) & (positions < (fold + 1) * fraction) & candidates
    small = np.bincount(codes, minlength=len(names)) < _LARGE_CLASS
    ranked = np.flatnonzero(candidates & (small | (facts.groups is not None))[codes])
    units, firsts, unit_of = np.unique(positions[ranked], return_index=True, return_inverse=True)
    order = np.argsort(codes[ranked[firsts]], kind="stable")
    strata, turns = codes[ranked[firsts]][order], np.arange(len(units))
    if facts.groups is not None and len(units) < (folds or 2):
        cause = f"there are {len(units)} groups to hold back from, and {folds or 2} are needed"
        fix = "lower folds" if len(units) > 1 else "set group=none, or add other groups' rows"
        raise ConfigError(cause, fix, config.where("data", "folds" if folds else "group"))
    # Folds take turns, even where their share is not one in a whole number.
    dealt = ((np.ceil(turns * fraction - 1e-9) - turns * fraction) / fraction + 1e-6).astype(int)
    dealt = dealt[np.lexsort((dealt, strata))]
    present, starts, sizes = np.unique(strata, return_index=True, return_counts=True)
    lasts = starts + sizes - 1
    dealt[lasts[dealt[lasts] == dealt[starts]]] = -1
    in_fold = np.empty(len(units), bool)
    in_fold[order] = dealt == fold
    held[ranked] = in_fold[unit_of]
    first_kept = starts + np.add.reduceat(dealt == 0, starts, dtype=int) if len(units) else starts
    cuts = units[order][first_kept].tolist()
    return held, {names[code]: cut for code, cut in zip(present, cuts, strict=True)}


def _split_in_time(
    config: Config,
    facts: ExampleFacts,
    candidates: np.ndarray,
    record: SplitRecord,
    earlier: SplitRecord | None,
) -> tuple[np.ndarray, np.ndarray, SplitRecord]:
    """Each later fold ends where the one before it began, and nothing after it trains."""
    assert facts.seconds is not None
    seconds, fold = facts.seconds, config.fold or 0
    dates = np.sort(seconds[facts.usable & ~np.isnan(seconds)])
    places = len(dates) - np.ceil(len(dates) * record.fraction * np.array([fold + 1, fold]) - 1e-9)
    start, end = np.append(dates, np.inf)[places.astype(int)]
    start = max(start, dates[dates > dates[:1]].min(initial=np.inf))  # the first date trains
    if earlier and earlier.held_from is not None and earlier.held_from <= dates.max(initial=0):
        start = max(start, earlier.held_from)
    held = candidates & (seconds >= start) & (seconds < end)
    record = record.updated(held_from=float(start) if held.any() else None)
    return facts.usable & ~(seconds >= end), held, record
