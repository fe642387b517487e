"""How sound files and their targets are read, split, fitted and encoded."""

from math import ceil
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.audio.augmentation import SoundAugmentation
from netrunner.data.audio.clips import (
    ClipExamples,
    Clips,
    Span,
    SpanExamples,
    named_files,
    paths_in,
)
from netrunner.data.audio.detection import find_sounds, is_steady
from netrunner.data.audio.files import is_silent, opened, read_mono
from netrunner.data.audio.listing import clip_roles
from netrunner.data.batching.facts import Classes, ExampleFacts
from netrunner.data.codec import DataSplit, first_row
from netrunner.data.columns.codec import ColumnCodec, PredictionInputs
from netrunner.data.columns.roles import Roles
from netrunner.data.scaling import Scaling
from netrunner.data.sources import DataSource
from netrunner.data.target_checks import refuse_window_layers
from netrunner.data.target_codec import wants_classes
from netrunner.layers.mel import Mel
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError
from netrunner.tables.frame import Frame
from netrunner.tables.sources.sound_folder import SoundFolder, holds_sound, is_any_sound

_JUDGED_CLIPS = 200
_LONGEST_SOUND = 1.5  # times the length that 95% of the training clips stay within


class AudioCodec(ColumnCodec):
    kind = "audio"
    noun = "clip"

    audio: str  # the column of paths
    sample_rate: int = Field(ge=1, le=192_000)
    hop: int = Field(ge=1, le=8192)  # samples in a step
    max_seconds: float = Field(10.0, ge=0.1)
    sound_seconds: float = Field(1.0, gt=0)  # the longest detection in a recording
    steady: bool = False  # whether the clips keep one level, so that pauses can't part them
    knows_silence: bool = False  # whether it trained on a class of silent files

    @classmethod
    def judge(cls, config: Config, source: DataSource) -> Roles:
        return clip_roles(source, config.data_options, wants_classes(config))

    @classmethod
    def decided_fields(cls, config: Config, roles: Roles) -> dict[str, Any]:
        return {"audio": roles.text, **_sampling(config)}

    @property
    def ids_group_rows(self) -> bool:
        return False

    @property
    def text_column(self) -> str:
        return self.audio

    def with_settings(self, config: Config) -> Self:
        return self.updated(max_seconds=config.data_options.max_seconds)

    def adopt(self, config: Config) -> Self:
        self.refuse_changes(config, {"max_seconds": self.max_seconds})
        return self

    def read(self, source: DataSource, config: Config | None) -> Clips:
        return super().read(self._listed(source), config)

    def arrange(self, frame: Frame) -> Clips:
        return Clips.read(frame, self.audio, self.sample_rate, self.hop)

    def example_facts(self, data: Clips) -> ExampleFacts:
        frame, names = data.frame, [column.name for column in self.targets]
        usable = ~np.logical_and.reduce([frame.absent(name) for name in names])
        facts = ExampleFacts(data.hashes, usable & (~data.silent | self._in_silent_class(data)))
        if self.classes:
            facts.classes = Classes(frame.comparable(names[0]), frame.labels(names[0]).names)
        return self.with_groups_and_dates(facts, frame)

    def fit(self, config: Config, split: DataSplit) -> Self:
        data, training = split.data, split.training
        targets = self.fitted(config, "targets", data.frame, training)
        usual = float(np.percentile(data.lengths[training], 95)) * self.hop / self.sample_rate
        judged = np.flatnonzero(training)[:: int(training.sum()) // _JUDGED_CLIPS + 1]
        return self.updated(
            targets=targets,
            sound_seconds=min(_LONGEST_SOUND * usual, self.max_seconds),
            steady=bool(np.mean([is_steady(data.steps_of(row)) for row in judged]) > 0.5),
            knows_silence=bool((data.silent & training).any()),
        )

    def encode(self, data: Clips, config: Config) -> ClipExamples:
        targets, longest = self.encode_targets(data.frame), self.max_seconds * self.sample_rate
        targets[data.silent & (not self.knows_silence)] = np.nan
        return ClipExamples(
            *(data.steps, data.starts, data.lengths, targets, self.classes, False),
            longest=ceil(longest / self.hop),
        )

    def augmentation(self, config: Config) -> SoundAugmentation:
        return SoundAugmentation(config, self.sample_rate, self.hop)

    def part_from(self, data: Clips, start: str | None) -> np.ndarray:
        return np.arange(data.frame.rows) >= first_row(start, data.frame.rows, data.frame.source)

    def prediction_inputs(
        self, source: DataSource, config: Config, events: bool = False
    ) -> PredictionInputs:
        """A row for a clip, and for each sound in a longer recording or, with `events`, in any."""
        frame = self.later_files.read(self._listed(source))
        paths = paths_in(frame, self.audio)
        spans = [self._spans_of(path, events) for path in paths]
        if empty := [path for path, some in zip(paths, spans, strict=True) if not some]:
            frame.notes.append(
                f"these files get no prediction, since no sound was found: {named_files(empty)}"
            )
        rows = np.repeat(np.arange(frame.rows), list(map(len, spans)))
        every = [span for some in spans for span in some]
        keys = {
            name: frame.copied(name, rows)
            for name in (*self.ids, self.audio)
            if name in frame.columns
        }
        for name in ("start", "end"):
            keys[name + "_" * (name in keys)] = np.round([getattr(each, name) for each in every], 3)
        return PredictionInputs(SpanExamples(every, self.sample_rate, self.hop), keys, frame.notes)

    @property
    def shape(self) -> DataShape:
        return DataShape(self.hop, self.outputs, class_counts=self.class_counts)

    def describe(self) -> dict[str, str]:
        expects = f"sound, as steps of {self.hop} samples from -1 to 1 at {self.sample_rate:,} Hz"
        return {"expects": expects, "predicts": f"for each clip: {self.describe_targets()}"}

    def scalings(self) -> list[Scaling]:
        return [self.scaling(None)]

    def check(self, network: Network) -> None:
        config = network.config
        for key, value in _sampling(config).items():
            if value != getattr(self, key):
                cause = f"the weights were trained with {key}={getattr(self, key)}"
                raise ConfigError(cause, "set it to that, or train afresh", config.where(0, key))
        if not network.per_sequence:
            cause = "a clip has one target, but the network gives a result at each step"
            raise ConfigError(
                cause, "add [pool], or last=1 to the last recurrent layer", config.source
            )
        refuse_window_layers(network)
        super().check(network)

    def _listed(self, source: DataSource) -> DataSource:
        if not isinstance(source, str | PathLike):
            return source
        path = Path(source)
        if path.is_dir() or is_any_sound(path) or holds_sound(path):  # an MP3 is not a table
            return SoundFolder(path, self.audio, self.targets[0].name)
        return source

    def _in_silent_class(self, data: Clips) -> np.ndarray:
        """Where most of a class's files are silent, silence is what it means."""
        if not self.classes:
            return np.zeros(data.frame.rows, bool)
        codes = data.frame.comparable(self.targets[0].name).astype(np.intp) + 1
        return (2 * np.bincount(codes, data.silent) > np.bincount(codes))[codes]

    def _spans_of(self, path: Path, events: bool) -> list[Span]:
        with opened(path) as file:
            seconds = file.frames / file.samplerate
            if not seconds or (seconds <= self.max_seconds and not events):
                heard = self.knows_silence or not is_silent(read_mono(file, path))
                return [Span(path, 0, seconds)] * heard
        return find_sounds(path, self.sound_seconds, self.steady)


def _sampling(config: Config) -> dict[str, int]:
    front_end = config.layers[0]
    if not isinstance(front_end, Mel):
        fix = "make [mel] the first layer, or let `netrunner init` write the config"
        raise ConfigError("no layer turns the samples into a spectrum", fix, config.where(0))
    return {"sample_rate": front_end.sample_rate, "hop": front_end.hop}


CODEC = AudioCodec
