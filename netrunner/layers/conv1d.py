from functools import reduce
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from netrunner.graph.builder import Signal
from netrunner.graph.expr import load
from netrunner.layers.base import Sized
from netrunner.layers.parts.activations import ACTIVATIONS, Activation
from netrunner.layers.parts.block import Block
from netrunner.layers.parts.scope import Scope, require_steps
from netrunner.options import MAX_WIDTH, AnyCase, Flag
from netrunner.support.errors import ConfigError

_LONGEST_REACH = 1 << 16
_MOST_CHANNELS = 9  # that a random kernel reads, on average
_THRESHOLD_DEVIATION = 0.7  # for kernels of length 1, on standardised inputs


class Conv1d(Sized):
    """A convolution along time, padded with zeros."""

    section = "conv1d"

    size: Annotated[int, Field(ge=1, le=1024)] = 3
    """The kernel size: how many steps (taps) each output reads."""
    stride: Annotated[int, Field(ge=1, le=1024)] = 1
    """Compute only steps 0, `stride`, 2 x `stride` and so on, so that later layers do less."""
    dilation: Annotated[int, Field(ge=1)] = 1
    """Steps from one tap to the next."""
    causal: Flag = False
    """Read only the current step and earlier ones, so that the layer can be streamed. Otherwise the
    kernel is centred."""
    activation: Activation = "linear"
    """Applied last."""
    batch_normalize: Flag = False
    """Apply batch norm before the bias, over all steps of a batch."""
    kernels: Annotated[Literal["uniform", "rocket"], AnyCase] = "uniform"
    """How the weights start. With `rocket`, each kernel reads a few inputs, sums to 0 along time
    and has a random bias, which makes useful features without training."""

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        if self._reach > _LONGEST_REACH:
            cause = f"the taps span {self._reach:,} steps, and may span {_LONGEST_REACH:,}"
            raise ValueError(cause, "lower dilation or size", "dilation")
        if self.kernels == "rocket" and (self.size < 2 or self.batch_normalize or self.init_range):
            cause = "kernels=rocket needs several taps, and no batch_normalize or init_range"
            raise ValueError(cause, "set size=9, and remove those", "kernels")
        return self

    @property
    def _reach(self) -> int:
        return (self.size - 1) * self.dilation

    @property
    def offsets(self) -> range:
        """Of the taps, from the step that they give."""
        first = -self._reach if self.causal else -(self._reach // 2)
        return range(first, first + self._reach + 1, self.dilation)

    @property
    def sees_later_steps(self) -> bool:
        return self.size > 1 and not self.causal

    @property
    def keeps_state(self) -> bool:
        return self.mixes_steps and not self.sees_later_steps

    @property
    def time_stride(self) -> int:
        return self.stride

    @property
    def mixes_steps(self) -> bool:
        return self.size > 1 or self.stride > 1

    def rows_reached(self, marked: np.ndarray) -> np.ndarray:
        padded = np.pad(marked, self._reach)
        taps = (padded[self._reach + offset :][: len(marked)] for offset in self.offsets)
        return reduce(np.logical_or, taps)[:: self.stride]

    def forward(self, scope: Scope, x: Signal) -> Signal:
        require_steps(x, self.section)
        if x.width * max(self.size, self._reach * self.causal) > MAX_WIDTH:
            cause = f"its taps and their history would hold more than {MAX_WIDTH:,} values"
            raise ConfigError(cause, "lower size or dilation, or narrow the layer before it")
        if self.mixes_steps:
            downsampling = scope.graph.downsampling * self.stride
            x = scope.resample(x, self.offsets, downsampling, self._reach if self.causal else 0)
        if self.kernels == "rocket":
            weights = scope.drawn("weights", (x.width, self.units), self._rocket_kernels)
            bias = scope.drawn("bias", (self.units,), _thresholds)
            product = scope.graph.product(x, weights, f"{scope.prefix}product")
            return ACTIVATIONS[self.activation](load(product) + load(bias))
        block = Block(scope, x.width, self.units, self.batch_normalize, init_range=self.init_range)
        return ACTIVATIONS[self.activation](block.finish(block.product(x)))

    def _rocket_kernels(self, random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        channels = shape[0] // self.size
        kernels = random.uniform(-1, 1, (self.size, channels, self.units))
        kernels -= kernels.mean(0)
        counts = min(channels, _MOST_CHANNELS) ** random.random(self.units) / 2
        read = random.random((channels, self.units)) < counts / channels
        read[random.integers(channels, size=self.units), np.arange(self.units)] = True
        kernels = (kernels * read).reshape(shape)
        return kernels / np.linalg.norm(kernels, axis=0)


def _thresholds(random: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return random.normal(0, _THRESHOLD_DEVIATION, shape)
