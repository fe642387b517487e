"""The network's state and its functions: `_reset`, `_step`, `_finish` and `_run`."""

from collections.abc import Iterator
from itertools import groupby
from math import lcm
from typing import Any

from netrunner.graph.ops import Gather, Pointwise, Product, tensors
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Rows, Tensor
from netrunner.interop.c.input_rules import InputRules
from netrunner.interop.c.memory import MemoryMap
from netrunner.interop.c.passes import SequencePass, plan_passes
from netrunner.interop.c.pointwise import pointwise
from netrunner.interop.c.products import ProductWriter
from netrunner.interop.c.simplifying import simplify
from netrunner.interop.c.spectrum import MelBands, SpectrumWriter, forward_with_fft
from netrunner.interop.c.syntax import block, define, for_each, on_every
from netrunner.interop.c.taps import from_ring, from_workspace
from netrunner.interop.exportable import Exportable
from netrunner.interop.program import trace_program
from netrunner.interop.quantizing import Int8Arithmetic


class NetworkCode:
    def __init__(self, source: Exportable, int8: bool) -> None:
        self.source, self.int8, self.network = source, int8, source.saved.network
        self.program = program = trace_program(source, forward_with_fft)
        simplify(program)
        self.plan = plan_passes(program)
        self.memory = MemoryMap(program, self.plan)
        self.number = "double" if source.needs_doubles else "float"
        self._areas = list(dict.fromkeys(self.memory.areas.values()))
        self._resamples = [op for op in program.ops if isinstance(op, Resample)]
        self.arithmetic = Int8Arithmetic(self.network if int8 else None)
        self._products = ProductWriter(self.memory, program.constants, self.arithmetic)
        self._spectra = SpectrumWriter(self.memory)
        self.rules = InputRules(source, program, self.number)
        rules = self.rules.functions(self.memory)
        running = list(self._stepping() if self.plan.streams else self._whole_sequences())
        self.functions = [*rules, *self._resetting(), *running]

    def work_size(self, steps: int) -> int:
        return sum(-(-steps // area.downsampling) * area.width for area in self._areas)

    def macros(self) -> list[str]:
        network, feeds = self.network, self.program.feeds
        each = "sequence" if network.per_sequence else "step"
        given = "symbols, numbered from 0" if self.source.symbols else "numbers for each step"
        least = " + ".join(
            f"{self._rows('(steps)', x.downsampling)} * {x.width}" for x in self._areas
        )
        sizes = [
            ("INPUTS", network.inputs, given),
            ("OUTPUTS", self.program.output.width, f"numbers for each {each}"),
            ("STATIC", "static" in feeds and feeds["static"].width, "numbers for each sequence"),
            ("TARGETS", "target" in feeds and len(self.source.scalings), "columns, run one by one"),
            ("STEPS", self.program.window_steps, "in every sequence"),
            ("WORK", self.work_size(1), f"{self.number}s of workspace for each step, at most"),
            ("WORK_FOR(steps)", least and f"({least})", "the least that will do"),
            ("BLOCK", self._products.block, "inputs that a product rounds at a time"),
        ]
        return [define(*size) for size in sizes if size[1]]

    def state(self) -> str:
        memory = self.memory
        members = sorted(memory.members.items(), key=lambda pair: memory.kind(pair[1]))
        lines = [f"{memory.kind(each)} {name}[{each.width}];" for name, each in members]
        lines.append("size_t steps;")
        if self.plan.streams and self._resamples:
            lines += ["size_t phase;", f"size_t oldest[{len(self._resamples)}];"]
        lines += [f"float scratch[{memory.scratch}];"] * bool(memory.scratch)
        lines += ["model_integers integers;"] * bool(self._products.block)
        lines += self.rules.members()
        comment = "/* One sequence's state, and room to work in. Copy it to branch off. */\n"
        return comment + block("typedef struct", lines) + " model_state;"

    def _resetting(self) -> Iterator[str]:
        feeds, rules, given, body = self.program.feeds, self.rules, {}, []
        if "static" in feeds:
            given["statics"] = f"const {self.number} *statics"
            body.append(self._copy(feeds["static"], "statics[j]"))
        if "target" in feeds:
            given["target"] = "int target"
            body.append(self._copy(feeds["target"], "(float)target"))
        body += [self._copy(feeds["ranked"], "0")] if rules.levels else []
        yield _function("Go back to the sequence's first step.", "rewind", [], self._rewinding())
        parameters, rewind = list(given.values()), "model_rewind(s);"
        if rules.mends:
            comment = "Start a sequence whose glitches have been passed over already."
            mended = [*body, *["s->is_mended = 1;"] * bool(rules.step_guards), rewind]
            yield _function(comment, "reset_mended", parameters, mended)
        if rules.step_guards:
            body += ["s->is_mended = 0;", "model_start_watches(s, NULL, 0);"]
        if rules.static_guards:
            body.append(f"model_mend_statics({self.memory.address(feeds['static'].view)});")
        yield _function("Start a sequence.", "reset", parameters, [*body, rewind])

    def _rewinding(self) -> list[str]:
        start, zeroing = self._statements(self.plan.start), ["s->steps = 0;"]
        if self.plan.streams and self._resamples:
            zeroing += ["s->phase = 0;", for_each("j", len(self._resamples), ["s->oldest[j] = 0;"])]
        for name, tensor in self.memory.members.items():
            if tensor.rows is Rows.STREAM and tensor in self.program.feeds.values():
                continue
            if self.memory.kind(tensor) == "float":
                zeroing.append(f"model_clear(s->{name}, {tensor.width});")
            else:
                zeroing.append(self._copy(tensor, "0"))
        return zeroing + start

    def _stepping(self) -> Iterator[str]:
        (only,), number = self.plan.passes, self.number
        per_sequence, symbols = self.network.per_sequence, self.source.symbols
        counting = "s->steps++;"
        if self.program.window_steps:
            counting = "const size_t t = s->steps++;"
        elif (cycle := lcm(*(op.taps.downsampling for op in self._resamples))) > 1:
            # Unlike the count of steps, this never overflows, however long a device runs.
            counting += f"\nconst size_t t = s->phase;\ns->phase = (t + 1) % {cycle};"
        take = self._copy(self.program.feeds["inputs"], "(float)symbol" if symbols else "input[j]")
        parameters = ["int symbol" if symbols else f"const {number} *input"]
        arguments = ["s", "inputs[t]" if symbols else "inputs + t * MODEL_INPUTS"]
        if not per_sequence:
            parameters.append(f"{number} *output")
            arguments.append("outputs + t * MODEL_OUTPUTS")
        inputs, body = self.program.feeds["inputs"], [counting, *self._statements(only.each_step)]
        if levels := self.rules.levels:
            yield _function(
                "Run the network on the step that it holds.", "advance", parameters[1:], body
            )
            advance = f"model_advance(s{', output' * (not per_sequence)});"
            again = [self._copy(inputs, "s->window[t * MODEL_INPUTS + j]"), advance]
            moved = f"if (model_has_moved(s, s->steps, {self.memory.address(inputs.view)}))"
            replay = ["model_rewind(s);", for_each("t", levels.steps, again), "return;"]
            body = [block(moved, replay), advance]
        yield _function("Take one step.", "step", parameters, [take, *self._mending(), *body])
        run = [
            *self._looking_ahead(),
            for_each("t", "steps", [f"model_step({', '.join(arguments)});"]),
        ]
        if per_sequence:
            body = [*self._lengths("s->steps"), *self._statements(only.afterwards)]
            yield _function(
                "The output for the steps so far.", "finish", [f"{number} *output"], body
            )
            run.append("model_finish(s, outputs);")
        yield _function("Take several steps.", "run", self._run_parameters(), run)

    def _whole_sequences(self) -> Iterator[str]:
        number, inputs = self.number, self.program.feeds["inputs"]
        value = "(float)inputs[t]" if self.source.symbols else "inputs[t * MODEL_INPUTS + j]"
        body, start = [f"{number} *const output = outputs;"] * self.network.per_sequence, "work"
        for area in self._areas:
            body.append(f"{number} *const {area.name} = {start};")
            start = f"{area.name} + {self._rows('steps', area.downsampling)} * {area.width}"
        taking = [self._copy(inputs, value), *self._mending()]
        if self.rules.levels:
            moved = f"model_has_moved(s, t, {self.memory.address(inputs.view)})"
            taking.append(f"if ({moved}) model_rewind(s);")
        body += [*self._looking_ahead(), self._along(SequencePass(), taking)]
        body += ["s->steps = steps;", *self._lengths("steps")]
        for each in self.plan.passes:
            if each.each_step:
                body.append(self._along(each, self._statements(each.each_step)))
            body += self._statements(each.afterwards)
        comment = f"A whole sequence. `work` has room for MODEL_WORK_FOR(steps) {number}s."
        parameters = [*self._run_parameters(), f"{number} *MODEL_RESTRICT work"]
        yield _function(comment, "run", parameters, body)

    def _mending(self) -> list[str]:
        inputs = self.memory.address(self.program.feeds["inputs"].view)
        return [f"model_mend_step(s, {inputs});"] * bool(self.rules.step_guards)

    def _looking_ahead(self) -> list[str]:
        """A series' window has had rows before it, of which only its first rows can tell."""
        return ["if (!s->steps) model_start_watches(s, inputs, steps);"] * self.rules.looks_ahead

    def _along(self, along: SequencePass, body: list[str]) -> str:
        pointers = [
            f"{kind} *const {name}_row = {f'({kind} *)' * (kind != self.number)}{name}"
            f" + t{f' / {apart}' * (apart > 1)} * {width};"
            for name, kind, apart, width in self._areas
            if any(f"{name}_row" in statements for statements in body)
        ]
        if self.program.output.tensor in tensors(along.each_step):
            pointers.append(f"{self.number} *const output = outputs + t * MODEL_OUTPUTS;")
        if along.reverse:
            return block("for (size_t t = steps; t-- > 0;)", pointers + body)
        return for_each("t", "steps", pointers + body)

    def _run_parameters(self) -> list[str]:
        kind = "int" if self.source.symbols else self.number
        return [f"const {kind} *inputs", "size_t steps", f"{self.number} *outputs"]

    def _lengths(self, steps: str) -> list[str]:
        return [
            f"{self.memory.element(tensor.view, '0')} = (float){self._rows(steps, apart)};"
            for apart, tensor in self.program.lengths.items()
        ]

    @staticmethod
    def _rows(steps: str, apart: int) -> str:
        return f"(({steps} + {apart - 1}) / {apart})" if apart > 1 else steps

    def _copy(self, tensor: Tensor, value: str) -> str:
        return for_each("j", tensor.width, [f"{self.memory.element(tensor.view, 'j')} = {value};"])

    def _statements(self, ops: list[Any]) -> list[str]:
        runs = groupby(ops, lambda op: self.plan.downsampling.get(op, 1))
        return [on_every(apart, list(map(self._commented, run))) for apart, run in runs]

    def _commented(self, op: Any) -> str:
        written = dict.fromkeys(view.tensor.name for view in op.writes)
        return f"/* {', '.join(written)} */\n{self._statement(op)}"

    def _statement(self, op: Any) -> str:
        memory = self.memory
        if isinstance(op, Pointwise):
            return pointwise(op, memory, self.int8)
        if isinstance(op, Product):
            return self._products.product(op)
        if isinstance(op, Gather):
            return self._products.gather(op)
        if isinstance(op, MelBands):
            return self._spectra.bands(op)
        if isinstance(op, Resample):
            if self.plan.streams:
                return from_ring(op, memory, f"s->oldest[{self._resamples.index(op)}]")
            return from_workspace(op, memory)
        width = op.steps.width  # a Flatten
        copy = f"{memory.element(op.out, f't * {width} + j')} = {memory.element(op.steps, 'j')};"
        return block(f"if (t < {op.out.width // width})", [for_each("j", width, [copy])])


def _function(comment: str, name: str, parameters: list[str], body: list[str]) -> str:
    listed = ", ".join(["model_state *s", *parameters])
    computes = name in ("step", "advance") or "work" in listed
    return (
        f"/* {comment} */\n"
        + "MODEL_DISPATCH\n" * computes
        + block(f"static inline void model_{name}({listed})", body)
    )
