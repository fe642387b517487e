"""`--to c`: one C99 header that allocates nothing. No user's text enters it but as a string."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby
from math import lcm
from pathlib import Path
from typing import Any

from netrunner.graph.ops import tensors
from netrunner.graph.resampling import Resample
from netrunner.graph.tensor import Tensor, View
from netrunner.interop.c.passes import SequencePass, plan_passes
from netrunner.interop.c.statements import (
    block,
    float_array,
    for_each,
    on_every,
    statement,
    string_literal,
)
from netrunner.interop.c.taps import from_ring, from_workspace
from netrunner.interop.program import trace_program
from netrunner.interop.source import Exportable, names
from netrunner.model.saved import SavedModel
from netrunner.support.files import replacing


def write(saved: SavedModel, path: Path, raw: bool) -> list[Path]:
    prefix = re.sub("[^a-z0-9]+", "_", path.stem.lower()).strip("_")
    prefix = prefix if prefix[:1].isalpha() else f"model_{prefix}".rstrip("_")
    lines = _Header(Exportable.of(saved, raw), prefix).lines()
    with replacing(path) as file:
        file.writelines(f"{line}\n".encode() for line in lines)
    return [path]


class _Header:
    def __init__(self, source: Exportable, prefix: str) -> None:
        self._source, self._network = source, source.saved.network
        self._prefix, self._macro = prefix, prefix.upper()
        self._program = program = trace_program(source)
        self._plan = plan_passes(program)
        self._places: dict[Tensor, str] = {program.output.tensor: "output"}
        self._members: list[str] = []
        self._arrays = {}
        for tensor, values in program.constants.items():
            self._places[tensor] = f"{prefix}_{_identifier(tensor.name)}"
            self._arrays[self._places[tensor]] = values

        shared = self._plan.shared(program.feeds["inputs"])
        *starts, self._work = accumulate((tensor.width for tensor in shared), initial=0)
        self._starts = dict(zip(shared, starts, strict=True))
        self._places |= dict.fromkeys(shared, "row")

        uses: Counter[str] = Counter()
        named = {tensor: name for name, tensor in program.states.items()}
        for tensor in [*named, *tensors(program.ops)]:
            if tensor not in self._places:
                member = _identifier(named.get(tensor, f"x.{tensor.name}"))
                uses[member] += 1
                member += f"_{uses[member]}" * (uses[member] > 1)
                self._places[tensor] = f"s->{member}"
                self._members.append(f"float {member}[{tensor.width}];")
        self._resamples = [op for op in program.ops if isinstance(op, Resample)]
        if self._plan.streams and self._resamples:
            self._members.append(f"size_t phase, oldest[{len(self._resamples)}];")

    def lines(self) -> Iterator[str]:
        prefix, macro = self._prefix, self._macro
        yield from self._introduction()
        yield f"#ifndef NETRUNNER_{macro}_H\n#define NETRUNNER_{macro}_H\n"
        yield "#include <math.h>\n#include <stddef.h>\n#include <string.h>\n"
        for name, (value, meaning) in self._sizes().items():
            if value:
                yield f"#define {macro}_{name} {value} /* {meaning} */"
        yield "\n/* One sequence's state, then scratch space (x_). Copy it to branch off. */"
        yield block("typedef struct", ["size_t steps;", *self._members]) + f" {prefix}_state;\n"
        for name, values in self._arrays.items():
            yield from float_array(name, values)
        for key, texts in names(self._source.saved).items():
            table, literals = f"{prefix}_{key}s", [f"{string_literal(text)}," for text in texts]
            yield block(f"\nstatic const char *const {table}[] =", literals) + ";"
            yield "\n/* In UTF-8, or NULL past the last. */"
            body = [f"return index < {len(texts)} ? {table}[index] : NULL;"]
            yield block(f"static inline const char *{prefix}_{key}(size_t index)", body)
        yield self._reset()
        yield from self._stepping() if self._plan.streams else self._whole_sequences()
        yield "\n#endif"

    def _introduction(self) -> Iterator[str]:
        network, prefix = self._network, self._prefix
        yield "/* A network exported by netrunner. C99; allocates nothing; link with -lm."
        for layer, width in zip(network.layers, network.widths, strict=True):
            yield f" *   [{layer.section}] {width}"
        call = (
            f"{prefix}_step for each step, or {prefix}_run"
            if self._plan.streams
            else f"{prefix}_run"
        )
        yield f" * Call {prefix}_reset, then {call}."
        if self._source.scalings:
            yield " * Numbers go in and come out in the data's own units."
        yield " */"

    def _sizes(self) -> dict[str, tuple[int | None, str]]:
        network, feeds = self._network, self._program.feeds
        each = "sequence" if network.per_sequence else "step"
        given = "symbols, numbered from 0" if self._source.symbols else "numbers for each step"
        return {
            "INPUTS": (network.inputs, given),
            "OUTPUTS": (self._program.output.width, f"numbers for each {each}"),
            "STATIC": ("static" in feeds and feeds["static"].width, "numbers for each sequence"),
            "TARGETS": (
                "target" in feeds and len(self._source.scalings),
                "columns, run one by one",
            ),
            "STEPS": (self._program.window_steps, "in every sequence"),
            "WORK": (self._work, "floats of workspace for each step"),
        }

    def _reset(self) -> str:
        feeds, parameters = self._program.feeds, []
        body = ["memset(s, 0, sizeof *s);"]
        if "static" in feeds:
            parameters.append("const float *statics")
            body.append(self._copy(feeds["static"], "statics[j]"))
        if "target" in feeds:
            parameters.append("int target")
            body.append(self._copy(feeds["target"], "(float)target"))
        body += self._statements(self._plan.start)
        return self._function("Start a sequence.", "reset", parameters, body)

    def _stepping(self) -> Iterator[str]:
        (only,), prefix = self._plan.passes, self._prefix
        per_sequence, symbols = self._network.per_sequence, self._source.symbols
        counting = "s->steps++;"
        if self._program.window_steps:
            counting = "const size_t t = s->steps++;"
        elif (cycle := lcm(*(op.taps.downsampling for op in self._resamples))) > 1:
            # Unlike the count of steps, this never overflows, however long a device runs.
            counting += f"\nconst size_t t = s->phase;\ns->phase = (t + 1) % {cycle};"
        take = self._copy(self._program.feeds["inputs"], "(float)symbol" if symbols else "input[j]")
        parameters = ["int symbol" if symbols else "const float *input"]
        arguments = ["s", "inputs[t]" if symbols else f"inputs + t * {self._macro}_INPUTS"]
        if not per_sequence:
            parameters.append("float *output")
            arguments.append(f"outputs + t * {self._macro}_OUTPUTS")
        body = [counting, take, *self._statements(only.each_step)]
        yield self._function("Take one step.", "step", parameters, body)
        run = [for_each("t", "steps", [f"{prefix}_step({', '.join(arguments)});"])]
        if per_sequence:
            body = [*self._lengths("s->steps"), *self._statements(only.afterwards)]
            yield self._function(
                "The output for the steps so far.", "finish", ["float *output"], body
            )
            run.append(f"{prefix}_finish(s, outputs);")
        yield self._function("Take several steps.", "run", self._run_parameters(), run)

    def _whole_sequences(self) -> Iterator[str]:
        macro, symbols = self._macro, self._source.symbols
        value = "(float)inputs[t]" if symbols else f"inputs[t * {macro}_INPUTS + j]"
        body = ["float *const output = outputs;"] if self._network.per_sequence else []
        body += self._lengths("steps")
        body.append(self._along(SequencePass(), [self._copy(self._program.feeds["inputs"], value)]))
        for each in self._plan.passes:
            body.append(self._along(each, self._statements(each.each_step)))
            body += self._statements(each.afterwards)
        comment = f"A whole sequence. `work` has room for steps * {macro}_WORK floats."
        yield self._function(comment, "run", [*self._run_parameters(), "float *work"], body)

    def _along(self, along: SequencePass, body: list[str]) -> str:
        pointers = [f"float *const row = work + t * {self._macro}_WORK;"]
        pointers *= any("row[" in statements for statements in body)
        if self._program.output.tensor in tensors(along.each_step):
            pointers.append(f"float *const output = outputs + t * {self._macro}_OUTPUTS;")
        if along.reverse:
            return block("for (size_t t = steps; t-- > 0;)", pointers + body)
        return for_each("t", "steps", pointers + body)

    def _run_parameters(self) -> list[str]:
        kind = "int" if self._source.symbols else "float"
        return [f"const {kind} *inputs", "size_t steps", "float *outputs"]

    def _lengths(self, steps: str) -> list[str]:
        return [
            f"{self._element(tensor.view, '0')} = (float)"
            + (f"(({steps} + {apart - 1}) / {apart});" if apart > 1 else f"{steps};")
            for apart, tensor in self._program.lengths.items()
        ]

    def _function(self, comment: str, name: str, parameters: list[str], body: list[str]) -> str:
        listed = ", ".join([f"{self._prefix}_state *s", *parameters])
        return f"\n/* {comment} */\n" + block(
            f"static inline void {self._prefix}_{name}({listed})", body
        )

    def _copy(self, tensor: Tensor, value: str) -> str:
        return for_each("j", tensor.width, [f"{self._element(tensor.view, 'j')} = {value};"])

    def _statements(self, ops: list[Any]) -> list[str]:
        runs = groupby(ops, lambda op: self._plan.downsampling.get(op, 1))
        return [on_every(apart, list(map(self._statement, run))) for apart, run in runs]

    def _statement(self, op: Any) -> str:
        if not isinstance(op, Resample):
            return statement(op, self._element)
        if self._plan.streams:
            return from_ring(op, self._element, f"s->oldest[{self._resamples.index(op)}]")
        return from_workspace(op, self._element, self._starts[op.sources[0]], f"{self._macro}_WORK")

    def _element(self, view: View, index: str) -> str:
        start = self._starts.get(view.tensor, 0) + view.start
        return f"{self._places[view.tensor]}[{f'{start} + ' * bool(start)}{index}]"


def _identifier(name: str) -> str:
    """0.input.weights becomes layer0_input_weights."""
    return re.sub(r"^(?=\d)", "layer", name).replace(".", "_")
