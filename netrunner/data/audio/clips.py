"""Clips of sound as steps of a fixed number of samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from math import ceil
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from netrunner.data.audio.files import is_silent, opened, read_mono, resampled
from netrunner.data.audio.listing import located
from netrunner.data.batching.examples import (
    EvaluationBatch,
    Examples,
    SequenceExamples,
    numbered_parts,
)
from netrunner.data.batching.hashing import content_hashes
from netrunner.engine.batch import Batch
from netrunner.support.errors import DataError
from netrunner.support.wording import shortened
from netrunner.tables.frame import Frame


class Span(NamedTuple):
    """Part of a file, in seconds."""

    path: Path
    start: float
    end: float


def paths_in(frame: Frame, column: str) -> list[Path]:
    paths = []
    for row, cell in enumerate(frame.labels(column).spelled()):
        if (path := located(cell, frame.source)) is None:
            cause = (
                f"there is no file {shortened(cell, 200)}"
                if cell.strip()
                else "this row names no sound file"
            )
            raise DataError(
                cause, "correct the path, which is relative to the table's folder", frame.where(row)
            )
        paths.append(path)
    return paths


def in_steps(clips: Sequence[np.ndarray], hop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[steps, hop], and each clip's first step and its number of them. Zeros fill up its last."""
    lengths = np.array([max(ceil(len(clip) / hop), 1) for clip in clips], np.int64)
    starts, samples = np.cumsum(lengths) - lengths, np.zeros(lengths.sum() * hop, np.float32)
    for clip, start in zip(clips, (starts * hop).tolist(), strict=True):
        samples[start : start + len(clip)] = clip
    return samples.reshape(-1, hop), starts, lengths


@dataclass
class Clips:
    """The sound that a table's rows name. All but `steps` have an item for each row."""

    frame: Frame
    steps: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    silent: np.ndarray
    hashes: np.ndarray

    @classmethod
    def read(cls, frame: Frame, column: str, rate: int, hop: int) -> Self:
        clips, silent, hashes, errors = [], [], [], []
        for path in (paths := paths_in(frame, column)):
            try:
                with opened(path) as file:
                    samples = read_mono(file, path)
            except DataError as error:
                errors.append(error)
                continue
            silent.append(is_silent(samples))
            hashes.append(content_hashes([samples.tobytes()]))
            clips.append(resampled(samples, file.samplerate, rate))
        if errors:
            first, *others = errors
            also = f"; nor can these be read: {named_files([each.where for each in others])}"
            raise DataError(first.cause + also * bool(others), first.fix, first.where)
        if any(silent):
            names = named_files(list(compress(paths, silent)))
            frame.notes.append(
                f"these files are silent, and are left out unless most of their class is: {names}"
            )
        return cls(frame, *in_steps(clips, hop), np.array(silent), np.concatenate(hashes))

    @property
    def notes(self) -> list[str]:
        return self.frame.notes

    def steps_of(self, row: int) -> np.ndarray:
        return self.steps[self.starts[row] :][: self.lengths[row]]


@dataclass
class ClipExamples(SequenceExamples):
    """Files are chosen whole, and the long ones are then cut into even pieces."""

    longest: int = field(kw_only=True)  # in steps

    def select(self, chosen: np.ndarray | None) -> Examples:
        pieces = -(-self.lengths // self.longest)
        files, places = numbered_parts(pieces * (True if chosen is None else chosen))
        first, last = (self.lengths[files] * each // pieces[files] for each in (places, places + 1))
        clips = replace(self, starts=self.starts[files] + first, lengths=last - first)
        clips.targets = self.targets[files]
        clips.blocks = None if self.blocks is None else self.blocks[files]
        return clips


def named_files(paths: Sequence[object], most: int = 10) -> str:
    more = f" and {len(paths) - most:,} more" * (len(paths) > most)
    return ", ".join(map(str, paths[:most])) + more


class SpanExamples(Examples):
    """To predict. Each is read when its batch is, so that memory doesn't grow with the sound."""

    def __init__(self, spans: Sequence[Span], rate: int, hop: int) -> None:
        self.count, self._spans, self._rate, self._hop = len(spans), spans, rate, hop
        self._longest = max(
            (ceil((each.end - each.start) * rate / hop) for each in spans), default=0
        )

    def batch(self, picks: np.ndarray) -> Batch:
        return self.evaluation_batch(picks).batch

    def evaluation_batch(self, picks: np.ndarray) -> EvaluationBatch:
        clips = [self._read(self._spans[at]) for at in picks]
        unknown = np.full((len(picks), 1), np.nan, np.float32)
        examples = SequenceExamples(*in_steps(clips, self._hop), unknown, False, False)
        return examples.evaluation_batch(np.arange(len(picks)))

    def chunks(self, rows: int) -> Iterator[np.ndarray]:
        """With no sound at all, one empty batch still gives the result its columns."""
        return super().chunks(rows) if self.count else iter([np.arange(0)])

    def most_rows(self, streams: int) -> int:
        return streams * self._longest

    def _read(self, span: Span) -> np.ndarray:
        with opened(span.path, check=False) as file:  # finding the spans has checked it
            first, last = (round(time * file.samplerate) for time in span[1:])
            file.seek(first)
            return resampled(read_mono(file, span.path, last - first), file.samplerate, self._rate)
