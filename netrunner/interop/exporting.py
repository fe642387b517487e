"""A model in other systems' formats. Each target's module has a `write`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from netrunner.support.errors import NetrunnerError, suggest
from netrunner.support.extras import require_package

if TYPE_CHECKING:
    from netrunner.model.saved import SavedModel

TARGETS = {
    "onnx": "onnx.export",
    "c": "c.export",
    "safetensors": "pytorch.export",
    "darknet": "darknet.export",
    "nam": "plugins.nam",
    "rtneural": "plugins.rtneural",
}
_SUFFIXES = {
    ".onnx": "onnx",
    ".h": "c",
    ".safetensors": "safetensors",
    ".weights": "darknet",
    ".cfg": "darknet",
    ".nam": "nam",
    ".aidax": "rtneural",
    ".json": "rtneural",
}
_TARGET_OF_OPTION = {"int8": "c", "window": "c", "self_test": "c", "explicit_state": "onnx"}
_TARGET_OF_OPTION |= {"knobs": "nam or rtneural"}


def export(
    saved: "SavedModel", path: Path, to: str | None = None, raw: bool = False, **options: Any
) -> list[Path]:
    """The files written. With `raw`, ONNX and C leave out the scalers and take symbols one-hot."""
    to = to or _SUFFIXES.get(path.suffix.lower())
    if to is None:
        raise NetrunnerError(
            "the format can't be told from the file's extension",
            f"add --to {'|'.join(TARGETS)}",
            path,
        )
    if to not in TARGETS:
        raise NetrunnerError(f"there is no format '{to}'", suggest(to, TARGETS))
    if to == "onnx":
        require_package("onnx", "exporting to ONNX")
    if saved.network.members > 1 and to not in ("onnx", "c"):
        raise NetrunnerError(f"{to} can't hold an ensemble", "export to ONNX or C", path)
    if to != "darknet" and path.is_dir():
        raise NetrunnerError("this is a folder", "name a file", path)
    options = {name: value for name, value in options.items() if value}
    for name in options:
        if name not in _TARGET_OF_OPTION:
            raise NetrunnerError(f"there is no option '{name}'", suggest(name, _TARGET_OF_OPTION))
        if to not in (target := _TARGET_OF_OPTION[name]).split(" or "):
            flag = "knob" if name == "knobs" else name.replace("_", "-")
            raise NetrunnerError(f"--{flag} is for {target}, not {to}", "leave it out", path)
    writer = import_module(f"netrunner.interop.{TARGETS[to]}")
    return writer.write(saved, path, raw, **options)
