"""`type=text`: a file of symbols, each predicted from those before it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import isfinite
from pathlib import Path
from typing import Any, Self

import numpy as np

from netrunner.config import Config
from netrunner.data.base import Codec, Share, TrainingData, data_files
from netrunner.data.generation import Sampler, sample
from netrunner.data.symbol_array import SymbolArray
from netrunner.data.text_files import fit_chars, fit_ids, fit_words, read_symbols
from netrunner.data.text_scoring import score_text, validation_batches
from netrunner.data.text_streams import TextStreams
from netrunner.data.vocabulary import MAX_VOCABULARY, NOUNS, SymbolKind, Vocabulary, name_symbols
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch
from netrunner.graph.builder import Capacity
from netrunner.layers.parts.scope import DataShape
from netrunner.network.wiring import Network, rows_per_call
from netrunner.support.errors import ConfigError, DataError, NetrunnerError
from netrunner.support.terminal import note

MAX_VALIDATION = 1_000_000  # symbols scored at each validation, however many are held back
_BYTE_VALUES = 256


class TextCodec(Codec):
    kind = "text"

    vocabulary: Vocabulary

    @classmethod
    def implied(cls, network: Network) -> Self | None:
        """For weights that store no vocabulary: bytes and ids need none."""
        config = network.config
        text = config.data.type == "text" if config.data else network.objective.softmax
        if not text or network.inputs != network.outputs or _symbols(config) in ("chars", "words"):
            return None
        return cls(vocabulary=_counted(config))

    @property
    def shape(self) -> DataShape:
        return DataShape(self.vocabulary.size, self.vocabulary.size, symbols=True)

    def describe(self) -> dict[str, str]:
        return {"expects": f"text, as {self.vocabulary}", "predicts": "the next symbol"}

    def open(self, config: Config, share: Share) -> "TextData":
        assert config.data is not None
        own = self.vocabulary
        if config.data.symbols not in (None, own.symbols):
            cause = f"symbols={config.data.symbols}, but the weights were trained on {own.symbols}"
            raise ConfigError(cause, "remove the line", config.where("data", "symbols"))
        if config.data.lowercase and own.listed and not own.lowercase:
            cause = "lowercase=1, but the weights were trained with lowercase=0"
            raise ConfigError(cause, "remove the line", config.where("data", "lowercase"))
        return TextData(config, share, self)

    def read(self, path: Path) -> tuple[SymbolArray, list[str]]:
        """The file's ids, and a note if it holds symbols that the model does not know."""
        new: Counter[str] = Counter()
        text = read_symbols(path, self.vocabulary, new)
        if new.total() > len(text) and not self.vocabulary.has_unknown:
            cause = f"most of its characters are new to the model: {name_symbols(new)}"
            raise DataError(cause, "train a new model on it, or one with symbols=bytes", path)
        fate = "read as one unknown word" if self.vocabulary.has_unknown else "left out"
        found = f"{new.total():,} {NOUNS[self.vocabulary.symbols]} are new to the model and {fate}"
        return text, [f"{path}: {found}: {name_symbols(new)}"] if new else []

    def evaluate(
        self, weights: Arena, path: Path, start: str | None = None, window: int | None = None
    ) -> dict[str, Any]:
        check_language_model(weights.network, self.vocabulary)
        text, notes = self.read(path)
        for each in notes:
            note(each)
        _require_length(text, "it", path)
        first = (start or "0").replace("_", "").replace(",", "")
        if not (first.isdecimal() and len(first) < 19 and int(first) < len(text)):
            fix = f"give a symbol's position, from 0 to {len(text) - 1}"
            raise DataError(f"can't score from '{start}'", fix, path)
        if notes and int(first) and not self.vocabulary.has_unknown:
            note("positions count only the symbols that the model knows")
        return score_text(weights, text, max(int(first), 1), window)

    def generate(
        self,
        sampler: Sampler,
        prompt: str,
        length: int,
        temperature: float | None = None,
        top_k: int | None = None,
        seed: int | None = None,
    ) -> Iterator[str]:
        """What follows the prompt, a piece at a time. With no prompt, what follows a line end."""
        vocabulary, softmax = self.vocabulary, sampler.network.objective.softmax
        check_language_model(sampler.network, vocabulary)
        assert softmax is not None
        temperature = softmax.temperature if temperature is None else temperature
        limits = [("length", length, 0), ("temperature", temperature, 0)]
        for name, value, least in [*limits, ("top_k", top_k, 1), ("seed", seed, 0)]:
            if value is not None and not (value >= least and isfinite(min(value, 1e309))):
                raise NetrunnerError(f"{name} is {value}", f"give a number from {least} up")
        ids = self._prompt_ids(prompt)
        skip = vocabulary.has_unknown
        blocks = sample(sampler, ids, length, temperature, top_k, seed, skip_first=skip)
        return vocabulary.spell(blocks, prompt)

    def _prompt_ids(self, prompt: str) -> np.ndarray:
        new: Counter[str] = Counter()
        ids = self.vocabulary.encode_strictly(prompt, "prompt", new)
        if new:
            note(f"prompt: read as the unknown word: {name_symbols(new)}")
        if not len(ids):
            ids = self.vocabulary.encode("\n")
        return ids if len(ids) else np.zeros(1, np.int32)


CODEC = TextCodec


