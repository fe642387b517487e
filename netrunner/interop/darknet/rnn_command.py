"""What `darknet rnn` means by train, generate, valid and vec."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from math import log
from pathlib import Path
from typing import Protocol

import numpy as np

from netrunner.config import Config
from netrunner.data.codec import Codec
from netrunner.data.text.codec import TextCodec, check_language_model
from netrunner.data.text.vocabulary import MAX_VOCABULARY, Vocabulary
from netrunner.engine.arena import Arena
from netrunner.engine.batch import Batch, Packing
from netrunner.engine.predictor import Predictor, Scorer
from netrunner.evaluation.generation import Sampler, sample
from netrunner.layers.recurrent import Recurrent
from netrunner.network.wiring import Network
from netrunner.support.errors import DataError, NetrunnerError
from netrunner.support.terminal import note

_DEFAULT_FILE = "data/shakespeare.txt"
_LEAST_PROBABILITY = 1e-4
_BYTES = Vocabulary(symbols="bytes")
_SPACES = " \t\n"
_VALID_LINE = "%d BPC: %.4f   Perplexity: %.4f    Word Perplexity: %.4f\n"


def training_overrides(config: Config, file: str | None, tokenized: bool) -> list[str]:
    """Give a darknet cfg the [data] section that darknet's flags stand for."""
    overrides = []
    if config.data is None:
        overrides += ["data.type=text", "data.valid_fraction=0", "data.symbols=bytes"]
        for index, layer in enumerate(config.layers):
            if layer.section == "connected" and "activation" not in layer.model_fields_set:
                overrides.append(f"{index}.activation=logistic")
        recurrent = any(isinstance(layer, Recurrent) for layer in config.layers)
        if recurrent and "time_steps" not in config.net.model_fields_set:
            note(f"{config.source}: with no time_steps, gradients reach back one step only")
            overrides.append("net.time_steps=1")
    if tokenized:
        overrides.append("data.symbols=ids")
    if file is not None or not (config.data and config.data.train):
        file = _DEFAULT_FILE if file is None else file
        if not Path(file).is_file():
            raise DataError("there is no such file", "name the training text with -file", file)
        overrides.append(f"data.train={file}")
    return overrides


class TextModel(Protocol):
    network: Network
    codec: Codec | None

    def arena(self, rows: float = 0) -> Arena: ...


