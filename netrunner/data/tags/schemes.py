"""Tags that mark spans, such as B-PER, I-PER and O, and which of them may follow which."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

# `begin`: every span begins with B, S or U, unlike in IOB1 and IO tags.
# `end`: every span ends with E, L, S or U, as in BIOES tags.
SpanRule = Literal["begin", "end"]

_SPAN_TAG = re.compile(r"([BIMESLU])(?:[-_](.+))?|O")
_OUTSIDE = -1
_MOST_MISTAKES = 0.1  # of the spans in training data that is meant to follow a rule
_PENALTY = 1e6  # not infinity, since a small set of tags may leave no valid choice


class SpanScheme:
    """BIO, BIOES, BMES or BILOU. As in CoNLL's own scorer, an I with no B starts a span too.

    After the labels' ids comes one more, which is also -1. In `spans` it is a tag that the model
    doesn't know, which can't be matched. In the rules it is the edge of a sentence.
    """

    def __init__(self, labels: Sequence[str], rules: Sequence[SpanRule] = ()) -> None:
        tags = [match for match in map(_SPAN_TAG.fullmatch, labels) if match]
        self.applies = len(tags) == len(labels) and any(tag[1] in ("B", "I") for tag in tags)
        self.types, self._rules = sorted({tag[2] or "" for tag in tags if tag[1]}), rules
        types = [self.types.index(tag[2] or "") if tag[1] else _OUTSIDE for tag in tags]
        self._types = np.array([*types, len(self.types)])
        self._in_span = np.array([*(bool(tag[1]) for tag in tags), False])
        self._begins = np.array([*(tag[1] in ("B", "S", "U") for tag in tags), False])
        self._ends = np.array([*(tag[1] in ("E", "L", "S", "U") for tag in tags), False])

    def spans(self, tags: np.ndarray, firsts: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """A row for each span: its first word, its last and its type. `firsts` start sentences."""
        types = np.where(scored, self._types[tags], _OUTSIDE)
        breaks = np.append(self._begins[tags], True)
        breaks[1:-1] |= self._ends[tags[:-1]] | (types[1:] != types[:-1])
        breaks[firsts] = True
        edges = np.flatnonzero(breaks)
        spans = np.stack([edges[:-1], edges[1:] - 1, types[edges[:-1]]], 1)
        return spans[spans[:, 2] != _OUTSIDE]

    def rules_of(self, tags: np.ndarray, firsts: np.ndarray) -> list[SpanRule]:
        """Those that these tags follow, but for a few mistakes. A missing tag is negative."""
        if not self.applies:
            return []
        before, after = _neighbours(np.maximum(tags, -1), firsts)
        known = np.logical_and(*_neighbours(tags >= 0, firsts))  # as a sentence's edges are
        allowed = _MOST_MISTAKES * len(self.spans(np.maximum(tags, -1), firsts, tags >= 0))
        mistakes = self._mistakes(before[known], after[known])
        return [rule for rule, wrong in mistakes.items() if wrong.sum() < allowed]

    def best_tags(self, probabilities: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        """For each sentence, the likeliest tags that follow the rules."""
        tags = probabilities.argmax(1)
        if not (self.applies and self._rules):
            return tags
        wrong = self._penalties[_neighbours(tags, firsts)] > 0
        invalid = np.logical_or.reduceat(wrong, firsts + np.arange(len(firsts)))
        for first, end in np.c_[firsts, np.append(firsts[1:], len(tags))][invalid].tolist():
            tags[first:end] = _viterbi(-np.log(probabilities[first:end]), self._penalties)
        return tags

    @cached_property
    def _penalties(self) -> np.ndarray:
        """[tag before, tag after]"""
        ids = np.arange(len(self._types))
        mistakes = self._mistakes(ids[:, None], ids)
        return _PENALTY * np.any([mistakes[rule] for rule in self._rules], 0)

    def _mistakes(self, before: np.ndarray, after: np.ndarray) -> dict[SpanRule, np.ndarray]:
        """Whether each pair of neighbouring tags breaks each rule."""
        alike = self._types[before] == self._types[after]
        is_open = (self._in_span & ~self._ends)[before]
        continues = (self._in_span & ~self._begins)[after]
        return {
            "begin": continues & ~(is_open & alike),
            "end": is_open & ~(continues & alike),
        }


def _neighbours(tags: np.ndarray, firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tag and the next, with -1 before and after every sentence."""
    padded = np.insert(tags.astype(np.intp), np.append(firsts, len(tags)), -1)
    return padded[:-1], padded[1:]


def _viterbi(costs: np.ndarray, penalties: np.ndarray) -> list[int]:
    """The cheapest tags of one sentence. `costs` is [words, tags]."""
    totals, earlier = penalties[-1, :-1] + costs[0], []
    for row in costs[1:]:
        paths = totals[:, None] + penalties[:-1, :-1]
        earlier.append(paths.argmin(0))
        totals = paths.min(0) + row
    tags = [int((totals + penalties[:-1, -1]).argmin())]
    for best in reversed(earlier):
        tags.append(int(best[tags[-1]]))
    return tags[::-1]
