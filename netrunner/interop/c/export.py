"""`--to c`: one C99 header that needs no library. No user's text enters it but as a string."""

import re
from collections.abc import Iterator
from pathlib import Path

from netrunner.interop.c.library import support_for
from netrunner.interop.c.network import NetworkCode
from netrunner.interop.c.syntax import array, block, strings, with_prefix
from netrunner.interop.source import Exportable, names
from netrunner.model.saved import SavedModel
from netrunner.support.files import replacing


def write(saved: SavedModel, path: Path, raw: bool, int8: bool = False) -> list[Path]:
    prefix = re.sub("[^a-z0-9]+", "_", path.stem.lower()).strip("_")
    prefix = prefix if prefix[:1].isalpha() else f"model_{prefix}".rstrip("_")
    lines = _lines(NetworkCode(Exportable.of(saved, raw), int8), prefix)
    with replacing(path) as file:
        file.writelines(f"{with_prefix(line, prefix)}\n".encode() for line in lines)
    return [path]


def _lines(code: NetworkCode, prefix: str) -> Iterator[str]:
    yield "/* A network exported by netrunner. C99; allocates nothing; needs no library."
    for layer, width in zip(code.network.layers, code.network.widths, strict=True):
        yield f" *   [{layer.section}] {width}"
    call = "model_step for each step, or model_run" if code.plan.streams else "model_run"
    yield f" * Call model_reset, then {call}.\n */"
    yield f"#ifndef NETRUNNER_{prefix.upper()}_H\n#define NETRUNNER_{prefix.upper()}_H\n"
    yield "#include <stddef.h>\n#include <stdint.h>\n"
    yield from code.macros()
    body = [code.state(), *code.functions]
    for paragraph in support_for("\n".join(body), code.int8):
        yield f"\n{paragraph}"
    for name, values in code.memory.arrays.items():
        yield from array(name, values)
    for key, texts in names(code.source.saved).items():
        yield "\n" + strings(f"model_{key}s", texts)
        yield "\n/* In UTF-8, or NULL past the last. */"
        lookup = [f"return index < {len(texts)} ? model_{key}s[index] : NULL;"]
        yield block(f"static inline const char *model_{key}(size_t index)", lookup)
    yield from (f"\n{paragraph}" for paragraph in body)
    yield "\n#endif"
