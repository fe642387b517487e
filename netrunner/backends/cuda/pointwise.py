"""Renders a pointwise operation as one kernel."""

from netrunner.backends.cuda.listing import Listing
from netrunner.backends.cuda.memory import is_aligned, stride
from netrunner.backends.cuda.source import KernelSource, block, element
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Loop, Pointwise
from netrunner.graph.tensor import Rows

PARTIAL_ROWS = 1024
_SHORT_LISTING = 60  # lines


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def is_elementwise(op: Pointwise) -> bool:
    """Whether no position depends on another."""
    unshared = all(v.width == op.width and v.tensor.rows is not Rows.ONE for v in op.writes)
    return unshared and not kernel_of(op)[0].sweeps


class PointwiseKernel:
    """A block is `lanes` threads across and `depth` down.

    Its arguments are the first row's number and the row count, then the address of each of `views`.
    With `looping`, it is a whole loop, and takes the steps' starts and their number instead.
    """

    def __init__(self, op: Pointwise, rough: bool = False, looping: Loop | None = None) -> None:
        self._kernel, self.views = kernel, views = kernel_of(op)
        self._width = op.width
        written = [kernel.operands[each.operand] for each in kernel.outputs]
        # A value that many positions read and one overwrites needs them all in one block.
        self._whole_columns = kernel.reduces_columns or (
            op.rows is not Rows.ONE and any(each.rows is Rows.ONE for each in written)
        )
        self._whole_rows = not self._whole_columns and (
            kernel.reduces_rows or any(each.broadcast for each in written)
        )
        aligned = all(is_aligned(view, 4) for view in views if view.width == op.width)
        self._pack = 4 if aligned and op.width % 4 == 0 and not self._whole_columns else 1
        packs = op.width // self._pack
        self._sums = [each.operand for each in kernel.outputs if each.summed]
        # Where a thread stays in its columns, a warp adds its rows up before they go to memory.
        self._warp_sums = [] if self._whole_rows or self._whole_columns else self._sums
        if self._whole_columns:
            threads, self._lanes = 512, min(_power_of_two(packs), 8 if packs <= 2048 else 32)
        elif self._whole_rows and packs > 128:
            threads = self._lanes = 256
        else:
            most = 32 // self._pack if self._warp_sums else 32
            threads, self._lanes = 128, min(_power_of_two(packs), most)
        self._depth = threads // self._lanes
        self._blocks_across = 1 if self._whole_rows else -(-packs // self._lanes)
        self._listing = Listing(kernel, self._pack, rough)
        self.source = KernelSource(
            "pointwise", self._render(threads, looping), threads, shared=4 * threads
        )

    def grid(self, count: int) -> tuple[int, int]:
        if self._whole_columns:
            return self._blocks_across, 1
        sums_per_block = self.source.threads // 32 if self._warp_sums else self._depth
        most = PARTIAL_ROWS // sums_per_block if self._sums else 65535
        return self._blocks_across, min(-(-count // self._depth), most)

    def _render(self, threads: int, looping: Loop | None) -> str:
        pointers = [f"{element(view.tensor.half)}* p{n}" for n, view in enumerate(self.views)]
        rows = "const int* starts, Long steps" if looping else "Long first_row, Long count"
        head = f"KERNEL({threads}) pointwise({rows}, {', '.join(pointers)})"
        body = [
            f"const int first_column = (blockIdx.x * {self._lanes} + threadIdx.x % {self._lanes})"
            f" * {self._pack};",
            f"const int slot = blockIdx.y * {self._depth} + threadIdx.x / {self._lanes};",
        ]
        work = self._down_columns() if self._whole_columns else self._along_rows()
        if looping:  # a thread keeps its places from step to step, so it waits for nobody
            step = [
                f"const int* step = starts + {'steps - 1 - turn' if looping.reverse else 'turn'};",
                "const Long first_row = step[0], count = step[1] - step[0];",
            ]
            work = block("for (int turn = 0; turn < steps; ++turn)", step + work)
        return "\n".join(block(head, body + self._with_warp_sums(work))) + "\n"

    def _with_warp_sums(self, work: list[str]) -> list[str]:
        pack, lanes = self._pack, self._lanes
        owner = f"if (threadIdx.x % 32 < {lanes} && first_column < {self._width})"
        before, after = [], []
        for n in self._warp_sums:
            place = self._place(n, f"slot / {32 // lanes}", "first_column")
            before += [f"Pack<{pack}> sum{n} = {{}};", f"{owner} sum{n} = load<{pack}>({place});"]
            after += self._listing.each(f"sum{n}[i] = across<Sum, {lanes}, 32>(sum{n}[i]);")
            after.append(f"{owner} store({place}, sum{n});")
        return before + work + after

    def _along_rows(self) -> list[str]:
        # Threads past the last row stay in the loop, for the sake of its barriers.
        rows = f"for (Long top = 0; top + blockIdx.y * {self._depth} < count;"
        rows += f" top += gridDim.y * {self._depth})"
        jump = self._lanes * self._pack if self._whole_rows else self._width
        walk = f"for (int column = first_column; column < {self._width}; column += {jump})"
        fixed = {n for n, each in enumerate(self._kernel.operands) if each.broadcast}
        body = ["const Long row = top + slot, absolute_row = first_row + row;"]
        body += self._sweeps("row < count", walk, fixed, f"1, {self._lanes}")
        return block(rows, body)

    def _down_columns(self) -> list[str]:
        unroll = '_Pragma("unroll 8") ' * (len(self._kernel.lines) < _SHORT_LISTING)
        walk = unroll + "for (Long row = slot, absolute_row = first_row + slot; row < count;"
        walk += f" row += {self._depth}, absolute_row += {self._depth})"
        fixed = {n for n, each in enumerate(self._kernel.operands) if each.rows is Rows.ONE}
        threads = f"{self._lanes}, {self._lanes * self._depth}"
        inside = f"column < {self._width}"
        return ["const int column = first_column;", *self._sweeps(inside, walk, fixed, threads)]

    def _sweeps(self, inside: str, walk: str, fixed: set[int], threads: str) -> list[str]:
        """Walk once for each sweep of reductions, then once to store.

        The `fixed` operands are the same all along the walk, and are loaded before it.
        """
        kernel, listing = self._kernel, self._listing

        def walking(targets: list[int], body: list[str]) -> list[str]:
            moving = [n for n in listing.loaded(targets) if n not in fixed]
            loads = [f"const auto in{n} = {self._load(n)};" for n in moving]
            return block(f"if ({inside}) {walk}", loads + body)

        lines = [
            f"const auto in{n} = {inside} ? {self._load(n)} : Pack<1>{{}};"
            for n in listing.loaded(range(len(kernel.lines)))
            if n in fixed
        ]
        if any(each.operand in fixed for each in kernel.outputs):
            lines.append("sync_block();")
        for sweep in kernel.sweeps:
            lines += listing.start(sweep) + walking(listing.reduced(sweep), listing.fold(sweep))
            lines += [f"v{at} = across<{listing.reduction(at)}, {threads}>(v{at});" for at in sweep]
        return lines + walking([each.line for each in kernel.outputs], self._results())

    def _results(self) -> list[str]:
        outputs, pack = self._kernel.outputs, self._pack
        lines = [f"Pack<{pack}> {', '.join(f'out{each.operand}' for each in outputs)};"]
        stored_sums = [n for n in self._sums if n not in self._warp_sums]
        lines += [f"auto sum{n} = load<{pack}>({self._place(n, 'slot')});" for n in stored_sums]
        lines += self._listing.results()
        for n in self._sums:
            lines += self._listing.each(f"sum{n}[i] += out{n}[i];")
        lines += [f"store({self._place(n, 'slot')}, sum{n});" for n in stored_sums]
        for n in (each.operand for each in outputs if not each.summed):
            operand = self._kernel.operands[n]
            guard = "if (row == 0) " * (operand.rows is Rows.ONE)
            guard += "if (column == 0) " * operand.broadcast
            value = f"Pack<1>{{out{n}[0]}}" if operand.broadcast else f"out{n}"
            lines.append(f"{guard}store({self._place(n, 'row')}, {value});")
        return lines

    def _load(self, n: int) -> str:
        pack = 1 if self._kernel.operands[n].broadcast else self._pack
        return f"load<{pack}>({self._place(n, 'row')})"

    def _place(self, n: int, row: str, column: str = "column") -> str:
        operand = self._kernel.operands[n]
        row = "absolute_row" if operand.rows is Rows.STEP else row
        down = f" + {row} * {stride(self.views[n].tensor)}ll" * (operand.rows is not Rows.ONE)
        return f"p{n}{down}" + f" + {column}" * (not operand.broadcast)
