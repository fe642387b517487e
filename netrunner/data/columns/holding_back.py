"""Finds the columns that say how new data will differ: by its subjects, or by its later dates."""

import re
from collections.abc import Sequence

import numpy as np

from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.columns.time_candidates import is_dated, read_times, time_candidates
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.labels import Labels, id_key
from netrunner.tables.names import name_words, named_like_an_id

_PEOPLE = {"patient", "participant", "person", "speaker", "volunteer", "writer", "individual"}
# These may also name kinds, such as a diesel engine. Each has the fewest that are individuals.
_THINGS = {"subject": 3, "subj": 3} | dict.fromkeys(
    ["author", "driver", "animal", "machine", "engine"], 10
)
_NUMBERINGS = {"id", "no", "nr", "num", "number", "code", "name", "#"}
_FEWEST_GROUPS, _FEWEST_DATES = 3, 10
_MOST_ON_ONE_DATE = 0.2  # of the rows, counting those without a date as one
_BIRTH = {"birth", "born", "dob"}


def choose_held_back(roles: Roles) -> None:
    """Sets the group and the dates, where [data] has left them open."""
    examples = len(roles.edges) - 1 if len(roles.edges) else roles.frame.rows
    if not (roles.given("group") or roles.options.valid):
        _find_group(roles, examples)
    if roles.group:
        _read_group(roles, roles.group)
    if not len(roles.edges):  # each row is an example
        _choose_dates(roles)


def _find_group(roles: Roles, examples: int) -> None:
    if roles.kind == "series":
        # A forecast is for the series in the file, but rows' own targets are wanted for others.
        one_id = len(roles.ids) == 1 and roles.ids[0] not in roles.statics
        if one_id and not roles.options.horizon and examples >= _FEWEST_GROUPS:
            roles.named["group"].append(roles.ids[0])
        return
    # Where ids only go to the predictions, or are one of two that name a sequence, they may repeat.
    ids = roles.ids if len(roles.ids) > 1 or not len(roles.edges) else []
    ids = sorted(ids, key=lambda name: _noun(name) not in {*_PEOPLE, *_THINGS})
    # Recordings come from users, whereas a table's model is often for the users that it knows.
    people = _PEOPLE | ({"user"} if len(roles.edges) else set())
    for name in [*ids, *roles.free_columns()]:
        word, may_be_input = _noun(name), not (roles.text or roles.given("features") or name in ids)
        is_input = may_be_input and roles.table.profile(name).usable
        # Any other id is held back whole only if it is no input, so that nothing is lost.
        is_spare_id = name in ids or (named_like_an_id(name) and not is_input)
        could_be = word in people or word in _THINGS or is_spare_id
        if not (could_be and (labels := _group_names(roles, name, examples))):
            continue
        is_numbered = named_like_an_id(name) or _are_numbered(labels)
        if is_input and word in _THINGS and not (is_numbered and len(labels) >= _THINGS[word]):
            roles.reasons[name] = "to validate on values of it that never trained, set group to it"
        elif _keeps_each_class(roles, name) and _leaves_an_input(roles, name):
            roles.assign(
                "group", name, "validation holds back whole groups; set group=none to stop that"
            )
            return


def _noun(name: str) -> str:
    """What a column names or numbers, if that is one word."""
    words = [word for word in name_words(name) if word not in _NUMBERINGS]
    return words[0] if len(words) == 1 else ""


def _group_names(roles: Roles, name: str, examples: int) -> Sequence[str]:
    """Its values, if they repeat, and each example has one."""
    if name not in roles.frame.columns and not len(roles.edges):  # spare reading a large file's ids
        sample = roles.table.sample(name)
        if len(set(sample)) > 0.95 * len(sample):
            return []
    labels = _read_labels(roles, name)
    if len(roles.edges):
        firsts = labels.codes[roles.edges[:-1]]
        if (labels.codes != np.repeat(firsts, np.diff(roles.edges))).any():
            return []
    repeats = _FEWEST_GROUPS <= len(labels.names) <= 0.9 * examples
    return labels.names if repeats and labels.codes.min() >= 0 else []


def _are_numbered(labels: Sequence[str]) -> bool:
    """Like 1 to 14, or S01 to S14, with few left out."""
    numbers = {int(digits) for label in labels for digits in re.findall(r"\d{1,18}", label)[-1:]}
    return len(numbers) == len(labels) > 0.7 * (max(numbers) - min(numbers))


def _keeps_each_class(roles: Roles, name: str) -> bool:
    """Whether any could be held back, which none can if each is the whole of a class."""
    if not roles.is_label(target := roles.targets[0]):
        return True
    classes, groups = roles.frame.labels(target), _read_labels(roles, name).codes.astype(np.int64)
    return len(np.unique(groups * (len(classes.names) + 1) + classes.codes)) > len(classes.names)


def _leaves_an_input(roles: Roles, name: str) -> bool:
    others = (each for each in roles.free_columns() if each != name)
    usable = (roles.table.profile(each).usable for each in others)
    return bool(roles.text or roles.given("features")) or any(usable)


def _read_labels(roles: Roles, name: str) -> Labels:
    labels = roles.table.read({name: "text"}).labels(name).merged(id_key, {""})
    return labels[roles.frame.in_file(np.arange(roles.frame.rows))]


def _read_group(roles: Roles, name: str) -> None:
    frame = roles.frame
    if name not in roles.ids or name not in frame.columns:
        frame.columns[name] = _read_labels(roles, name)
    if (absent := frame.absent(name)).any():
        cause = f"this row has no '{shortened(name)}', so it belongs to no group"
        raise DataError(cause, "fill it in, or set group=none", frame.where(absent.argmax()))


def _choose_dates(roles: Roles) -> None:
    if roles.time:
        roles.frame.columns[roles.time] = read_times(roles, roles.time)
        if roles.group:
            cause = "group and time both choose the validation rows"
            raise KeyConflict(cause, "keep one, and set the other to none", "time")
    if roles.given("time") or roles.group or roles.options.valid:
        return
    # When someone was born says nothing of when their row was made.
    names = [name for name in time_candidates(roles) if _BIRTH.isdisjoint(name_words(name))]
    for name in [each for each in names if is_dated(roles, each)][:1]:
        try:
            times = read_times(roles, name)
        except DataError as error:
            why = f"the validation rows are random, since '{shortened(name)}' can't be read"
            fix = "to validate on the latest rows, correct it and set time to that column"
            roles.frame.notes.append(f"{error.where}: {why} ({error.cause}); {fix}")
            return
        counts = np.unique(times.ticks[:: len(times) // 100_000 + 1], return_counts=True)[1]
        if len(counts) >= _FEWEST_DATES and counts.max() <= _MOST_ON_ONE_DATE * counts.sum():
            roles.frame.columns[name] = times
            roles.assign("time", name, "the latest rows are held back for validation; not an input")
