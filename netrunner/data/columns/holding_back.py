"""Finds the columns that say how new data will differ: by its subjects, or by its later dates."""

import numpy as np

from netrunner.data.columns.roles import KeyConflict, Roles
from netrunner.data.columns.time_candidates import is_dated, read_times, time_candidates
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.labels import id_key
from netrunner.tables.names import name_words, named_like_an_id

_INDIVIDUALS = {"subject", "subj", "patient", "participant", "person", "speaker", "volunteer"}
_INDIVIDUALS |= {"writer", "author", "driver", "animal", "machine", "engine", "individual"}
_NUMBERINGS = {"id", "no", "nr", "num", "number", "code", "name", "#"}
_FEWEST_GROUPS, _FEWEST_DATES = 3, 10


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
    for name in [*ids, *roles.free_columns()]:
        words = set(name_words(name))
        individual = len(words - _NUMBERINGS) == 1 and bool(words & _INDIVIDUALS)
        # Any other id is held back whole only if it is no input, so that nothing is lost.
        if not (individual or name in ids or _is_an_unused_id(roles, name)):
            continue
        if name not in roles.frame.columns and len(roles.edges) == 0:
            sample = roles.table.sample(name)
            if len(set(sample)) > 0.95 * len(sample):
                continue
        if _makes_groups(roles, name, examples):
            roles.assign("group", name, "validation holds back whole ones; group=none undoes that")
            return


def _is_an_unused_id(roles: Roles, name: str) -> bool:
    return named_like_an_id(name) and bool(roles.text or not roles.table.profile(name).usable)


def _makes_groups(roles: Roles, name: str, examples: int) -> bool:
    labels = roles.table.read({name: "text"}).labels(name).merged(id_key)
    codes = labels.codes[roles.frame.in_file(np.arange(roles.frame.rows))]
    if len(roles.edges):
        firsts = codes[roles.edges[:-1]]
        if (codes != np.repeat(firsts, np.diff(roles.edges))).any():
            return False
    named = "" not in labels.names and (codes >= 0).all()
    return bool(named) and _FEWEST_GROUPS <= len(labels.names) <= 0.9 * examples


def _read_group(roles: Roles, name: str) -> None:
    frame = roles.frame
    if name not in roles.ids or name not in frame.columns:
        labels = roles.table.read({name: "text"}).labels(name).merged(id_key, {""})
        frame.columns[name] = labels[frame.in_file(np.arange(frame.rows))]
    if (absent := frame.absent(name)).any():
        cause = f"this row has no '{shortened(name)}', so it belongs to no group"
        raise DataError(cause, "fill it in, or set group=none", frame.where(absent.argmax()))


def _choose_dates(roles: Roles) -> None:
    if roles.time:
        roles.frame.columns[roles.time] = read_times(roles, roles.time)
        if roles.group:
            cause = "group and time each say which rows validate"
            raise KeyConflict(cause, "keep one, and set the other to none", "time")
    if roles.given("time") or roles.group or roles.options.valid:
        return
    names = [name for name in time_candidates(roles) if is_dated(roles, name)]
    # When someone was born says nothing of when their row was made.
    for name in [each for each in names if not {"birth", "born", "dob"} & set(name_words(each))][
        :1
    ]:
        try:
            times = read_times(roles, name)
        except DataError as error:
            fix = f"{error.fix}; or to validate on rows at random, set time=none in [data]"
            raise DataError(error.cause, fix, error.where) from None
        dates = np.unique(times.ticks[:: len(times) // 100_000 + 1])
        if len(dates) >= _FEWEST_DATES and times.absent.mean() < 0.5:
            roles.frame.columns[name] = times
            roles.assign("time", name, "validation holds back the latest rows; it is no input")
