"""How an input and an amplifier's recording of it are read, split, scaled and streamed."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from netrunner.config import Config
from netrunner.data.audio.files import opened
from netrunner.data.batching.split_notes import flattering
from netrunner.data.batching.splitting import held_fraction
from netrunner.data.batching.stream_data import ArrayRows, Segments, StreamData, check_streamable
from netrunner.data.codec import Codec, DataSplit, first_row
from netrunner.data.effect.knobs import Knob, range_notes, scaled_knobs
from netrunner.data.effect.pairs import PairColumns, decide_columns, listed_pairs
from netrunner.data.effect.splitting import SoundSplit, length, seconds
from netrunner.data.effect.takes import Take, describe_move, in_step, read_take
from netrunner.data.scaling import Scaler, Scaling
from netrunner.data.sources import DataSource, SoundPair, name_of
from netrunner.data.training_data import Share
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, DataError
from netrunner.support.wording import counted, shortened

HIGHEST_DEFAULT_RATE = 48_000
DEFAULT_WARM_UP = 1024
_CREST = 5  # a guitar's usual peaks, over its root mean square
_MOST_VALIDATION = 1_000_000  # samples at each validation during training
_TRAINED_SILENCE = 0.01  # of the recordings' length


@dataclass
class Takes:
    takes: list[Take]
    notes: list[str]


class ScoredSound(NamedTuple):
    takes: list[Take]
    aligned: bool  # if not, scoring lines each target up with the model's own output


class EffectCodec(Codec):
    kind = "effect"

    sample_rate: int = Field(ge=1000, le=384_000)
    columns: PairColumns | None = None  # of a table of pairs
    knobs: tuple[Knob, ...] = ()
    # What the network sees as 1. With no offset, silence stays 0.
    input_level: float = Field(1.0, gt=0)
    target_level: float = Field(1.0, gt=0)
    latency: int = 0  # samples that were removed from the first recording
    trained_inputs: dict[int, int] = Field(default_factory=dict)  # samples, by their file's CRC

    @classmethod
    def decide(cls, config: Config, source: DataSource) -> tuple[Self, Takes]:
        options, columns, notes = config.data_options, None, list[str]()
        if not isinstance(source, SoundPair):
            columns, notes = decide_columns(source, options)
        with opened(listed_pairs(source, options, columns)[0].input) as file:
            rate = options.sample_rate or min(file.samplerate, HIGHEST_DEFAULT_RATE)
        codec = cls(sample_rate=rate, columns=columns)
        data = codec.read(source, config)
        data.notes[:0] = notes
        return codec, data

    def adopt(self, config: Config) -> Self:
        options, names = config.data_options, tuple(knob.name for knob in self.knobs)
        for key, trained in [("sample_rate", self.sample_rate), ("static", names or ("none",))]:
            if getattr(options, key) not in (None, (), trained):
                value = ",".join(trained) if isinstance(trained, tuple) else trained
                cause = f"the weights were trained with {key}={shortened(str(value))}"
                raise ConfigError(
                    cause, "set it to that, or train afresh", config.where("data", key)
                )
        if options.target_audio and (audio := options.audio or (self.columns or [None])[0]):
            return self.updated(columns=PairColumns(audio, options.target_audio, names))
        return self

    def read(self, source: DataSource, config: Config, scoring: bool = False) -> Takes:
        options, notes = config.data_options, list[str]()
        pairs = listed_pairs(source, options, self.columns)
        for pair in pairs if self.knobs or scoring else ():
            scaled_knobs(self.knobs, pair.knobs)
            notes += range_notes(self.knobs, pair.knobs)
        takes = [read_take(pair, self.sample_rate, options, notes, scoring) for pair in pairs]
        return Takes(takes, notes)

    def split(
        self, config: Config, data: Takes, validation: Takes | None, trained: bool
    ) -> DataSplit:
        others, count = validation or Takes([], []), len(data.takes)
        if any(take.pair.knobs.keys() != data.takes[0].pair.knobs.keys() for take in others.takes):
            fix = "list the validation files in a table like that of the training files"
            raise DataError("this has no knob settings", fix, others.takes[0].name)
        split = SoundSplit(self.sample_rate, data.notes + others.notes)
        split.trained_inputs |= self.trained_inputs
        takes = in_step(data.takes + others.takes, count, split.notes)
        for take in takes[:count]:
            split.add(take, held_fraction(config), config.fold or 0)
        for take in takes[count:]:
            split.add_validation(take)
        if not split.training:
            raise DataError("there is nothing to train on", "check the files", takes[0].name)
        return DataSplit(split, split.training, split.held_back)

    def fit(self, config: Config, split: DataSplit) -> Self:
        takes, knobs = split.training, []
        for name in self.columns.knobs if self.columns else ():
            values = [take.pair.knobs[name] for take in takes]
            if min(values) == max(values):
                cause = f"the knob '{shortened(name)}' is never turned"
                raise ConfigError(cause, "take it out of static", config.where("data", "static"))
            knobs.append(Knob(name=name, low=min(values), high=max(values)))
        dry, wet = (
            sum(np.square(getattr(take, side)).sum(dtype=float) for take in takes) / length(takes)
            for side in ("dry", "wet")
        )
        return self.updated(knobs=knobs, input_level=_CREST * dry**0.5, target_level=wet**0.5)

    def training_data(self, config: Config, split: DataSplit, share: Share) -> StreamData:
        trained_inputs, warm_up = split.data.trained_inputs, config.data_options.warm_up
        warm_up = DEFAULT_WARM_UP if warm_up is None else warm_up
        codec = self.updated(latency=split.training[0].latency, trained_inputs=trained_inputs)
        segments = self._segments(self._with_silence(split.training, warm_up), warm_up)
        held, validation = None, partial(iter, ())
        if split.held_back:
            held = ScoredSound(split.held_back, aligned=True)
            parts = [take.part(take.first, len(take.dry), warm_up) for take in held.takes]
            validation = partial(self._segments(parts, warm_up).in_lanes, _MOST_VALIDATION)
        notes = [*dict.fromkeys(split.data.notes), split.data.describe()]
        return StreamData(config, share, codec, segments, held, validation, notes, "samples")

    def scored_data(
        self, source: DataSource, config: Config, start: str | None
    ) -> tuple[ScoredSound, list[str]]:
        data = self.read(source, config, scoring=True)
        for take in data.takes:
            take.first = first_row(start, len(take.dry), name_of(source), "sample")
            if (trained := self.trained_inputs.get(take.checksum, 0) - take.first) > 0:
                overlap = flattering(seconds(trained, self.sample_rate))
                data.notes.append(f"{take.pair.input}: {overlap}")
        return ScoredSound(data.takes, aligned=False), data.notes

    def check(self, network: Network) -> None:
        config, losses = network.config, network.topology.losses
        check_streamable(network)
        if network.outputs != 1 or losses[0].target_kind != "numbers":
            fix = "end it in [connected] with output=1 and activation=linear, then [cost] type=esr"
            cause = "the network must give one sample at each step"
            raise ConfigError(cause, fix, config.where(len(network.layers) - 1))
        reads_static = any(name.endswith("static.weights") for name in network.parameters)
        if self.knobs and not reads_static:
            where = config.where("data", "static")
            raise ConfigError("no layer reads the knobs", "add a recurrent layer", where)

    @property
    def shape(self) -> DataShape:
        return DataShape(1, 1, static=len(self.knobs))

    def describe(self) -> dict[str, str]:
        expects = f"sound at {self.sample_rate:,} Hz, one sample from -1 to 1 in each step"
        if self.knobs:
            expects += (
                f", and {counted(len(self.knobs), 'knob')}: {', '.join(map(str, self.knobs))}"
            )
        timing = describe_move(self.latency, 1) or "in step with its recording"
        return {"expects": expects, "predicts": f"the target's sound, {timing}"}

    def scalings(self) -> list[Scaling]:
        def scaler(*elements: tuple[str, float, float]) -> Scaler:
            names, offsets, scales = zip(*elements, strict=True)
            never = np.zeros(len(names), bool)
            return Scaler(names, np.array(offsets), np.array(scales), never, 1.0 * ~never, never)

        knobs = [(knob.name, knob.middle, knob.reach) for knob in self.knobs]
        ends = scaler(("input", 0, self.input_level)), scaler(("output", 0, self.target_level))
        return [Scaling(ends[0], scaler(*knobs) if knobs else None, ends[1], ())]

    def _with_silence(self, takes: list[Take], warm_up: int) -> list[Take]:
        """The player may never pause, but a model must be quiet when the guitar is."""
        by_setting = {tuple(take.pair.knobs.values()): take for take in takes}
        size = warm_up + round(_TRAINED_SILENCE * length(takes) / len(by_setting))
        silence = np.zeros(size, np.float32)
        return takes + [replace(take, dry=silence, wet=silence) for take in by_setting.values()]

    def _segments(self, takes: list[Take], warm_up: int) -> Segments:
        lengths = np.array([len(take.dry) for take in takes])
        inputs = np.concatenate([take.dry for take in takes]) / self.input_level
        targets = np.concatenate([take.wet for take in takes]) / self.target_level
        static = np.array([scaled_knobs(self.knobs, take.pair.knobs) for take in takes])
        rows = ArrayRows(inputs, targets, np.cumsum(lengths) - lengths, static)
        return Segments(lengths, rows, warm_up)


CODEC = EffectCodec
