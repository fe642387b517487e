"""A model in other systems' formats. Each target's folder has an `export.write`."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from netrunner.support.errors import NetrunnerError, suggest

if TYPE_CHECKING:
    from netrunner.model.saved import SavedModel

TARGETS = {
    "onnx": "onnx",
    "c": "c",
    "safetensors": "pytorch",
    "darknet": "darknet",
}
_SUFFIXES = {
    ".onnx": "onnx",
    ".h": "c",
    ".safetensors": "safetensors",
    ".weights": "darknet",
    ".cfg": "darknet",
}


def export(saved: "SavedModel", path: Path, to: str | None = None, raw: bool = False) -> list[Path]:
    """The files written. With `raw`, ONNX and C leave out the scalers and take symbols one-hot."""
    to = to or _SUFFIXES.get(path.suffix.lower())
    if to is None:
        raise NetrunnerError(
            "the name doesn't say which format", f"add --to {'|'.join(TARGETS)}", path
        )
    if to not in TARGETS:
        raise NetrunnerError(f"there is no format '{to}'", suggest(to, TARGETS))
    if to == "onnx" and not find_spec("onnx"):
        raise NetrunnerError("this needs the onnx package", "pip install onnx")
    if saved.network.members > 1 and to not in ("onnx", "c"):
        raise NetrunnerError(f"{to} can't hold an ensemble", "export to ONNX or C", path)
    if to != "darknet" and path.is_dir():
        raise NetrunnerError("this is a folder", "name a file", path)
    return import_module(f"netrunner.interop.{TARGETS[to]}.export").write(saved, path, raw)
