"""Finds the sound files that libsndfile would read in part, without an error."""

import re
import struct
import zlib
from pathlib import Path

import soundfile

# Its log has the size that a header declares, and the size that is left, of the samples and of the
# whole file. Long metadata can push the first out of the log.
_SIZES = r"^ *(?:{})\s*: (\d+) \(should be (\d+)\)"
_SAMPLE_SIZES = re.compile(_SIZES.format("data|SSND|Data Size"), re.MULTILINE)
_FILE_SIZES = re.compile(_SIZES.format("RIFF|riff|Riff size|FORM"), re.MULTILINE)
_UNKNOWN_SIZE = 0x7FFF0000  # a recorder that writes to a pipe gives this size, or a larger one
_HEADER_BYTES = 100  # many writers count the header wrongly
_EMPTY_FILE_BYTES = 1024  # at most, with its metadata

_OGG_PAGE = struct.Struct("<4sxB8xIIIB")  # mark, flags, stream, page number, checksum, segments
_FIRST_PAGE, _LAST_PAGE = 2, 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def damage_of(file: soundfile.SoundFile, path: Path) -> str | None:
    """What is wrong with a file that has just been opened, if anything is."""
    if not file.seekable():
        return f"its encoding, {file.subtype_info}, is not supported"
    if file.format == "OGG":
        return _ogg_damage(path)
    if file.format == "FLAC":
        return _flac_damage(file)
    log = file.extra_info
    for pattern, allowed in ((_SAMPLE_SIZES, 0), (_FILE_SIZES, _HEADER_BYTES)):
        declared, left = map(int, sizes.groups()) if (sizes := pattern.search(log)) else (0, 0)
        if left + allowed < declared < _UNKNOWN_SIZE:
            return f"this file was cut off: its last {declared - left:,} bytes are missing"
    if not file.frames and path.stat().st_size > _EMPTY_FILE_BYTES:
        return "this recording was never finished: its header says that it is empty"
    return None


def _flac_damage(file: soundfile.SoundFile) -> str | None:
    """The decoder itself reports damage within the file."""
    try:
        file.seek(max(file.frames - 1, 0))
    except soundfile.LibsndfileError:
        return "this file was cut off or is damaged, or its header doesn't give its length"
    file.seek(0)
    return None


def _ogg_damage(path: Path) -> str | None:
    """Each stream's pages are numbered, have checksums, and end with one that says so."""
    next_pages, started = dict[int, int](), False  # by stream, of those that have not ended
    with path.open("rb") as file:
        while len(header := file.read(_OGG_PAGE.size)) == _OGG_PAGE.size:
            mark, flags, stream, number, checksum, segments = _OGG_PAGE.unpack(header)
            if started and not next_pages:  # anything else after the end is a tag, or padding
                is_chained = mark == b"OggS" and flags & _FIRST_PAGE
                return "this file holds several recordings in a row" if is_chained else None
            start, sizes = file.tell() - len(header), file.read(segments)
            body = file.read(sum(sizes))
            if mark == b"OggS" and len(sizes) + len(body) < segments + sum(sizes):
                break
            page = header[:22] + bytes(4) + header[26:] + sizes + body
            if _ogg_checksum(page) != checksum or next_pages.get(stream, number) != number:
                return f"this file is damaged, near byte {start:,}"
            next_pages[stream], started = number + 1, True
            if flags & _LAST_PAGE:
                del next_pages[stream]
    return "this file was cut off: its end is missing" if next_pages or not started else None


def _ogg_checksum(page: bytes) -> int:
    """It is zlib's CRC with the bits in the other order, and none of them inverted."""
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")
