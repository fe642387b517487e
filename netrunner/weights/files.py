"""Opening a weight file of any kind, and saving ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Literal

from netrunner.config import Config
from netrunner.interop.darknet.body import Order
from netrunner.interop.darknet.header import DIALECTS, Header
from netrunner.layers.parts.data_shape import DataShape
from netrunner.model.saved import SavedModel
from netrunner.support.errors import NetrunnerError, WeightsError, suggest
from netrunner.support.files import reading_errors, replacing
from netrunner.weights.format import is_own, read_own, write_own

Kind = Literal["netrunner", "darknet", "safetensors"]


@dataclass
class FileContents:
    """As much of a file as can be read."""

    kind: Kind
    size: int
    header: Header | None = None  # float32 values start at `header.size`
    layout: str | None = None  # the dialect that orders the body
    saved: SavedModel | None = None  # beside a `problem`, some of its values are wrong
    problem: NetrunnerError | None = None


def write_weights(path: str | Path, saved: SavedModel) -> None:
    """The file appears whole or not at all."""
    with replacing(Path(path)) as file:
        write_own(file, saved)


def read_weights(
    path: str | Path,
    config: Config | None = None,
    dialect: str | None = None,
    shape: DataShape | None = None,
) -> SavedModel:
    """A file of ours holds its own network. Any other takes it from `config`, sized by `shape`."""
    contents = examine_weights(path, config, dialect, shape)
    if contents.problem:
        raise contents.problem
    if contents.saved is None:
        cause = (
            f"this is not a netrunner file; if it is a {contents.kind} file, it needs its network"
        )
        raise WeightsError(cause, "pass the cfg with --config", path)
    return contents.saved


def examine_weights(
    path: str | Path,
    config: Config | None = None,
    dialect: str | None = None,
    shape: DataShape | None = None,
    order: Order = "C",
) -> FileContents:
    """Like `read_weights`, but it raises only if the file can't be opened."""
    dialect = dialect and dialect.lower()
    if dialect and dialect not in DIALECTS:
        raise WeightsError(f"there is no dialect '{dialect}'", suggest(dialect, DIALECTS))
    with _opened(Path(path)) as file:
        contents = FileContents(_kind(file), file.seek(0, 2))
        try:
            if contents.kind != "safetensors":
                contents.header = Header.read(file, path)
            if contents.kind == "netrunner":
                whole = read_own(file, path, order)
                contents.saved, contents.layout = whole.saved, whole.layout
                contents.problem = whole.damage
                if config:
                    _note_unused(config, whole.saved, path)
            elif contents.header:
                _refuse_other_formats(file, path)
                contents.layout = dialect or contents.header.dialect
                if config:
                    from netrunner.interop.darknet.bare import (
                        read_bare,  # off the path of our own files
                    )

                    contents.saved = read_bare(file, path, config, dialect, shape, order)
            elif config:
                from netrunner.interop.pytorch.state_dict import read_pytorch

                contents.saved = read_pytorch(Path(path), config, shape)
        except NetrunnerError as error:
            contents.problem = error
    return contents


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with reading_errors(path, WeightsError):
        if path.exists() and not path.is_file():
            raise WeightsError("this is not a plain file", "name a .weights file", path)
        with path.open("rb") as file:
            yield file


def _kind(file: BinaryIO) -> Kind:
    if is_own(file):
        return "netrunner"
    from netrunner.interop.pytorch.state_dict import is_safetensors

    file.seek(0)
    return "safetensors" if is_safetensors(file.read(16)) else "darknet"


def _note_unused(config: Config, saved: SavedModel, source: object) -> None:
    """Unless the config says nothing that the stored network doesn't."""
    stored = saved.network.config
    same = len(config.layers) == len(stored.layers) and all(
        given.section == trained.section
        and all(vars(given)[key] in ("auto", vars(trained)[key]) for key in given.model_fields_set)
        for given, trained in zip(config.layers, stored.layers, strict=True)
    )
    if not same:
        unused = f"{source} holds its own network, so the layers of {config.source} are not used"
        saved.network.config = replace(stored, notes=(unused,))


def _refuse_other_formats(file: BinaryIO, source: object) -> None:
    file.seek(0)
    start = file.read(64)
    if start.startswith(b"PK\x03\x04"):
        fix = "unpack it; for PyTorch, save the state_dict with safetensors.torch.save_file"
        raise WeightsError("this is a zip archive, such as torch.save writes", fix, source)
    if start.isascii() and "".join(start.decode().split()).isprintable():
        fix = "name the .weights file; if this should be one, download it again"
        raise WeightsError("this is text, not weights", fix, source)
