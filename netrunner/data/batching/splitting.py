"""Which examples train, and which are held back to validate."""

from typing import NamedTuple

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.facts import ExampleFacts
from netrunner.data.batching.positions import LARGE_CLASS, below_cuts, choose_fold, positions_of
from netrunner.data.split_record import Fingerprint, Sieve, SplitRecord, WholeFile
from netrunner.support.errors import ConfigError

BLOCKS = 20  # independent parts of the validation data, which give each score its range
_TIME_BLOCKS = 10
_GROUPS_FOR_A_RANGE = 3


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


def validates_in_time(config: Config) -> bool:
    """As far as the config says."""
    options = config.data_options
    dated_rows = (options.type == "table" or options.text) and (options.time or "none") != "none"
    in_order = options.type in ("series", "text") or bool(dated_rows)
    return in_order and (options.group or "none") == "none"


def split_examples(
    config: Config, facts: ExampleFacts, earlier: SplitRecord | None
) -> ExampleSplit:
    """`earlier` is the starting weights' record. What trained them still trains."""
    seed = earlier.seed if earlier else config.data_options.split_seed
    fraction, whole = _fraction(config, facts), earlier.all_trained if earlier else None
    positions, examples = positions_of(facts, seed), Fingerprint.of(facts.contents)
    candidates = (
        facts.usable & ~_may_have_trained(whole, facts, positions) if whole else facts.usable
    )
    record = SplitRecord(examples=examples, fraction=fraction, seed=seed, all_trained=whole)
    training, held = facts.usable, np.zeros(len(positions), bool)
    if fraction and facts.in_time:
        training, held, record = _split_in_time(config, facts, candidates, record, earlier)
    elif fraction and earlier and (kept := _held_by(earlier, facts, positions) & candidates).any():
        held, record = kept, record.updated(fraction=earlier.fraction, cuts=earlier.cuts)
    elif fraction:
        if earlier:
            candidates = candidates & ~_recognised(earlier.examples, facts)
        held, cuts = choose_fold(facts, positions, candidates, fraction, config.fold or 0)
        record = record.updated(cuts=cuts)
    if not held.any():
        sieve = Sieve.of(np.unique(_sieved(facts)) if facts.groups is not None else _sieved(facts))
        record = record.updated(fraction=0, all_trained=WholeFile(examples=examples, sieve=sieve))
    return ExampleSplit(training & ~held, held, blocks_of(facts, held, positions), record)


def trained_examples(record: SplitRecord, facts: ExampleFacts) -> np.ndarray:
    """True for those that are known to have trained the weights with this record."""
    trained = _recognised(record.examples, facts)
    if trained.any():
        trained &= ~_held_by(record, facts, positions_of(facts, record.seed))
    if record.all_trained:
        trained |= _recognised(record.all_trained.examples, facts)
    return trained & facts.usable


def estimate_trained(record: SplitRecord, facts: ExampleFacts, chosen: np.ndarray) -> int:
    """How many of the chosen examples trained, for an excerpt of a file that trained whole."""
    whole = record.all_trained
    if not whole or facts.groups is not None or facts.names is not None:  # it holds only their ids
        return 0
    examples = np.flatnonzero(chosen & facts.usable)
    hashes = facts.contents[examples[~facts.repeat_by_chance(examples, whole.examples.count)]]
    return round(whole.sieve.share_held(np.unique(hashes)) * len(examples))


def blocks_of(
    facts: ExampleFacts, chosen: np.ndarray, positions: np.ndarray | None = None
) -> np.ndarray:
    """Numbers the chosen examples so that those of a group, of a time or alike share a number."""
    values = (positions_of(facts, 0) if positions is None else positions)[chosen]
    distinct = np.unique(values[:: len(values) // LARGE_CLASS + 1])
    count = min(_TIME_BLOCKS if facts.in_time else BLOCKS, len(distinct))
    blocks = np.zeros(len(chosen), np.int8)
    edges = distinct[np.arange(1, count) * len(distinct) // max(count, 1)]
    blocks[chosen] = np.searchsorted(edges, values, "right")
    return blocks


def _fraction(config: Config, facts: ExampleFacts) -> float:
    options = config.data_options
    fraction = (latest_fraction if facts.in_time else held_fraction)(config)
    if facts.groups is None or not fraction:
        return fraction
    count, needed = len(np.unique(facts.groups[facts.usable])), options.folds or 2
    if count < needed:
        cause = f"validating by group needs {needed} groups, and the data has {count}"
        fix = "lower folds" if count > 1 else "set group=none, or add rows of other groups"
        raise ConfigError(cause, fix, config.where("data", "folds" if options.folds else "group"))
    if options.folds or "valid_fraction" in options.model_fields_set:
        return fraction
    return max(fraction, min(_GROUPS_FOR_A_RANGE, count // 3) / count)


def _may_have_trained(whole: WholeFile, facts: ExampleFacts, positions: np.ndarray) -> np.ndarray:
    known = _recognised(whole.examples, facts)
    if known.any():
        return np.isin(positions, positions[known])
    return whole.sieve.look_up(_sieved(facts)) != 0


def _sieved(facts: ExampleFacts) -> np.ndarray:
    return facts.contents if facts.in_time else facts.keys()


def _held_by(record: SplitRecord, facts: ExampleFacts, positions: np.ndarray) -> np.ndarray:
    if facts.in_time:
        return positions >= (np.inf if record.held_from is None else record.held_from)
    return below_cuts(facts, positions, record.cuts, record.fraction)


def split_by_seed(config: Config, facts: ExampleFacts) -> np.ndarray:
    """The examples that weight files of format versions 1 and 2 held back."""
    random, fraction = np.random.default_rng([config.net.seed, 0]), held_fraction(config)
    classes = facts.class_codes[facts.usable]
    sizes = np.unique(classes, return_counts=True)[1]
    due = np.ceil(np.cumsum(sizes) * fraction - 1e-9).astype(np.int64)
    taken = np.minimum(np.diff(due, prepend=0), sizes - 1)
    by_class, held = np.zeros(len(classes), bool), np.zeros(len(facts.usable), bool)
    for start, size, count in zip(np.cumsum(sizes) - sizes, sizes, taken, strict=True):
        by_class[start : start + count] = True
        random.shuffle(by_class[start : start + size])
    held[np.flatnonzero(facts.usable)[np.argsort(classes, kind="stable")]] = by_class
    return held


def _recognised(fingerprint: Fingerprint, facts: ExampleFacts) -> np.ndarray:
    return fingerprint.find(facts.contents, facts.file_order)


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
