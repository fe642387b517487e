"""A network and its weights, and all that a caller can do with them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from netrunner.api.arrays import checked_state, finite, shaped
from netrunner.api.forecasting import ForecastOptions, inputs_for
from netrunner.api.gates import reordered
from netrunner.api.gradients import Pass
from netrunner.api.locks import lock_held_over_forks
from netrunner.api.prediction import Result, is_one_call, predict, predict_at_once
from netrunner.api.sequences import Extras, Inputs, Outputs, Sequences
from netrunner.api.sources import check_table, scored_source
from netrunner.api.stream import Stream
from netrunner.backends import open_backend
from netrunner.config.overrides import is_frame
from netrunner.data.codec import takes_symbols
from netrunner.data.sources import name_of
from netrunner.data.text.codec import TextCodec
from netrunner.engine.arena import Arena
from netrunner.engine.backpropagator import Backpropagator
from netrunner.engine.predictor import Predictor
from netrunner.evaluation.generation import Sampler, continue_text
from netrunner.evaluation.prediction import Columns, predict_columns
from netrunner.evaluation.scoring import evaluate
from netrunner.support.errors import DataError, NetrunnerError, ShapeError, suggest
from netrunner.support.files import FilePath, reading_errors
from netrunner.support.terminal import note, note_once_each
from netrunner.weights import SavedModel, write_weights

if TYPE_CHECKING:
    from netrunner.data.columns.codec import ColumnCodec, PredictionInputs

Table = Any  # a path, a folder or a pattern; a mapping of columns; a pandas, polars or Arrow frame
GivenState = Mapping[str, ArrayLike] | None
_PRECISIONS = ("float32", "int16", "bf16", "tf32", "float64")


class Model:
    """A network and its weights. Get one from `load` or `build`.

    Inputs are one sequence (steps, features), several (sequences, steps, features), or a list of
    unequal ones, and outputs come back in the same form. If `symbols` is true, as it is for text
    models, whole numbers are ids and have no axis of features.
    """

    def __init__(
        self,
        saved: SavedModel,
        device: str = "auto",
        threads: int | None = None,
        precision: str = "float32",
    ) -> None:
        if precision not in _PRECISIONS:
            raise NetrunnerError(
                f"there is no precision '{precision}'", suggest(precision, _PRECISIONS)
            )
        self.network, self.step, self.seen = saved.network, saved.step, saved.seen
        self.codec = saved.codec or TextCodec.implied(self.network)
        self.symbols = takes_symbols(self.network, self.codec)
        self._stored_codec, self._scores, self._arrays = saved.codec, saved.scores, saved.arrays
        self._device, self._lock = (device, precision, threads), lock_held_over_forks()
        self._arena: Arena | None = None
        self._predictor: Predictor | None = None
        self._sampler: Sampler | None = None
        self._propagators: dict[bool, Backpropagator] = {}
        if device != "auto":
            self.arena()

    def __repr__(self) -> str:
        network = self.network
        layers = " ".join(f"[{layer.section}]" for layer in network.layers)
        return f"<Model {layers}, {network.inputs} inputs, {network.parameter_count:,} parameters>"

    def __reduce__(self) -> tuple[Any, ...]:
        """For `copy` and for other processes: the weights go, and what is on the device stays."""
        device, precision, threads = self._device
        return Model, (self._saved(), device, threads, precision), {"symbols": self.symbols}

    def arena(self, rows: float = 0) -> Arena:
        """The weights on their device, which `auto` chooses by the size of the first job."""
        if self._arena is None:
            work = 2.0 * self.network.parameter_count * rows
            arena = Arena(self.network, open_backend(*self._device, work))
            for line in arena.backend.notes:
                note(line)
            arena.load(self._arrays)
            self._arena, self._arrays = arena, {}
        return self._arena

    @property
    def takes_tables(self) -> bool:
        return self.codec is not None and self.codec.kind not in ("text", "arrays", "effect")

    def predict(
        self, inputs: Inputs | Table | None = None, raw: bool = False, **options: Any
    ) -> Outputs:
        """What `netrunner predict` gives.

        Arrays go through the network as they are, with the options of `run`; a model of tables
        takes them only with `raw`. To a text model, a string is a prompt, with the options of
        `generate`. A table goes to `predict_table`, and an amplifier's sound to `predict_sound`.
        """
        if inputs is None:
            return self.generate(**options)
        if self.codec and self.codec.kind == "effect" and not raw:
            from netrunner.api.effect import predict_sound

            return predict_sound(self, inputs, **options)
        if type(inputs) is not np.ndarray:
            if isinstance(inputs, str) and isinstance(self.codec, TextCodec):
                return self.generate(inputs, **options)
            if isinstance(inputs, str | PathLike) or is_frame(inputs):
                return self.predict_table(inputs, **options)
        if self.takes_tables and not raw:
            raise ShapeError(
                "this model takes columns by name, and an array would skip their scaling",
                "pass the DataFrame or a mapping of columns; for the network alone, add raw=True",
            )
        if not options and is_one_call(inputs, self.network):
            with self._lock:
                return predict_at_once(self._predictor_for(inputs.size // inputs.shape[-1]), inputs)
        return self._predict(inputs, False, **options).output

    def predict_table(
        self, table: Table, probabilities: bool = True, **options: Unpack[ForecastOptions]
    ) -> Columns:
        """Columns by name, from a file, a folder, a mapping of columns or a DataFrame.

        Without `probabilities`, classes come as labels alone. The `options` are `start`, which is
        `--from`, and `every`, `future` and `quantiles`.
        """
        codec, inputs = self.prediction_inputs(table, **options)
        with self._lock:
            predictor = self._predictor_for(inputs.examples.most_rows(inputs.examples.count))
            return predict_columns(predictor, codec, inputs, probabilities)

    def predict_events(self, table: Table, min_rows: int = 1) -> Columns:
        """What `netrunner predict --events` gives: a log's or a sound's stretches of one class."""
        from netrunner.evaluation.events import check_events, predict_events, predict_sound_events

        check_events(self.codec)
        if self.codec and self.codec.kind == "audio":
            check_table(table)
            with self._lock:
                return predict_sound_events(self._predictor_for(0), self.codec, table, min_rows)
        codec, inputs = self.prediction_inputs(table)
        with self._lock:
            predictor = self._predictor_for(inputs.examples.most_rows(inputs.examples.count))
            return predict_events(predictor, codec, inputs, min_rows)

    def prediction_inputs(
        self, table: Table, **options: Unpack[ForecastOptions]
    ) -> tuple["ColumnCodec", "PredictionInputs"]:
        if not self.takes_tables:
            raise ShapeError("this model takes arrays of numbers", "load the file with NumPy")
        check_table(table)
        codec = cast("ColumnCodec", self.codec)
        inputs = inputs_for(codec, self.network, table, **options)
        note_once_each(inputs.notes)
        return codec, inputs

    def run(
        self,
        inputs: Inputs,
        *,
        state: GivenState = None,
        last: bool = False,
        **extras: Unpack[Extras],
    ) -> Result:
        """The output and the final state, from `state` or else from zero.

        With `last`, only each sequence's last output is kept.
        """
        return self._predict(inputs, True, state=state, last=last, **extras)

    def generate(
        self,
        prompt: str = "",
        length: int = 500,
        temperature: float | None = None,
        top_k: int | None = None,
        seed: int | None = None,
    ) -> str:
        """The prompt and `length` more symbols. A temperature of 0 takes the likeliest."""
        if not isinstance(self.codec, TextCodec):
            raise NetrunnerError(
                "only a model trained on text can generate", "give predict an input"
            )
        with self._lock:
            self._sampler = self._sampler or Sampler(self.arena())
            pieces = continue_text(
                self._sampler, self.codec, prompt, length, temperature, top_k, seed
            )
            return prompt + "".join(pieces)

    def evaluate(
        self,
        data: Table,
        start: int | str | None = None,
        window: int | None = None,
        plot: FilePath | None = None,
        target: FilePath | None = None,
        knobs: Mapping[str, float] | None = None,
    ) -> dict[str, Any]:
        """What `netrunner eval --json` prints. `start` is `--from`, and `knobs` is `--knob`."""
        codec, source = scored_source(self.codec, data, window, target, knobs)
        first = None if start is None else str(start)
        with self._lock, reading_errors(name_of(source), DataError):
            weights, picture = self.arena(self._rows_in(source)), Path(plot) if plot else None
            return evaluate(weights, codec, source, first, window, picture)

    def stream(self, state: GivenState = None) -> Stream:
        """For stepping through sequences as they arrive. Each stream has a state of its own."""
        stream = Stream(self.arena(), self.symbols)
        stream.state = state or {}
        return stream

    def forward(
        self,
        inputs: Inputs,
        *,
        state: GivenState = None,
        training: bool = False,
        seed: int = 0,
        **extras: Unpack[Extras],
    ) -> Pass:
        """Like `run`, and the result has a `backward`.

        With `training`, batch norm uses the batch's statistics and `seed` decides dropout.
        """
        given = Sequences(self.network, self.symbols, inputs, **extras)
        if not given.count:
            raise ShapeError("'inputs' holds no sequences")
        if training not in self._propagators:
            self._propagators[training] = Backpropagator(self.arena(3 * len(given.rows)), training)
        initial = checked_state(self.network, state or {}, given.count)
        return Pass(self._propagators[training], given, initial, seed)

    def weights(self, gates: Sequence[str] | None = None) -> dict[str, np.ndarray]:
        """A copy of every array. Matrices are [inputs, outputs], with gates side by side.

        `gates` orders them: PyTorch's LSTM has ("input", "forget", "candidate", "output").
        """
        if self._arena is None:
            arrays = {name: values.copy() for name, values in self._arrays.items()}
        else:
            arrays = self._arena.fetch()
        return reordered(self.network, arrays, gates, inward=False)

    def set_weights(
        self, arrays: Mapping[str, ArrayLike], gates: Sequence[str] | None = None
    ) -> None:
        """Replace some or all of the arrays that `weights` gives. An error changes none."""
        parameters, checked = self.network.parameters, {}
        for name, values in arrays.items():
            if name not in parameters:
                raise ShapeError(f"there are no weights '{name}'", suggest(str(name), parameters))
            checked[name] = finite(name, shaped(name, values, parameters[name].shape))
        changed = reordered(self.network, checked, gates, inward=True)
        self.arena().load(self.weights() | changed)

    def save(self, path: FilePath) -> None:
        """Write a weight file that holds the network too."""
        write_weights(Path(path), self._saved())

    def export(
        self, path: FilePath, to: str | None = None, raw: bool = False, **options: Any
    ) -> list[Path]:
        """Do what `netrunner export` does, and give the files written."""
        from netrunner.interop.exporting import export

        return export(self._saved(), Path(path), to, raw, **options)

    def _saved(self) -> SavedModel:
        unchanged = self._arena is None or self._arena.version == 1
        arrays = {name: np.asarray(each, np.float32) for name, each in self.weights().items()}
        saved = SavedModel(self.network, arrays, self._stored_codec, self.step, self.seen)
        saved.scores = self._scores if unchanged else {}
        return saved

    def _rows_in(self, source: Table) -> float:
        """Roughly: enough to choose a device by."""
        size = source.stat().st_size if isinstance(source, Path) and source.is_file() else 0
        return size / (1 if self.symbols else 4 * self.network.inputs)

    def _predict(
        self,
        inputs: Inputs,
        keep_state: bool,
        state: GivenState = None,
        last: bool = False,
        **extras: Unpack[Extras],
    ) -> Result:
        given = Sequences(self.network, self.symbols, inputs, **extras)
        initial = checked_state(self.network, state or {}, given.count)
        with self._lock:  # a server's threads may share a model
            predictor = self._predictor_for(len(given.rows))
            return predict(predictor, given, initial, last, keep_state)

    def _predictor_for(self, rows: int) -> Predictor:
        self._predictor = self._predictor or Predictor(self.arena(rows))
        return self._predictor