class TextData(TrainingData):
    unit = "symbols"
    codec: TextCodec
    notes: list[str]

    def __init__(
        self, config: Config, share: Share, codec: TextCodec, text: SymbolArray | None = None
    ) -> None:
        """`text` is the training file, if it has been read already."""
        self.codec, self.files, self.notes = codec, data_files(config), []
        text = self._read(self.files[0]) if text is None else text
        cut = int(len(text) * _training_share(config))
        self._training, held = text.part(0, cut), text.part(cut, len(text))
        _require_length(self._training, "its training part", self.files[0])
        if len(self.files) > 1:
            held = self._read(self.files[1])
            _require_length(held, "it", self.files[1])
        if len(held) > MAX_VALIDATION:
            self.notes.append(
                f"validating on {MAX_VALIDATION:,} of {len(held):,} held-back symbols"
            )
        self._held, self.has_validation = held.part(0, MAX_VALIDATION), len(held) > 1
        if len(held) == 1:
            self.notes.append("the text is too short to validate on")

        self.config = self._fitted(config)
        net = self.config.net
        self._streams = TextStreams(self._training, net.streams, net.time_steps, net.seed, share)
        extent = self._streams.packing.extent
        self.capacity = Capacity(extent.rows, extent.streams)
        self.calls_per_epoch = cut / (net.streams * net.time_steps)

    def check(self, network: Network) -> None:
        check_language_model(network, self.codec.vocabulary)

    def batch(self, call: int) -> Batch:
        return self._streams.batch(call)

    def validation(self) -> Iterator[Batch]:
        rows = max(self.capacity.rows, rows_per_call(self.codec.vocabulary.size) // 4)
        return validation_batches(self._held, rows) if self.has_validation else iter(())

    def final_report(self, weights: Arena) -> dict[str, Any]:
        return score_text(weights, self._held) if self.has_validation else {}

    def _read(self, path: Path) -> SymbolArray:
        text, notes = self.codec.read(path)
        self.notes += notes
        return text

    def _fitted(self, config: Config) -> Config:
        """With a call no larger than the text. Two streams are kept, for batch norm."""
        net, pairs = config.net, len(self._training) - 1
        if net.streams * net.time_steps <= pairs:
            return config
        streams = min(net.streams, max(pairs // net.time_steps, 2))
        sizes = {"batch": streams * net.subdivisions, "time_steps": max(pairs // streams, 1)}
        smaller = {key: size for key, size in sizes.items() if size < getattr(net, key)}
        if smaller:
            changes = " and ".join(f"{key}={size}" for key, size in smaller.items())
            self.notes.append(f"only {pairs + 1:,} symbols to train on, so using {changes}")
        return replace(config, net=net.model_copy(update=smaller))


def open_data(config: Config, share: Share) -> TextData:
    assert config.data is not None
    symbols, files, text = _symbols(config), data_files(config), None
    if symbols == "words":
        options = config.data
        limits = (options.min_count, options.max_words + 1, options.lowercase)
        vocabulary, text = fit_words(files[0], _training_share(config), *limits)
    elif symbols == "chars":
        vocabulary = fit_chars(files, config.data.lowercase)
    else:
        vocabulary = _counted(config) if symbols == "bytes" or config.net.inputs else fit_ids(files)
    if vocabulary.size < 2 and (text is None or len(text) > 1) and files[0].stat().st_size:
        fix = "lower min_count, or use more text" if symbols == "words" else "check the file"
        raise DataError("it has only one kind of symbol, so nothing to learn", fix, files[0])
    return TextData(config, share, TextCodec(vocabulary=vocabulary), text)


def check_language_model(network: Network, vocabulary: Vocabulary) -> None:
    config, last = network.config, len(network.layers) - 1
    for index, layer in enumerate(network.layers):
        if layer.sees_later_steps:
            raise ConfigError(
                f"this [{layer.section}] would see the symbol that it must predict",
                "remove reverse, bidirectional, last and pooling; to classify, use type=sequences",
                config.where(index),
            )
    if network.objective.softmax is None or network.objective.groups != 1:
        cause = "a text model must end in a [softmax] of one group"
        raise ConfigError(cause, "add [softmax] as the last layer", config.where(last))
    if network.outputs != vocabulary.size:
        cause = f"the network has {network.outputs:,} outputs, but the text has {vocabulary}"
        raise ConfigError(
            cause, "use output=auto in the layer before [softmax]", config.where(last)
        )
    if network.static_inputs:
        where = config.where("net", "static_inputs")
        raise ConfigError("text has no static input", "remove the line", where)


def _symbols(config: Config) -> SymbolKind:
    given = config.data.symbols if config.data else None
    return given or ("bytes" if config.net.inputs == _BYTE_VALUES else "chars")


def _counted(config: Config) -> Vocabulary:
    if _symbols(config) == "bytes":
        return Vocabulary(symbols="bytes")
    if not config.net.inputs or config.net.inputs > MAX_VOCABULARY:
        cause = f"a vocabulary may have {MAX_VOCABULARY:,} symbols"
        raise ConfigError(cause, "lower inputs", config.where("net", "inputs"))
    return Vocabulary(symbols="ids", count=config.net.inputs)


def _training_share(config: Config) -> float:
    assert config.data is not None
    return 1.0 if config.data.valid else 1 - config.data.valid_fraction


def _require_length(text: SymbolArray, subject: str, path: Path) -> None:
    if len(text) < 2:
        raise DataError(f"{subject} has fewer than two symbols", "use a longer text", path)
