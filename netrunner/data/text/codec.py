"""How a text is cut into symbols, and which networks can learn it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from netrunner.config import Config
from netrunner.data.batching.hashing import combined, mixed
from netrunner.data.batching.split_notes import flattering
from netrunner.data.batching.splitting import latest_fraction
from netrunner.data.codec import Codec, DataSplit, first_row
from netrunner.data.sources import DataSource
from netrunner.data.split_record import Fingerprint
from netrunner.data.text.files import fit_chars, fit_ids, fit_words, read_symbols
from netrunner.data.text.symbol_array import SymbolArray
from netrunner.data.text.training import ScoredText, TextData
from netrunner.data.text.vocabulary import (
    MAX_VOCABULARY,
    NOUNS,
    SymbolKind,
    Vocabulary,
    name_symbols,
)
from netrunner.data.training_data import Share
from netrunner.layers.parts.data_shape import DataShape
from netrunner.network.wiring import Network
from netrunner.support.errors import ConfigError, DataError

_BYTE_VALUES = 256
_FINGERPRINTED = 4096


@dataclass
class TextFile:
    """A text stays on the disk until there is a vocabulary to read it with."""

    path: Path
    symbols: SymbolArray | None = None  # if fitting the vocabulary has given them already


class TextCodec(Codec):
    kind = "text"

    vocabulary: Vocabulary
    trained_text: Fingerprint | None = None  # of evenly spaced symbols; its count is of them all

    @classmethod
    def implied(cls, network: Network) -> Self | None:
        """For weights that store no vocabulary: bytes and ids need none."""
        config = network.config
        text = config.data.type == "text" if config.data else network.objective.softmax
        if not text or network.inputs != network.outputs or _symbols(config) in ("chars", "words"):
            return None
        return cls(vocabulary=_counted(config))

    @classmethod
    def decide(cls, config: Config, source: DataSource) -> tuple[Self, TextFile]:
        return cls(vocabulary=Vocabulary(symbols="bytes")), TextFile(source)

    def adopt(self, config: Config) -> Self:
        options, trained = config.data_options, self.vocabulary
        if options.symbols not in (None, trained.symbols):
            cause = f"symbols={options.symbols}, but the weights were trained on {trained.symbols}"
            raise ConfigError(cause, "remove the line", config.where("data", "symbols"))
        if options.lowercase and trained.listed and not trained.lowercase:
            cause = "lowercase=1, but the weights were trained with lowercase=0"
            raise ConfigError(cause, "remove the line", config.where("data", "lowercase"))
        return self

    def read(self, source: DataSource, config: Config) -> TextFile:
        return TextFile(source)

    def split(
        self, config: Config, data: TextFile, validation: TextFile | None, trained: bool
    ) -> DataSplit:
        """Each part is the share of the text at which it ends: training, and then validation."""
        fraction, fold = latest_fraction(config), config.fold or 0
        return DataSplit(data, 1 - (fold + 1) * fraction, 1 - fold * fraction, validation)

    def fit(self, config: Config, split: DataSplit) -> Self:
        options, symbols, file = config.data_options, _symbols(config), split.data
        paths = [each.path for each in (file, split.validation) if each]
        if symbols == "words":
            limits = (options.min_count, options.max_words + 1, options.lowercase)
            vocabulary, file.symbols = fit_words(file.path, split.training, *limits)
        elif symbols == "chars":
            vocabulary = fit_chars(paths, options.lowercase)
        else:
            vocabulary = (
                _counted(config) if symbols == "bytes" or config.net.inputs else fit_ids(paths)
            )
        too_short = (
            file.symbols is not None and len(file.symbols) < 2
        ) or not file.path.stat().st_size
        if vocabulary.size < 2 and not too_short:
            fix = "lower min_count, or use more text" if symbols == "words" else "check the file"
            raise DataError(
                "it has only one distinct symbol, so there is nothing to learn", fix, file.path
            )
        return self.updated(vocabulary=vocabulary)

    def training_data(self, config: Config, split: DataSplit, share: Share) -> TextData:
        notes: list[str] = []
        text = self._encode(split.data, notes)
        cut = int(len(text) * split.training)
        training, held = text.part(0, cut), text.part(cut, int(len(text) * split.held_back))
        _require_length(training, "its training part", split.data.path)
        if split.validation:
            held = self._encode(split.validation, notes)
            _require_length(held, "it", split.validation.path)
        codec = self.updated(trained_text=_fingerprint(training))
        return TextData(config, share, codec, (training, held), notes)

    def scored_data(
        self, source: DataSource, config: Config, start: str | None
    ) -> tuple[ScoredText, list[str]]:
        notes: list[str] = []
        text = self._encode(TextFile(source), notes)
        _require_length(text, "it", source)
        first = first_row(start, len(text), source, "symbol")
        if notes and first and not self.vocabulary.has_unknown:
            notes.append("positions count only the symbols that the model knows")
        trained = self.trained_text
        if (
            trained
            and first < trained.count
            and _fingerprint(text.part(0, trained.count)) == trained
        ):
            notes.append(
                flattering(f"{trained.count - first:,} of the {len(text) - first:,} symbols")
            )
        return ScoredText(text, max(first, 1)), notes

    def check(self, network: Network) -> None:
        check_language_model(network, self.vocabulary)

    @property
    def shape(self) -> DataShape:
        return DataShape(self.vocabulary.size, self.vocabulary.size, symbols=True)

    def describe(self) -> dict[str, str]:
        return {"expects": f"text, as {self.vocabulary}", "predicts": "the next symbol"}

    def encode_prompt(self, prompt: str, notes: list[str]) -> np.ndarray:
        """With no prompt, a model goes on from a line end."""
        new: Counter[str] = Counter()
        ids = self.vocabulary.encode_strictly(prompt, "prompt", new)
        if new:
            notes.append(f"prompt: read as the unknown word: {name_symbols(new)}")
        if not len(ids):
            ids = self.vocabulary.encode("\n")
        return ids if len(ids) else np.zeros(1, np.int32)

    def _encode(self, file: TextFile, notes: list[str]) -> SymbolArray:
        if file.symbols is not None:
            return file.symbols
        new: Counter[str] = Counter()
        text = read_symbols(file.path, self.vocabulary, new)
        if new.total() > len(text) and not self.vocabulary.has_unknown:
            cause = f"most of its characters are new to the model: {name_symbols(new)}"
            raise DataError(cause, "train a new model on it, or one with symbols=bytes", file.path)
        if new:
            fate = "read as one unknown word" if self.vocabulary.has_unknown else "left out"
            count = f"{new.total():,} {NOUNS[self.vocabulary.symbols]}"
            notes.append(
                f"{file.path}: {count} are new to the model and {fate}: {name_symbols(new)}"
            )
        return text


CODEC = TextCodec


def check_language_model(network: Network, vocabulary: Vocabulary) -> None:
    config, last = network.config, len(network.layers) - 1
    if (layer := network.topology.lookahead_layer) is not None:
        raise ConfigError(
            f"this [{network.layers[layer].section}] would see the symbol that it must predict",
            "set causal=1 in [conv1d], and remove reverse, bidirectional, last, pooling and "
            "`window`; to classify, use type=sequences",
            config.where(layer),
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


def _fingerprint(text: SymbolArray) -> Fingerprint:
    places = np.arange(0, len(text), len(text) // _FINGERPRINTED + 1)
    return Fingerprint.of(combined(mixed(places), text.take(places))).updated(count=len(text))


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


def _require_length(text: SymbolArray, subject: str, path: Path) -> None:
    if len(text) < 2:
        raise DataError(f"{subject} has fewer than two symbols", "use a longer text", path)
