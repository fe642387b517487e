"""What every layer is: validated options and a `forward` that traces its maths."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from netrunner.graph.builder import Signal
from netrunner.layers.parts.references import Name, Reference
from netrunner.layers.parts.scope import Scope
from netrunner.options import AnyCase, Flag, Options, Width

LAYERS: dict[str, type["Layer"]] = {}
InitRange = Annotated[float | None, Field(gt=0, le=1000)]


class Layer(Options):
    """A subclass that sets `section` can be named in a config."""

    section: ClassVar[str]
    reads_symbols: ClassVar[bool] = False  # it looks its input up in a table
    reads_window: ClassVar[bool] = False  # it takes a whole sequence, of a fixed length, as one row
    sources_key: ClassVar[str | None] = None  # the option, if any, that says what it reads

    name: Name | None = None
    """A name by which `[route]`, `[shortcut]`, `tied` and `--set` can refer to this layer."""
    learning_rate: float = Field(1.0, ge=0)
    """Multiplies the learning rate for this layer."""
    freeze: Flag = False
    """Training leaves this layer's weights and statistics as they are."""
    stopbackward: Flag = False
    """Training changes the weights of neither this layer nor any before it."""
    dontload: Flag = False
    """Give this layer new random weights instead of loading them. A plain darknet file is read as
    holding none for it."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "section" in vars(cls):
            LAYERS[cls.section] = cls

    def join(self, scope: Scope, signals: Sequence[Signal]) -> Signal:
        """Makes the input of `forward` from the outputs of `sources`."""
        return signals[0]

    def forward(self, scope: Scope, x: Signal) -> Signal:
        raise NotImplementedError

    @property
    def sources(self) -> tuple[Reference, ...]:
        """The layers that it reads."""
        return (-1,)

    @property
    def tied_to(self) -> Reference | None:
        """The layer whose weights it uses."""
        return None

    @property
    def lacks_activation(self) -> bool:
        """Whether it is left with a default activation that only darknet's own cfgs mean."""
        return False

    @property
    def time_stride(self) -> int:
        """The rows that it reads for each row that it gives."""
        return 1

    @property
    def sees_later_steps(self) -> bool:
        """Whether an output can depend on inputs that come after it."""
        return self.pools_steps

    @property
    def keeps_state(self) -> bool:
        """Whether it carries values from one step to the next."""
        return False

    @property
    def pools_steps(self) -> bool:
        """Whether it reduces each sequence to one row."""
        return False

    @property
    def mixes_steps(self) -> bool:
        """Whether it gives each step something of other steps, and so needs more than one."""
        return self.keeps_state

    def rows_reached(self, marked: np.ndarray) -> np.ndarray:
        """Which of a sequence's output rows can depend on the input rows that are marked."""
        if self.sees_later_steps:
            return np.full(1 if self.pools_steps else len(marked), marked.any())
        return np.logical_or.accumulate(marked) if self.keeps_state else marked


class Sized(Layer):
    """A layer that chooses its own width."""

    output: Annotated[Width | Literal["auto"], AnyCase] = 1
    """The number of units. `auto` is as many as the data's targets need."""
    init_range: InitRange = None
    """Initial input weights are uniform between minus this and this. By default sqrt(2 /
    inputs)."""

    @property
    def units(self) -> int:
        assert self.output != "auto", "Network resolves `auto` before tracing"
        return self.output
