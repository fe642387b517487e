"""Recognises the time loops that one kernel can run whole, and renders that kernel."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from netrunner.backends.cuda.cell import CellText
from netrunner.backends.cuda.memory import is_aligned, stride
from netrunner.backends.cuda.source import KernelSource, declarations, element, kernel_file
from netrunner.backends.cuda.tiling import LOOKAHEAD, MOST_STEPS, Shape, Tiling, best_tiling
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Loop, Op, Pointwise, Product
from netrunner.graph.tensor import Rows, Tensor, View

if TYPE_CHECKING:
    from netrunner.backends.cuda.device import Device

_OLDEST_CAPABILITY = 80


@dataclass(eq=False)
class Recurrence:
    """A loop of one product with a state and one pointwise operation, in either order."""

    cell: CellText
    weights: View
    reverse: bool
    tiling: Tiling

    @cached_property
    def arranged(self) -> View:
        """The working copy of the weights."""
        words = self.tiling.weight_registers * self.tiling.warps * 32
        return Tensor("arranged", Rows.FIXED, self.tiling.blocks, words).view

    @property
    def reads(self) -> list[View]:
        return [self.arranged, *self.cell.views]

    @property
    def writes(self) -> list[View]:
        return self.cell.writes

    @property
    def source(self) -> KernelSource:
        tiling, shape = self.tiling, self.tiling.shape
        constants = {
            "REVERSE": self.reverse,
            "PAIRED": all(is_aligned(v, 2) for v in self.cell.views if v.width == shape.width),
            "STREAMED": max(shape.streamed, 1),
            "MOST_REDUCTIONS": max(shape.sweeps, default=1),
            "MOST_STEPS": MOST_STEPS,
            "LOOKAHEAD": LOOKAHEAD,
            "SHARED_BYTES": tiling.shared_bytes,
        }
        parts = map(kernel_file, ["multiplier.cuh", "position.cuh", "recurrence.cuh"])
        text = self._tiling_text() + declarations(constants) + "".join(parts)
        text += self.cell.render(tiling.blocks > 1)
        return KernelSource(
            "recurrence", text, 32 * tiling.warps, tiling.shared_bytes, tiling.blocks
        )

    @property
    def arranging_source(self) -> KernelSource:
        text = self._tiling_text() + declarations({"WEIGHTS_STRIDE": stride(self.weights.tensor)})
        return KernelSource("arrange", text + kernel_file("arrange.cu"), 32 * self.tiling.warps)

    def _tiling_text(self) -> str:
        tiling, shape = self.tiling, self.tiling.shape
        constants: dict[str, int | str] = {
            "Operand": element(shape.half),
            "WIDTH": shape.width,
            "GATES": shape.gates,
            "FORWARD": shape.forward,
            "BLOCKS": tiling.blocks,
            "TILES": tiling.tiles,
            "QUADS": tiling.quads,
            "WARPS": tiling.warps,
        }
        return declarations(constants) + kernel_file("tiling.cuh")


@dataclass(eq=False)
class Arrange:
    """Remakes a recurrence's working copy of its weights."""

    recurrence: Recurrence
    rows = Rows.FIXED

    @property
    def reads(self) -> list[View]:
        return [self.recurrence.weights]

    @property
    def writes(self) -> list[View]:
        return [self.recurrence.arranged]


def recognise(loop: Loop, read_later: set[Tensor], device: "Device") -> Recurrence | None:
    match _without_clearing(loop):
        case [Product(transposed=False) as product, Pointwise() as pointwise]:
            forward, state, gates = True, product.left, product.out
        case [Pointwise() as pointwise, Product(transposed=True) as product]:
            forward, state, gates = False, product.out, product.left
        case _:
            return None
    kernel, views = kernel_of(pointwise)
    width = pointwise.width
    if (
        device.capability < _OLDEST_CAPABILITY
        or kernel.reduces_columns
        or (state.tensor.rows, gates.tensor.rows) != (Rows.STREAM, Rows.STEP)
        or state.width != width
        or gates.width % width
    ):
        return None
    parts = gates.split(gates.width // width)
    operands, results = ([state], parts) if forward else (parts, [state])
    if (
        not set(operands) <= set(pointwise.writes)
        or not set(results) <= set(pointwise.reads)
        or any(view.width != width or view.tensor.rows is Rows.ONE for view in pointwise.writes)
        or any(view.start % width for view in views if view.width == width)
    ):
        return None
    saved = forward and (gates.tensor.kept or gates.tensor in read_later)
    half = product.left.tensor.half
    cell = CellText(pointwise, operands, results, product.accumulate, saved, rough=half)
    sweeps = tuple(map(len, kernel.sweeps))
    streams = state.tensor.height
    shape = Shape(width, len(parts), forward, half, streams, len(cell.streamed), sweeps)
    tiling = best_tiling(shape, device)
    return Recurrence(cell, product.weights, loop.reverse, tiling) if tiling else None


def _without_clearing(loop: Loop) -> list[Op]:
    """A backward step may end by zeroing a state's gradient, which its first operation can do."""
    match loop.body:
        case [Pointwise() as first, Product() as product, Pointwise() as last] if (
            not last.reads
            and last.width == first.width
            and set(last.writes).isdisjoint(first.writes + product.reads + product.writes)
        ):
            return [Pointwise(first.stores + last.stores, first.rows, first.width), product]
    return loop.body
