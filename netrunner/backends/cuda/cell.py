"""Renders a loop's pointwise operation as the `Cell` that kernels/recurrence.cuh runs."""

from netrunner.backends.cuda.listing import Listing
from netrunner.backends.cuda.memory import stride
from netrunner.backends.cuda.pointwise import PARTIAL_ROWS
from netrunner.backends.cuda.source import block, element
from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Pointwise
from netrunner.graph.tensor import Rows, View


class CellText:
    """Operands with a row for each step are streamed. All others stay in registers throughout."""

    def __init__(
        self,
        op: Pointwise,
        operands: list[View],
        results: list[View],
        accumulate: bool,
        save_results: bool,
        rough: bool,
    ) -> None:
        """`operands` and `results` are the parts of the product's left side and of its output."""
        self._kernel, self.views = kernel, views = kernel_of(op)
        self._listing = Listing(kernel, 2, rough)
        self._operands, self._results = ([views.index(v) for v in x] for x in (operands, results))
        self._accumulate = accumulate
        self._outputs = [each.operand for each in kernel.outputs]
        self.summed = [each.operand for each in kernel.outputs if each.summed]
        self._held = [n for n, each in enumerate(kernel.operands) if each.rows is not Rows.STEP]
        self.streamed = [
            views.index(view)
            for view in op.reads
            if view.tensor.rows is Rows.STEP and (accumulate or view not in results)
        ]
        self._saved = {n: f"in{n}" for n in self._results if save_results}
        self._saved |= {n: f"out{n}" for n in self._outputs if n not in self._held}
        self._changed = [n for n in self._held if n in self._outputs + self._results]
        self.writes = [views[n] for n in [*self._saved, *self._changed]]

    def render(self, clustered: bool) -> str:
        numbers = range(len(self.views))
        pointers = [f"{element(self.views[n].tensor.half)}* p{n}" for n in numbers]
        members = [f"{each};" for each in pointers]
        members.append(f"Pair {', '.join(f'in{n}' for n in numbers)};")
        members.append(f"Pair {', '.join(f'out{n}' for n in self._outputs)};")
        for head, body in self._methods().items():
            members += block(f"DEVICE {head}", body)
        head = f"KERNEL(THREADS) {'CLUSTER(BLOCKS) ' * clustered}recurrence(const Words* arranged, "
        head += "const int* starts, Long steps, Long first_stream, Long streams, "
        body = [
            f"Cell cell{{{', '.join(f'p{n}' for n in numbers)}}};",
            "Recurrence<Cell>(cell, arranged, steps, first_stream, streams).run(starts);",
        ]
        lines = block("struct Cell", members, ";") + block(f"{head}{', '.join(pointers)})", body)
        return "\n".join(lines) + "\n"

    def _methods(self) -> dict[str, list[str]]:
        broadcast = [each.broadcast for each in self._kernel.operands]
        slots = {n: f"slots[{at}][threadIdx.x]" for at, n in enumerate(self.streamed)}
        return {
            "void begin(const Position& position)": [
                f"in{n}[0] = *({self._row(n)});"
                if broadcast[n]
                else f"in{n} = position.get({self._row(n)});"
                for n in self._held
            ],
            "void prefetch(const Position& position, Step step, Pair (*slots)[CELL_THREADS])": [
                f"start_copy<4>(&{slot}, {self._row(n)});"
                if broadcast[n]
                else f"position.prefetch({slot}, {self._row(n)});"
                for n, slot in slots.items()
            ],
            "void fetch(Pair (*slots)[CELL_THREADS])": [
                f"in{n} = {slot};" for n, slot in slots.items()
            ],
            "void take_product(int part, Pair product)": [
                f"if (part == {part}) in{n} = {_added(n, 'product', self._accumulate)};"
                for part, n in enumerate(self._results)
            ],
            "void compute(Position& position, Step step)": self._compute(),
            "Pair operand(int part)": [
                f"if (part == {part}) return {'in' if n in self._held else 'out'}{n};"
                for part, n in enumerate(self._operands)
            ]
            + ["return {};"],
            "void save(const Position& position, Step step)": [
                *(f"position.put({self._row(n)}, {value});" for n, value in self._saved.items()),
                *(f"in{n} = {_added(n, f'out{n}', True)};" for n in self.summed),
            ],
            "void end(const Position& position)": [
                f"position.put({self._row(n)}, in{n});" for n in self._changed
            ],
        }

    def _compute(self) -> list[str]:
        listing = self._listing
        lines = ["const int column = position.column, absolute_row = step.row, count = step.count;"]
        for sweep in self._kernel.sweeps:
            each = [(at, index, listing.reduction(at)) for index, at in enumerate(sweep)]
            lines += listing.start(sweep) + listing.fold(sweep, "if (position.has(i)) ")
            lines += [f"position.share<{kind}>({index}, v{at});" for at, index, kind in each]
            lines.append(f"position.meet({len(sweep)});")
            lines += [f"v{at} = position.total<{kind}>({index});" for at, index, kind in each]
        states = [n for n in self._outputs if n in self._held and n not in self.summed]
        updates = [f"in{n} = out{n};" for n in states]
        return lines + listing.results() + block("if (step.active)", updates)

    def _row(self, n: int) -> str:
        tensor = self.views[n].tensor
        if tensor.rows is Rows.ONE:
            return f"p{n}"
        row = "step.row" if tensor.rows is Rows.STEP else "position.stream"
        wrap = f" % {PARTIAL_ROWS}" * (n in self.summed)
        return f"p{n} + Long({row}{wrap}) * {stride(tensor)}"


def _added(n: int, pair: str, onto_old: bool) -> str:
    return f"{{in{n}[0] + {pair}[0], in{n}[1] + {pair}[1]}}" if onto_old else pair
