"""netrunner's file: a darknet header and body, more tensors, a description and a footer."""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple
from zlib import crc32

import numpy as np
from pydantic import ValidationError

from netrunner.interop.darknet.body import FLOAT, Order, body_chunks, byte_count, pieces, read_body
from netrunner.interop.darknet.forks import matching_forks
from netrunner.interop.darknet.header import MARKER, Header
from netrunner.interop.darknet.reader import Reader
from netrunner.model.saved import Checkpoint, SavedModel
from netrunner.network.wiring import Network
from netrunner.support.errors import NetrunnerError, WeightsError
from netrunner.weights.description import Description, describe
from netrunner.weights.migration import migrated

FORMAT_VERSION = 4
MAX_DESCRIPTION_BYTES = 256 << 20
MAGIC = b"NETRUNNR"
_SUMMED_FOOTER = struct.Struct("<QII")
_FOOTER = struct.Struct(f"{_SUMMED_FOOTER.format}I8s")
_UNSUMMED = _FOOTER.size - _SUMMED_FOOTER.size
_CHECKPOINT = "checkpoint/"
_RESTORE = "copy or download it again, or use another file from the same run"


class _Footer(NamedTuple):
    description_bytes: int
    description_checksum: int
    version: int
    checksum: int
    magic: bytes


@dataclass
class Contents:
    saved: SavedModel
    layout: str
    damage: WeightsError | None  # if set, some of the values are wrong


def is_own(file: BinaryIO) -> bool:
    """Either end is enough, so that damage to the other can't make it pass for a bare file."""
    file.seek(8)
    return file.read(4) == MARKER.to_bytes(4, "little") or _footer(file) is not None


def layout_of(network: Network) -> str:
    """pjreddie's, unless the network needs AlexeyAB's."""
    return "alexeyab" if matching_forks(network)[:1] == ["alexeyab"] else "pjreddie"


def write_own(file: BinaryIO, saved: SavedModel) -> None:
    checksum = 0
    for chunk in _chunks(saved):
        file.write(chunk)
        checksum = crc32(chunk, checksum)
    file.write(checksum.to_bytes(4, "little") + MAGIC)


def read_own(file: BinaryIO, source: object, order: Order = "C") -> Contents:
    """Raises unless the description is whole, for without it the values mean nothing."""
    size, footer = file.seek(0, 2), _footer(file)
    if footer is None:
        cause = f"this netrunner file is cut short or damaged: its {size:,} bytes end in no trailer"
        raise WeightsError(cause, _RESTORE, source)
    if not 1 <= footer.version <= FORMAT_VERSION:
        raise _other_version(file, source, footer)
    description, saved = _read_description(file, source, footer)
    layout, header = pieces(saved.network, description.layout), Header(0, 2, MARKER)
    ending = footer.description_bytes + _FOOTER.size
    extras = sum(tensor.byte_count for tensor in description.tensors)
    expected = header.size + byte_count(layout) + extras + ending
    if size != expected:
        raise _damaged(f"it has {size:,} bytes, but describes {expected:,}", source)

    file.seek(0)
    reader, start = Reader(file, source), np.empty(header.size, np.uint8)
    reader.fill(start)
    saved.seen = int.from_bytes(start[-8:].tobytes(), "little")
    arrays = read_body(reader.fill, layout, order=order)
    for tensor in description.tensors:
        arrays[tensor.name] = np.empty(tensor.shape, tensor.little_endian)
        reader.fill(arrays[tensor.name])
    reader.skip(ending - _UNSUMMED)

    saved.arrays = {name: arrays.pop(name) for name in saved.network.parameters}
    if description.checkpoint is not None:
        state = {name.removeprefix(_CHECKPOINT): array for name, array in arrays.items()}
        saved.checkpoint = Checkpoint(description.checkpoint, state)
    intact = reader.checksum == footer.checksum
    damage = None if intact else _damaged("its checksum does not match", source)
    return Contents(saved, description.layout, damage)


