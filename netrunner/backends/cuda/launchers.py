"""For each kind of job, its kernels and a function that starts it on some rows or steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import singledispatchmethod
from typing import TYPE_CHECKING

from netrunner.backends.cuda.lowering import Job
from netrunner.backends.cuda.memory import TensorAddresses, is_aligned, padded, stride
from netrunner.backends.cuda.pointwise import PARTIAL_ROWS, PointwiseKernel, is_elementwise
from netrunner.backends.cuda.recurrence import Arrange, Recurrence
from netrunner.backends.cuda.source import KernelSource, declarations, element, kernel_file
from netrunner.backends.cuda.tiling import MOST_STEPS, shared_for
from netrunner.graph.ops import Gather, Loop, Outer, Pointwise, Product, Scatter
from netrunner.graph.tensor import Tensor, View

if TYPE_CHECKING:
    from netrunner.backends.cuda.device import Device

_THREADS = 256
_TABLE_OWNERS = 512


@dataclass(frozen=True)
class Span:
    """The part of a batch that one launch covers."""

    first: int  # row
    count: int
    first_step: int = 0
    starts: tuple[int, ...] = ()  # for loops: each step's first row, and the end of the last
    processors: int = 0  # for loops that run beside others: their share of the GPU


Launcher = Callable[[Span], None]


class Launchers:
    """Load `sources` before calling any launcher."""

    def __init__(
        self, device: "Device", layout: TensorAddresses, starts: Tensor, tf32: bool
    ) -> None:
        """`starts` holds the first row of every step, as int32."""
        self._device, self._layout, self._starts, self._tf32 = device, layout, starts, tf32
        self.sources: list[KernelSource] = []

    @singledispatchmethod
    def make(self, job: Job) -> Launcher:
        raise NotImplementedError(type(job))

    @make.register
    def _pointwise(self, op: Pointwise, rough: bool = False) -> Launcher:
        kernel, launch = PointwiseKernel(op, rough), self._device.launch
        self.sources.append(kernel.source)
        pointers = list(map(self._layout.address, kernel.views))
        return lambda span: launch(
            kernel.source, kernel.grid(span.count), [span.first, span.count, *pointers]
        )

    @make.register
    def _product(self, op: Product, looped: bool = False) -> Launcher:
        views, gemm = (op.left, op.weights, op.out), self._device.gemm
        at, strides = self._addresses(*views), [stride(view.tensor) for view in views]
        how = (False, op.transposed), op.accumulate, self._precision(op.left)
        inner, outer = op.left.width, op.out.width
        if op.left.tensor.half and self._layout.roomy and padded(op.weights) != op.weights:
            # Half-precision rows are padded with zeros, and cuBLAS is far faster with those.
            if op.transposed:
                inner = padded(op.left).width
            else:
                outer = padded(op.out).width
        shares = looped and op.left.tensor.half  # in float32, cuBLAS is slower for knowing
        return lambda span: gemm(
            (span.count, inner, outer), at(span), strides, *how, span.processors * shares
        )

    @make.register
    def _outer(self, op: Outer) -> Launcher:
        views, gemm = (op.left, op.right, op.out), self._device.gemm
        at, strides = self._addresses(*views), [stride(view.tensor) for view in views]
        how = (True, False), True, self._precision(op.left)
        return lambda span: gemm((op.left.width, span.count, op.out.width), at(span), strides, *how)

    @make.register
    def _gather(self, op: Gather) -> Launcher:
        pack = 4 if is_aligned(op.out, 4) and is_aligned(op.table, 4) else 1
        views = {"OUT": op.out, "IDS": op.ids, "TABLE": op.table}
        source = self._table_kernel("gather", views, {"PACK": pack})
        at, packs = self._addresses(*views.values()), op.out.width // pack
        return lambda span: self._device.launch(
            source, (-(-span.count * packs // _THREADS), 1), [*at(span), span.count]
        )

    @make.register
    def _scatter(self, op: Scatter) -> Launcher:
        views = {"TABLE": op.out, "IDS": op.left, "ROWS": op.right}
        value = element(op.right.tensor.half)
        source = self._table_kernel("scatter", views, {"Value": value, "OWNERS": _TABLE_OWNERS})
        at, grid = self._addresses(*views.values()), (-(-op.out.width // _THREADS), _TABLE_OWNERS)
        return lambda span: self._device.launch(source, grid, [*at(span), span.count])

    @make.register
    def _loop(self, loop: Loop) -> Launcher:
        match loop.body:
            case [Pointwise() as only] if is_elementwise(only):
                return self._elementwise_loop(loop, only)
        rough = any(isinstance(op, Product) and op.left.tensor.half for op in loop.body)
        body = [
            self._pointwise(op, rough) if isinstance(op, Pointwise) else self.make(op, True)
            for op in loop.body
        ]

        def launch(span: Span) -> None:
            steps = range(len(span.starts) - 1)
            for at in reversed(steps) if loop.reverse else steps:
                first, end = span.starts[at : at + 2]
                step = Span(first, end - first, processors=span.processors)
                for each in body:
                    each(step)

        return launch

    def _elementwise_loop(self, loop: Loop, op: Pointwise) -> Launcher:
        kernel, address = PointwiseKernel(op, looping=loop), self._layout.address
        self.sources.append(kernel.source)
        starts, pointers = address(self._starts.view), list(map(address, kernel.views))
        return lambda span: self._device.launch(
            kernel.source,
            kernel.grid(span.starts[1] - span.starts[0]),
            [starts + 4 * span.first_step, len(span.starts) - 1, *pointers],
        )

    @make.register
    def _recurrence(self, job: Recurrence) -> Launcher:
        tiling, address = job.tiling, self._layout.address
        source = replace(job.source, shared=shared_for(tiling, self._device))
        self.sources.append(source)
        arranged, starts = address(job.arranged), address(self._starts.view)
        pointers = list(map(address, job.cell.views))

        def launch(span: Span) -> None:
            steps, streams = len(span.starts) - 1, span.starts[1] - span.starts[0]
            stretches = range(0, steps, MOST_STEPS)
            # Streams that run together must not add to the same row of partial sums.
            together = PARTIAL_ROWS if job.cell.summed else streams
            for step in reversed(stretches) if job.reverse else stretches:
                stretch = [starts + 4 * (span.first_step + step), min(steps - step, MOST_STEPS)]
                for first in range(0, streams, together):
                    end = min(first + together, streams)
                    grid = (tiling.clusters(end - first) * tiling.blocks, 1)
                    self._device.launch(source, grid, [arranged, *stretch, first, end, *pointers])

        return launch

    @make.register
    def _arrange(self, job: Arrange) -> Launcher:
        source, tiling = job.recurrence.arranging_source, job.recurrence.tiling
        self.sources.append(source)
        addresses = list(map(self._layout.address, job.writes + job.reads))
        grid = (tiling.weight_registers // 4, tiling.blocks)
        return lambda _: self._device.launch(source, grid, addresses)

    def _table_kernel(
        self, name: str, views: dict[str, View], constants: dict[str, int | str]
    ) -> KernelSource:
        constants |= {f"{role}_STRIDE": stride(view.tensor) for role, view in views.items()}
        constants |= {"THREADS": _THREADS, "WIDTH": views["TABLE"].width}
        text = declarations(constants) + kernel_file(f"{name}.cu")
        self.sources.append(KernelSource(name, text, _THREADS, shared=4 * _THREADS))
        return self.sources[-1]

    def _addresses(self, *views: View) -> Callable[[Span], list[int]]:
        places = list(map(self._layout.rows, views))
        return lambda span: [start + span.first * pitch for start, pitch in places]

    def _precision(self, left: View) -> str:
        return "bf16" if left.tensor.half else "tf32" if self._tf32 else "float32"
