from collections.abc import Callable
from math import ceil
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from netrunner.graph.builder import Signal
from netrunner.graph.expr import COLUMN, ZERO, Expr, exp, load, log, maximum, row_sum, where
from netrunner.graph.ops import Store
from netrunner.graph.tensor import Rows, View
from netrunner.layers.base import Layer
from netrunner.layers.parts.scope import Scope, require_steps
from netrunner.layers.parts.spectrum import PARTS, mel_filters, power_spectrum
from netrunner.options import Probability
from netrunner.support.errors import ConfigError

_LOWEST_POWER = 1e-11  # below the rounding noise of 16 bits
_LOG_SCALE = 0.25  # brings the outputs to a deviation of about 1
_RIPPLES = 3  # cosines across the bands, which make up a random equaliser


class Mel(Layer):
    """A log-mel spectrogram. Each input step is `hop` samples from -1 to 1. It has no weights."""

    section = "mel"

    bands: Annotated[int, Field(ge=2, le=256)] = 24
    """The number of mel bands, which reach up to half the sample rate."""
    sample_rate: Annotated[int, Field(ge=1000, le=192_000)] = 16_000
    """In Hz. `type=audio` resamples every file to it."""
    hop: Annotated[int, Field(ge=1, le=8192)] = 320
    """The hop length: samples from one step to the next."""
    window: Annotated[int, Field(ge=32, le=8192)] = 512
    """The FFT size: how many of the latest samples each spectrum covers. A multiple of 16."""
    memory: float = Field(0.0, ge=0, le=1000)
    """Automatic gain control. If set, bands are relative to the loudest recent step, whose level
    fades by 10 dB in this many seconds."""
    dynamic_range: float = Field(80.0, ge=10, le=110)
    """A band reads as silent at this many decibels below full scale or, with `memory`, below that
    loudest step."""
    equalize: float = Field(0.0, ge=0, le=40)
    """Augmentation: each sequence passes through a random equaliser of about this many decibels."""
    mask: Probability = 0.0
    """Augmentation by frequency masking: each sequence loses a run of up to this share of the
    bands."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.window % PARTS:
            nearest = round(self.window / PARTS) * PARTS
            cause = f"window={self.window} is not a multiple of {PARTS}"
            raise ValueError(cause, f"try window={nearest}", "window")
        if not mel_filters(self.bands, self.window, self.sample_rate).any(0).all():
            cause = f"a window of {self.window} samples can't tell {self.bands} bands apart"
            raise ValueError(cause, "lower bands, or raise window", "bands")
        return self

    @property
    def _earlier_steps(self) -> int:
        return ceil(self.window / self.hop) - 1

    @property
    def keeps_state(self) -> bool:
        return bool(self._earlier_steps or self.memory)

    def forward(self, scope: Scope, x: Signal) -> Signal:
        return self.forward_with(scope, x, self._band_powers)

    def forward_with(self, scope: Scope, x: Signal, powers: Callable[[Scope, View], View]) -> Expr:
        """`powers` takes a window of samples to its bands, which an export may do its own way."""
        require_steps(x, self.section)
        if x.width != self.hop:
            cause = f"hop={self.hop}, but each step that it reads has {x.width:,} samples"
            raise ConfigError(cause, "put [mel] first, with inputs in [net] equal to hop", "hop")
        graph, earlier = scope.graph, self._earlier_steps
        if earlier:
            x = scope.resample(x, range(-earlier, 1), graph.downsampling, earlier)
        samples = graph.store(scope.dense(x))
        bands = load(powers(scope, samples.columns(samples.width - self.window, self.window)))
        if scope.training and (self.equalize or self.mask):
            bands = self._augmented(scope, bands)
        if self.memory:
            bands = bands / (load(self._loudest(scope, bands)) + _LOWEST_POWER)
        floor = 10 ** (-self.dynamic_range / 10)
        return log(bands * (1 / floor) + 1) * _LOG_SCALE

    def _band_powers(self, scope: Scope, samples: View) -> View:
        power = power_spectrum(scope, samples)
        filters = mel_filters(self.bands, self.window, self.sample_rate)
        return scope.graph.product(power, scope.constant_matrix("filters", filters), "bands")

    def _loudest(self, scope: Scope, bands: Expr) -> View:
        """The power of the loudest step so far, which falls by 10 dB every `memory` seconds."""
        graph, kept = scope.graph, 0.1 ** (self.hop / self.sample_rate / self.memory)
        total, loudest = (graph.tensor(name, Rows.STEP, 1).view for name in ("total", "loudest"))
        graph.pointwise([Store(total, row_sum(bands))], Rows.STEP, bands.width)

        def step(states: list[Expr]) -> tuple[list[Expr], Expr]:
            peak = maximum(states[0] * kept, load(total))
            return [peak], peak

        (final,) = graph.loop([scope.initial_state("loudest", 1, True)], [1], step, loudest)
        scope.keep_states({"loudest": final})
        return loudest

    def _augmented(self, scope: Scope, bands: Expr) -> Expr:
        """Only a loop can apply what is drawn for a sequence to each of its steps."""
        places = (np.arange(self.bands) + 0.5) / self.bands
        decibels = ZERO
        for ripple in range(1, _RIPPLES + 1):
            curve = scope.constant(f"ripple{ripple}", np.cos(np.pi * ripple * places) / ripple**0.5)
            decibels += curve * (2 * scope.within(f"ripple{ripple}").draw(True) - 1)
        width = scope.within("width").draw(True) * (self.mask * self.bands)
        first = scope.within("first").draw(True) * (self.bands - width)
        gains = exp(decibels * (self.equalize * np.log(10) / 10))
        gains = where(first > COLUMN + 0.5, gains, where(first + width > COLUMN + 0.5, 0, gains))
        out = scope.graph.tensor("augmented", Rows.STEP, self.bands).view
        scope.graph.loop([gains], [self.bands], lambda held: (held, bands * held[0]), out)
        return load(out)