def _chunks(saved: SavedModel) -> Iterator[bytes | memoryview]:
    network, dialect = saved.network, layout_of(saved.network)
    for name, parameter in network.parameters.items():
        parameter.checked(saved.arrays[name])
    extras = {name: np.asarray(saved.arrays[name], FLOAT) for name in _placeless(network)}
    for name, array in saved.checkpoint.arrays.items() if saved.checkpoint else ():
        extras[_CHECKPOINT + name] = np.asarray(array)
    description = describe(saved, dialect, extras)
    text = description.to_bytes()
    if len(text) > MAX_DESCRIPTION_BYTES:
        raise _too_long(len(text), None)
    yield Header(0, 2, MARKER, int(saved.seen)).to_bytes()
    yield from body_chunks(saved.arrays, pieces(network, dialect))
    for tensor, array in zip(description.tensors, extras.values(), strict=True):
        yield np.ascontiguousarray(array, tensor.little_endian).reshape(-1).view(np.uint8).data
    yield text
    # A bare network is as version 1 had it, so that more readers can open it.
    yield _SUMMED_FOOTER.pack(len(text), crc32(text), FORMAT_VERSION if description.codec else 1)


def _placeless(network: Network) -> list[str]:
    placed = {piece.parameter.name for piece in pieces(network, "pjreddie")}
    return [name for name in network.parameters if name not in placed]


def _footer(file: BinaryIO) -> _Footer | None:
    file.seek(max(0, file.seek(0, 2) - _FOOTER.size))
    raw = file.read(_FOOTER.size)
    whole = len(raw) == _FOOTER.size and raw.endswith(MAGIC)
    return _Footer(*_FOOTER.unpack(raw)) if whole else None


def _read_description(
    file: BinaryIO, source: object, footer: _Footer
) -> tuple[Description, SavedModel]:
    start = file.seek(0, 2) - _FOOTER.size - footer.description_bytes
    if start < 0:
        raise _damaged("its trailer claims to be longer than the file", source)
    if footer.description_bytes > MAX_DESCRIPTION_BYTES:
        raise _too_long(footer.description_bytes, source)
    file.seek(start)
    text = file.read(footer.description_bytes)
    if crc32(text) != footer.description_checksum:
        raise _damaged("the checksum of its description does not match", source)
    try:
        description = Description.model_validate(migrated(json.loads(text), footer.version))
        saved = description.build(str(source))
        _check_tensors(description, saved.network)
    except NetrunnerError as error:
        trouble = error.cause
    except ValidationError as error:
        problem = error.errors()[0]
        trouble = f"{'.'.join(map(str, problem['loc']))[:100]}: {problem['msg']}"
    except (ValueError, RecursionError) as error:
        trouble = str(error)[:200]
    else:
        return description, saved
    fix = "upgrade netrunner; if the network has a layer of your own, import its module first"
    raise WeightsError(f"its description can't be used: {trouble}", fix, source)


def _check_tensors(description: Description, network: Network) -> None:
    """First the parameters that the body lacks, then only a checkpoint's arrays."""
    wanted = [(name, "float32", description.parameters[name]) for name in _placeless(network)]
    stored = [(tensor.name, tensor.dtype, tensor.shape) for tensor in description.tensors]
    rest = [name for name, _, _ in stored[len(wanted) :]]
    if stored[: len(wanted)] != wanted or not all(name.startswith(_CHECKPOINT) for name in rest):
        raise ValueError("its tensors are not those of its network")
    for tensor in description.tensors:
        if not tensor.byte_count:
            np.empty(tensor.shape, tensor.dtype)  # NumPy refuses some shapes even when empty


def _other_version(file: BinaryIO, source: object, footer: _Footer) -> WeightsError:
    size, reader = file.seek(0, 2), Reader(file, source)
    file.seek(0)
    reader.skip(size - _UNSUMMED)
    if reader.checksum != footer.checksum:
        return _damaged("its checksum does not match", source)
    cause = f"the file has format version {footer.version}, and this netrunner reads up to version"
    return WeightsError(f"{cause} {FORMAT_VERSION}", "upgrade netrunner", source)


def _damaged(evidence: str, source: object) -> WeightsError:
    return WeightsError(f"this netrunner file is damaged: {evidence}", _RESTORE, source)


def _too_long(count: int, source: object) -> WeightsError:
    cause = f"a description may be {MAX_DESCRIPTION_BYTES >> 20} MiB, and this is {count:,} bytes"
    return WeightsError(cause, "use a smaller vocabulary or fewer categories", source)
