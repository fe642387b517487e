"""What every front end is made of."""

from dataclasses import dataclass, field

from netrunner.interop.c.library import template
from netrunner.interop.c.network import NetworkCode
from netrunner.interop.c.syntax import define


class NoFrontEnd(Exception):
    """Says why a model can't have one."""


@dataclass
class FrontEnd:
    """It defines `model_stream`, and functions that take one."""

    network: NetworkCode
    features: set[str] = field(default_factory=set)  # that the templates choose by
    macros: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)
    description: list[str] = field(default_factory=list)  # lines of the opening comment
    example: list[str] = field(default_factory=list)
    steps: int = 1  # that the network takes for each result
    window: int | None = None  # the rows of a table's or a recording's result

    def define(self, name: str, value: int, meaning: str) -> None:
        self.macros.append(define(name, value, meaning))

    def enable(self, **features: object) -> None:
        self.features.update(name.upper() for name, wanted in features.items() if wanted)

    def add(self, name: str, **values: object) -> None:
        """A template."""
        self.code.append(template(name, self.features, number=self.network.number, **values))

    def add_sequence(self, steps: int, one_class: bool) -> None:
        """What runs the network, on up to so many steps."""
        code, feeds, self.steps = self.network, self.network.program.feeds, steps
        self.enable(streams=code.plan.streams, per_step=not code.network.per_sequence)
        self.enable(static="static" in feeds, targets="target" in feeds)
        self.enable(classes=one_class and code.network.topology.target_kinds[0] == "classes")
        if not code.plan.streams:
            self.define("MOST_STEPS", steps, "that the front end has room for")
        arguments = ["&q->state", *["q->statics"] * ("static" in feeds)]
        arguments += ["q->target"] * ("target" in feeds)
        reset = f"model_reset{'_mended' * code.rules.mends}({', '.join(arguments)})"
        self.add("sequence", work=code.work_size(steps), reset=reset)

    def show_use(self, start: str, handler: str, test: str) -> None:
        """An example: the arguments of `model_start`, and a function that makes the `test`."""
        result = "stream.output"
        if "CLASSES" in self.features:
            result = f"model_output_name(model_label({result}))"
        self.example = [
            "static model_stream stream;",
            f"void setup({f'const {self.network.number} *{start}' if start else 'void'}) {{",
            f"    model_start({', '.join(filter(None, ['&stream', start]))});",
            "}",
            f"void {handler} {{",
            f"    {test}",
            f"        use({result});",
            "}",
        ]
