"""Where each tensor lies: in flash, in the state struct, or in the caller's workspace."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from netrunner.graph.ops import tensors
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.interop.c.passes import PassPlan
from netrunner.interop.c.syntax import identifier
from netrunner.interop.program import TracedNetwork

Lifetimes = Mapping[Tensor, tuple[int, int]]  # the first and the last moment of each one's use


class WorkArea(NamedTuple):
    """Part of the workspace, with a row for every so many steps."""

    name: str
    kind: str
    downsampling: int
    width: int


class MemoryMap:
    """Arrays and members are declared as the code asks for them, so that none goes unused."""

    def __init__(self, program: TracedNetwork, plan: PassPlan) -> None:
        self._program, self._names = program, Counter[str]()
        self._places: dict[Tensor, tuple[str, int]] = {program.output.tensor: ("output", 0)}
        self.arrays: dict[str, np.ndarray] = {}
        self.members: dict[str, Tensor] = {}
        self.areas: dict[Tensor, WorkArea] = {}
        self.scratch = 0
        if not plan.streams:
            self._place_in_workspace(plan)
        self._place_in_scratch(plan)

    def kind(self, tensor: Tensor) -> str:
        return "double" if tensor in self._program.doubles else "float"

    def element(self, view: View, index: str) -> str:
        name, start = self.place(view)
        return f"{name}[{start if index == '0' else f'{start} + ' * bool(start) + index}]"

    def address(self, view: View) -> str:
        name, start = self.place(view)
        return name + f" + {start}" * bool(start)

    def place(self, view: View) -> tuple[str, int]:
        """An array, and where in it the view starts."""
        tensor, program = view.tensor, self._program
        if tensor in self._places:
            pass
        elif tensor in program.constants:
            values = program.constants[tensor].astype("f8" if tensor in program.doubles else "f4")
            self._places[tensor] = self.constant(tensor.name, values), 0
        else:
            states = {each: name for name, each in program.states.items()}
            member = self._unique(states.get(tensor, f"x.{tensor.name}"))
            self.members[member] = tensor
            self._places[tensor] = f"s->{member}", 0
        name, start = self._places[tensor]
        return name, start + view.start

    def constant(self, name: str, values: np.ndarray) -> str:
        """Puts an array in flash, and gives its name."""
        name = f"model_{self._unique(name)}"
        self.arrays[name] = values
        return name

    def _unique(self, name: str) -> str:
        name = identifier(name)
        self._names[name] += 1
        return name + f"_{self._names[name]}" * (self._names[name] > 1)

    def _place_in_workspace(self, plan: PassPlan) -> None:
        """What a later pass reads is kept for every step."""
        uses = [[self._program.feeds["inputs"]], *(tensors(x.each_step) for x in plan.passes)]
        groups: dict[tuple[str, int], dict[Tensor, tuple[int, int]]] = defaultdict(dict)
        for tensor, (first, last) in _lifetimes(uses).items():
            if tensor.rows is Rows.STEP and first < last:
                groups[self.kind(tensor), tensor.downsampling][tensor] = first, last
        for (kind, downsampling), lifetimes in groups.items():
            starts, width = _overlaid(lifetimes)
            area = WorkArea(f"{kind}s{downsampling}", kind, downsampling, width)
            self.areas |= dict.fromkeys(starts, area)
            self._places |= {tensor: (f"{area.name}_row", at) for tensor, at in starts.items()}

    def _place_in_scratch(self, plan: PassPlan) -> None:
        """What is written and read within one step, or once for a sequence, shares its memory."""
        program = self._program
        runs = [(plan.start, Rows.STREAM)]
        for each in plan.passes:
            runs += [(each.each_step, Rows.STEP), (each.afterwards, Rows.STREAM)]
        uses = Counter(tensor for ops, _ in runs for tensor in tensors(ops))
        kept = {*self._places, *program.doubles, *program.feeds.values()}
        kept |= {*program.states.values(), *program.lengths.values()}
        for op in program.ops:  # a strided row stands for the steps until the next
            if isinstance(op, Resample) and op.taps.downsampling % op.taps.source_downsampling:
                kept.add(op.sources[0])
        for ops, rows in runs:
            starts, size = _overlaid(
                {
                    tensor: lifetime
                    for tensor, lifetime in _lifetimes(tensors([op]) for op in ops).items()
                    if tensor.rows is rows and uses[tensor] == 1 and tensor not in kept
                }
            )
            self._places |= {tensor: ("s->scratch", at) for tensor, at in starts.items()}
            self.scratch = max(self.scratch, size)


def _lifetimes(uses: Iterable[list[Tensor]]) -> Lifetimes:
    lifetimes: dict[Tensor, tuple[int, int]] = {}
    for moment, used in enumerate(uses):
        for tensor in used:
            lifetimes[tensor] = lifetimes.get(tensor, (moment, moment))[0], moment
    return lifetimes


def _overlaid(lifetimes: Lifetimes) -> tuple[dict[Tensor, int], int]:
    """Starts at which no two tensors meet while both are in use, and the size of it all."""
    starts: dict[Tensor, int] = {}
    for tensor in sorted(lifetimes, key=lambda each: -each.width):
        (first, last), start = lifetimes[tensor], 0
        for other in sorted(starts, key=starts.__getitem__):
            at_once = lifetimes[other][0] <= last and first <= lifetimes[other][1]
            if at_once and start + tensor.width > starts[other]:
                start = max(start, starts[other] + other.width)
        starts[tensor] = start
    return starts, max((start + each.width for each, start in starts.items()), default=0)
