"""`--to c`: one C99 header that needs no library. No user's text enters it but as a string."""

import re
from collections.abc import Iterator
from pathlib import Path

from netrunner.interop.c.footprint import Declarations, arithmetic
from netrunner.interop.c.front_ends.base import FrontEnd, NoFrontEnd
from netrunner.interop.c.front_ends.choosing import front_end_for
from netrunner.interop.c.library import support_for
from netrunner.interop.c.network import NetworkCode
from netrunner.interop.c.self_test import self_test_for
from netrunner.interop.c.syntax import array, block, strings, with_prefix
from netrunner.interop.exportable import Exportable, refuse_outliers
from netrunner.interop.metadata import names
from netrunner.model.saved import SavedModel
from netrunner.support.files import replacing
from netrunner.support.terminal import note

_TITLE = "A network exported by netrunner. C99; allocates nothing; needs no library."


def write(
    saved: SavedModel,
    path: Path,
    raw: bool,
    int8: bool = False,
    window: int | None = None,
    self_test: bool = False,
) -> list[Path]:
    prefix = re.sub("[^a-z0-9]+", "_", path.stem.lower()).strip("_")
    prefix = prefix if prefix[:1].isalpha() else f"model_{prefix}".rstrip("_")
    network = NetworkCode(Exportable.of(saved, raw, on_device=True), int8)
    try:
        front = front_end_for(network, window)
    except NoFrontEnd as reason:
        note(f"the header has the network and its scalers but no front end, because {reason}")
        front = None
    if not (network.rules.mends or raw):
        refuse_outliers(saved, "train without it, or export the network alone with --raw")
    header = _Header(network, front, self_test)
    with replacing(path) as file:
        for line in header.lines(f"NETRUNNER_{prefix.upper()}_H"):
            file.write(f"{with_prefix(line, prefix)}\n".encode())
    for line in header.needs():
        note(with_prefix(line, prefix))
    return [path]


class _Header:
    def __init__(self, network: NetworkCode, front: FrontEnd | None, self_test: bool) -> None:
        self._network, self._front, self._self_test = network, front, self_test
        self._macros = network.macros() + (front.macros if front else [])
        self._body = [*network.rules.types(), network.state(), *network.functions]
        self._body += front.code if front else []
        self._body += self_test_for(network, front) if self_test else []
        self._support = support_for("\n".join(self._body), network.int8)
        self._declarations = Declarations([*self._macros, *self._support, *self._body])

    def needs(self) -> list[str]:
        network, declarations = self._network, self._declarations
        flash = declarations.constant_bytes + sum(x.nbytes for x in network.memory.arrays.values())
        struct = "model_stream" if self._front else "model_state"
        ram = f"RAM: {declarations.size_of(struct):,} bytes for each {struct}"
        if not (self._front or network.plan.streams):
            size = network.work_size(1) * declarations.size_of(network.number)
            ram += f", and up to {size:,} of workspace for each step"
        products, others, once = arithmetic(network)
        work = f"Operations: {products:,.0f} multiply-adds and {others:,.0f} others a step"
        return [
            f"Flash: {flash:,} bytes of weights and tables, besides the code and any names",
            ram,
            work + f", and {once:,} once for a sequence" * bool(once),
        ]

    def lines(self, guard: str) -> Iterator[str]:
        opening = "".join(f"\n * {line}".rstrip() for line in self._introduction())
        yield f"/* {_TITLE}{opening}\n */"
        yield f"#ifndef {guard}\n#define {guard}\n\n#include <stddef.h>\n#include <stdint.h>\n"
        yield from self._macros
        yield from (f"\n{paragraph}" for paragraph in self._support)
        yield ""
        for name, values in self._network.memory.arrays.items():
            yield from array(name, values)
        for key, texts in names(self._network.source.saved).items():
            yield "\n" + strings(f"model_{key}s", texts)
            yield "\n/* In UTF-8, or NULL past the last. */"
            lookup = [f"return index < {len(texts)} ? model_{key}s[index] : NULL;"]
            yield block(f"static inline const char *model_{key}(size_t index)", lookup)
        yield from (f"\n{paragraph}" for paragraph in self._body)
        yield "\n#endif"

    def _introduction(self) -> Iterator[str]:
        code, network = self._network, self._network.network
        yield ""
        yield from (
            f"    {line}" for line in (self._front.example if self._front else self._example())
        )
        yield ""
        if self._front:
            yield from self._front.description
        elif code.source.scalings:
            yield "Numbers go in and come out in the data's own units."
        if self._self_test:
            yield "model_self_test checks the device against a recorded result."
        yield ""
        yield from (f"{line}." for line in self.needs())
        yield ""
        members = f", in each of {network.members} networks" * (network.members > 1)
        yield f"Layers and their widths{members}, in {'int8' if code.int8 else 'float32'}:"
        for layer, width in zip(network.layers, network.widths, strict=True):
            yield f"  [{layer.section}] {width}"

    def _example(self) -> list[str]:
        code, feeds = self._network, self._network.program.feeds
        given = {"statics": f"const {code.number} *"} if "static" in feeds else {}
        given |= {"target": "int "} if "target" in feeds else {}
        run = {"inputs": f"const {'int' if code.source.symbols else code.number} *"}
        run |= {"steps": "size_t ", "outputs": f"{code.number} *"}
        run |= {} if code.plan.streams else {"work": f"{code.number} *"}
        parameters = ", ".join(kind + name for name, kind in (given | run).items())
        return [
            "static model_state state;",
            f"void on_sequence({parameters}) {{",
            f"    model_reset({', '.join(['&state', *given])});",
            f"    model_run(&state, {', '.join(run)});",
            "}",
        ]