class CharRnn:
    """Symbols are bytes, as in darknet, unless the weights hold characters or words."""

    def __init__(self, model: TextModel, seed: str, tokenized: bool) -> None:
        self._model, self._network, self._tokenized = model, model.network, tokenized
        if model.codec and not isinstance(model.codec, TextCodec):
            cause = f"these weights were trained on type={model.codec.kind}, not on text"
            raise NetrunnerError(cause, "use `netrunner predict`")
        stored = model.codec.vocabulary if isinstance(model.codec, TextCodec) else _BYTES
        self._vocabulary = stored if stored.listed else _BYTES
        self._trained_on_ids = stored.symbols == "ids"
        self._numbered = Vocabulary(symbols="ids", count=min(self._network.inputs, MAX_VOCABULARY))
        self._seed_text = os.fsencode(seed).decode(errors="surrogateescape")
        self._seed = self._ids(self._seed_text, "-seed")

    def generate(
        self, length: int, temperature: float, srand: int | None, tokens: Path | None
    ) -> Iterator[str]:
        """The seed, what follows it, and a line end."""
        self._check_predicts_symbols()
        if not np.isfinite(temperature):
            raise NetrunnerError(f"-temp is {temperature}", "give a number from 0 up")
        vocabulary, weights = self._vocabulary, self._model.arena(length)
        prompt = self._seed if len(self._seed) else np.zeros(1, np.int32)
        blocks = sample(
            Sampler(weights),
            prompt,
            length,
            temperature,
            seed=srand,
            least_probability=_LEAST_PROBABILITY,
            skip_first=vocabulary.has_unknown,
        )
        if tokens or (not vocabulary.listed and self._prints_ids):
            names = self._token_names(tokens)
            every = chain([self._seed.tolist()], blocks)
            pieces: Iterator[str] = ("".join(f"{names[at]} " for at in ids) for ids in every)
        else:
            pieces = chain([self._seed_text], vocabulary.spell(blocks, self._seed_text))
        return chain(pieces, ["\n"])

    def valid(self, raw: bytes) -> Iterator[str]:
        """A running line for every symbol but the first."""
        self._check_predicts_symbols()
        text = self._ids(self._decoded(raw), "standard input", self._tokenized)
        if len(text) < 2:
            raise DataError("it has fewer than two symbols", "add < FILE", "standard input")
        ids, skipped = np.concatenate([self._seed, text]), len(self._seed)
        scorer, rows = Scorer(self._model.arena(len(ids))), self._network.rows_per_call
        by_word = self._tokenized or self._vocabulary.symbols == "words"
        spaces = self._vocabulary.encode(_SPACES)
        bits, words = np.zeros(1), np.ones(1)
        for start in range(0, len(ids) - 1, rows):
            part = ids[start : start + rows + 1]
            batch = Batch(Packing.of(1, len(part) - 1), part[:-1], part[1:], carry=np.ones(1))
            first = max(skipped - start, 0)
            losses, targets = scorer(batch)[0][first:], part[1 + first :]
            if len(targets):
                bits = bits[-1] + np.cumsum(losses, dtype=float) / log(2)
                words = words[-1] + np.cumsum(np.isin(targets, spaces) | by_word)
                counts = np.arange(len(targets)) + start + first - skipped + 1
                with np.errstate(over="ignore"):
                    columns = [counts, bits / counts, 2 ** (bits / counts), 2 ** (bits / words)]
                yield _VALID_LINE * len(counts) % tuple(np.column_stack(columns).ravel().tolist())

    def vec(self, raw: bytes) -> Iterator[str]:
        """Each line and the first layer's output after it, every line from zero state."""
        lines = self._decoded(raw).removesuffix("\n").split("\n") if raw else []
        if not self._vocabulary.listed:
            lines = [line.translate(dict.fromkeys(b" \t\r")) for line in lines]
        predictor = Predictor(self._model.arena(len(raw)), layers=1)
        row_format = ",%g" * self._network.widths[0] + "\n"
        for group in self._groups(lines):
            sequences = [self._ids(f"{self._seed_text}{line} ", "standard input") for line in group]
            lengths = np.array([len(ids) for ids in sequences])
            packing = Packing(lengths)
            inputs = packing.pack_joined(np.concatenate(sequences), np.cumsum(lengths) - lengths)
            outputs = predictor(Batch(packing, inputs))
            if len(outputs) != len(group):  # a row for each step
                outputs = outputs[packing.last_rows]
            rows = zip(group, packing.unsort(outputs).tolist(), strict=True)
            yield "".join(line + row_format % tuple(row) for line, row in rows)

    @property
    def _prints_ids(self) -> bool:
        return self._tokenized or self._trained_on_ids or self._network.inputs > _BYTES.size

    def _groups(self, lines: list[str]) -> Iterator[list[str]]:
        start = rows = 0
        for end, line in enumerate(lines, 1):
            rows += len(self._seed) + len(line) + 1
            if rows >= self._network.rows_per_call or end == len(lines):
                yield lines[start:end]
                start, rows = end, 0

    def _decoded(self, raw: bytes) -> str:
        return self._vocabulary.text_of(raw, "standard input")

    def _ids(self, text: str, source: str, tokenized: bool = False) -> np.ndarray:
        size = self._network.inputs
        if tokenized:
            return self._numbered.encode(text)
        ids = self._vocabulary.encode_strictly(text, source).astype(np.int32)
        if ids.max(initial=0) >= size:
            cause = f"byte {ids.max()} is no symbol of a network with inputs={size}"
            raise DataError(cause, "leave it out; -seed '' feeds only symbol 0", source)
        return ids

    def _check_predicts_symbols(self) -> None:
        listed = self._vocabulary.listed
        check_language_model(self._network, self._vocabulary if listed else self._numbered)

    def _token_names(self, path: Path | None) -> Sequence[object]:
        size = self._network.inputs
        if path is None:
            return range(size)
        text = self._numbered.text_of(path.read_bytes(), path)
        names = text.removesuffix("\n").split("\n")
        if len(names) < size:
            cause = f"it has {len(names):,} tokens, but the network has {size:,} symbols"
            raise DataError(cause, "give one token a line for each id, from 0", path)
        return names
