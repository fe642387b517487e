"""Any traced program as ONNX operators. Its loops become Scans."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from netrunner.graph.kernel import kernel_of
from netrunner.graph.ops import Gather, Loop, Op, Pointwise, Product, downsampling_of
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, Tensor, View
from netrunner.interop.onnx.graph import BOOL, INT64, Builder
from netrunner.interop.onnx.sizes import CallSizes, CallTiming
from netrunner.interop.program import Flatten, TracedNetwork

_OPERATORS = {
    "add": "Add",
    "sub": "Sub",
    "mul": "Mul",
    "div": "Div",
    "neg": "Neg",
    "abs": "Abs",
    "exp": "Exp",
    "log": "Log",
    "tanh": "Tanh",
    "sigmoid": "Sigmoid",
    "sqrt": "Sqrt",
    "floor": "Floor",
    "less": "Less",
    "at_most": "LessOrEqual",
    "equal": "Equal",
    "where": "Where",
}


@dataclass(eq=False)
class Substitute:
    """Stands in for a layer. `render` gives a value for each of `writes` from those of `reads`."""

    reads: list[View]
    writes: list[View]
    render: Callable[[Builder, CallSizes, list[str]], list[str]]


def render_program(
    graph: Builder, program: TracedNetwork, values: Mapping[str, str], timing: CallTiming | None
) -> tuple[str, dict[str, str]]:
    """The output and the final states, given `values` for the feeds and the states."""

    def constant(view: View) -> str:
        return graph.constant(
            graph.name(view.tensor.name), program.constants[view.tensor][..., view.span]
        )

    scope = _Scope(graph, constant, timing)
    for name, tensor in (program.feeds | program.states).items():
        scope.write(tensor.view, values[name])
    for downsampling, tensor in program.lengths.items():
        scope.write(tensor.view, scope.sizes(downsampling).length_column)
    for op in program.ops:
        scope.run(op)
    finals = {name: scope.read(tensor.view) for name, tensor in program.states.items()}
    return scope.read(program.output), finals


class _Scope:
    """Tensors are written in place and in parts, but ONNX values never change. This keeps track."""

    def __init__(self, graph: Builder, outside: Callable[[View], str], timing: CallTiming | None):
        self._graph, self._outside, self._timing = graph, outside, timing
        self._writes: dict[Tensor, list[tuple[View, str]]] = defaultdict(list)

    def sizes(self, downsampling: int | None = 1) -> CallSizes:
        assert self._timing, "this network was taken for one of lone rows"
        return self._timing.sizes(downsampling or 1)

    def write(self, view: View, value: str) -> None:
        self._writes[view.tensor].append((view, value))

    def read(self, view: View) -> str:
        value = self._graph.joined(self._pieces(view))
        self.write(view, value)  # so that the next read finds it whole
        return value

    def _pieces(self, view: View) -> list[str]:
        start, stop = view.start, view.start + view.width
        if start == stop:
            return []
        for written, value in reversed(self._writes[view.tensor]):
            low, high = max(start, written.start), min(stop, written.start + written.width)
            if low >= high:
                continue
            if high - low < written.width:
                value = self._graph.slice(value, low - written.start, high - written.start)
            before, after = view.columns(0, low - start), view.columns(high - start, stop - high)
            return [*self._pieces(before), value, *self._pieces(after)]
        return [self._outside(view)]

    def run(self, op: Op | Flatten | Substitute | Resample) -> None:
        graph = self._graph
        if isinstance(op, Loop):
            self._scan(op)
        elif isinstance(op, Substitute):
            sizes = self.sizes(op.reads[0].tensor.downsampling)
            self._write_all(op.writes, op.render(graph, sizes, list(map(self.read, op.reads))))
        elif isinstance(op, Resample):
            assert self._timing
            given = list(map(self.read, op.reads))
            self._write_all(op.writes, self._timing.resample(op.taps, op.reads[0].width, given))
        elif isinstance(op, Flatten):
            by_sequence = graph.op("Transpose", self.read(op.steps), perm=[1, 0, 2])
            self.write(op.out, graph.op("Reshape", by_sequence, [0, op.out.width]))
        elif isinstance(op, Pointwise):
            self._pointwise(op)
        elif isinstance(op, Product):
            weights = self.read(op.weights)
            weights = graph.op("Transpose", weights) if op.transposed else weights
            value = graph.op("MatMul", self.read(op.left), weights)
            self.write(
                op.out, graph.op("Add", self.read(op.out), value) if op.accumulate else value
            )
        else:
            assert isinstance(op, Gather)
            ids = self.read(op.ids)
            if self._timing and op.rows is Rows.STEP:  # padding may hold anything
                ids = graph.op("Where", self.sizes().live, ids, 0)
            ids = graph.op("Squeeze", graph.op("Cast", ids, to=INT64), [-1])
            self.write(op.out, graph.op("Gather", self.read(op.table), ids))

    def _write_all(self, views: list[View], values: list[str]) -> None:
        for view, value in zip(views, values, strict=True):
            self.write(view, value)

    def _pointwise(self, op: Pointwise) -> None:
        graph, (kernel, views) = self._graph, kernel_of(op)
        values: list[str] = []
        for line in kernel.lines:
            args = [values[arg] for arg in line.args]
            if line.op == "constant":
                values.append(graph.value(line.value))
            elif line.op == "load":
                values.append(self.read(views[int(line.value)]))
            elif line.op == "column":
                values.append(graph.value(np.arange(op.width, dtype=np.float32)))
            elif line.op == "row_sum":
                values.append(graph.op("ReduceSum", *args, [-1]))
            elif line.op == "row_max":
                values.append(graph.op("ReduceMax", *args, axes=[-1]))
            else:
                values.append(graph.op(_OPERATORS[line.op], *args))
        for output in kernel.outputs:
            view, value = views[output.operand], values[output.line]
            if not kernel.lines[output.line].by_row:  # such as where a [pool] starts from
                assert view.tensor.rows is Rows.STREAM
                value = self.sizes().for_each_sequence(value, view.width)
            self.write(view, value)

    def _scan(self, loop: Loop) -> None:
        body = Builder(self._graph)
        states = [tensor.view for tensor in loop.history]
        old = [body.input(body.name("state"), ["batch", view.width]) for view in states]
        live = body.input(body.name("live"), ["batch", 1], BOOL)
        scanned = [self.sizes(downsampling_of(loop)).live]

        def outside(view: View) -> str:
            if view.tensor.rows is not Rows.STEP:
                return self.read(view)
            scanned.append(self.read(view))
            return body.input(body.name("step"), ["batch", view.width])

        inner = _Scope(body, outside, None)
        for view, value in zip(states, old, strict=True):
            inner.write(view, value)
        for op in loop.body:
            inner.run(op)
        for view, value in zip(states, old, strict=True):  # past a sequence's end, nothing changes
            updated = body.op("Where", live, inner.read(view), value)
            body.output(body.name("next"), updated, ["batch", view.width])
        stored = [view for op in loop.body if isinstance(op, Pointwise) for view in op.writes]
        outputs = [view for view in stored if view.tensor.rows is Rows.STEP]
        outputs = [view for view in outputs if view not in loop.reads]
        for view in outputs:
            body.output(body.name("output"), inner.read(view), ["batch", view.width])

        directions = {"scan_input_directions": [int(loop.reverse)] * len(scanned)}
        if outputs:
            directions["scan_output_directions"] = [int(loop.reverse)] * len(outputs)
        results = self._graph.ops(
            "Scan",
            len(states + outputs),
            *map(self.read, states),
            *scanned,
            body=body.finish(body.name("step")),
            num_scan_inputs=len(scanned),
            **directions,
        )
        self._write_all(states + outputs, results)
