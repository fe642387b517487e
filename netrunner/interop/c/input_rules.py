"""What `predict` does to inputs and can't be traced: it mends glitches, and finds new levels."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from netrunner.data.columns.column import Column
from netrunner.data.columns.outliers import REAL_RUN
from netrunner.data.sequences.codec import SequenceCodec
from netrunner.data.series.codec import SeriesCodec
from netrunner.data.table.codec import TableCodec
from netrunner.interop.c.library import template
from netrunner.interop.c.memory import MemoryMap
from netrunner.interop.c.syntax import array, block, literal
from netrunner.interop.columns import layouts_of, unscaled
from netrunner.interop.exportable import Exportable
from netrunner.interop.program import TracedNetwork

Guard = tuple[Column, list[int]]  # a column that may have glitches, and its places among the inputs


class InputRules:
    def __init__(self, source: Exportable, program: TracedNetwork, number: str) -> None:
        self._source, self._feeds, self._number = source, program.feeds, number
        self._codec = codec = source.saved.codec if source.scalings else None
        self.levels = source.new_levels
        self.step_guards: list[Guard] = []  # those of each scaling in turn
        self.static_guards: list[Guard] = []
        if isinstance(codec, SeriesCodec):
            self._guard_series(codec)
        elif isinstance(codec, TableCodec | SequenceCodec):
            stacked = getattr(codec, "rows_per_step", 1)
            self.step_guards = _guards(codec.features * stacked)
            self.static_guards = _guards(codec.statics)
        self.static_guards *= "static" in program.feeds
        self.mends = bool(self.step_guards or self.static_guards)
        self.looks_ahead = bool(self.step_guards) and isinstance(codec, SeriesCodec)

    def _guard_series(self, codec: SeriesCodec) -> None:
        """If one target has limits, each is guarded, so that all scalings have as many guards."""
        layouts, targets = layouts_of(codec), codec.targets * bool(codec.window.horizon)
        always = targets * any(column.limits for column in targets)
        self.step_guards = [guard for each in layouts for guard in _guards(each.step, always)]
        static, count = layouts[0].static, len(codec.statics)
        known = [x.model_copy(update={"name": x.name.rpartition("[")[0]}) for x in static[count:]]
        self.static_guards = _guards([*codec.statics, *known])

    def types(self) -> list[str]:
        """They come before the state."""
        return [template("far_values", (), number=self._number, real_run=REAL_RUN)] * self.mends

    def members(self) -> list[str]:
        """Of the state."""
        lines = []
        if self.step_guards:
            count = len(self.step_guards) // len(self._source.scalings)
            lines += [f"model_watch watches[{count}];", "int is_mended;"]
        if levels := self.levels:
            size = levels.steps * len(levels.input_columns)
            lines.append(f"{self._number} window[{size}], sorted[{levels.rows}];")
        return lines

    def functions(self, memory: MemoryMap) -> list[str]:
        target = "0"
        if "target" in self._feeds:  # as with a symbol, a number out of range must do no harm
            given, count = (
                memory.element(self._feeds["target"].view, "0"),
                len(self._source.scalings),
            )
            target = f"({given} > 0 && {given} < {count} ? (size_t){given} : 0)"
        glitches = [self._glitches(target)] if self.mends else []
        return glitches + ([self._new_levels(memory, target)] if self.levels else [])

    def _glitches(self, target: str) -> str:
        codec, scalings = self._codec, self._source.scalings
        guards = {"step_guards": self.step_guards, "static_guards": self.static_guards}
        tables = [self._table(name, each) for name, each in guards.items() if each]
        observed = scalings[0].window.observed if scalings[0].window else None
        targets = getattr(codec, "targets", ())
        features = [name.upper() for name, each in guards.items() if each]
        features += ["LONE_ROWS"] * isinstance(codec, TableCodec)
        features += ["OBSERVED"] * (observed is not None and any(x.limits for x in targets))
        return template(
            "glitches",
            features,
            number=self._number,
            tables="\n".join(tables),
            target=target,
            step_guards=len(self.step_guards) // len(scalings),
            targets=len(targets) // len(scalings),
            first_observed=0 if observed is None else observed[0],
        )

    def _table(self, name: str, guards: list[Guard]) -> str:
        entries = []
        for column, places in guards:
            numbers = unscaled(column, 0), *(column.limits or (-np.inf, np.inf))
            counts = places[0], places[1] - places[0] if places[1:] else 0, len(places)
            fields = [*(literal(each, self._number) for each in numbers), *map(str, counts)]
            entries.append(f"{{{', '.join(fields)}}},")
        return block(f"static const model_guard model_{name}[{len(guards)}] =", entries) + ";"

    def _new_levels(self, memory: MemoryMap, target: str) -> str:
        levels = self.levels
        assert levels
        tables = [
            *array("model_places", levels.places.astype(np.int32)),
            *array("model_familiar", levels.familiar_values.astype(self._number[0])),
        ]
        return template(
            "new_levels",
            (),
            number=self._number,
            tables="\n".join(tables),
            target=target,
            targets=levels.targets,
            steps=levels.steps,
            rows=levels.rows,
            stacked=len(levels.places),
            ranked=memory.address(self._feeds["ranked"].view),
        )


def _guards(columns: Sequence[Column], always: Sequence[Column] = ()) -> list[Guard]:
    """`columns` are laid side by side, and one may come several times."""
    guarded, places = {}, defaultdict(list)
    starts = accumulate((column.width for column in columns), initial=0)
    for column, start in zip(columns, starts, strict=False):
        if column.limits or column in always:
            guarded[column.name] = column
            places[column.name].append(start)
    return [(column, places[name]) for name, column in guarded.items()]
