"""Bytes to text."""

from netrunner.errors import DataError, Location

# What editors and spreadsheets save. Left open, the guess strays to rare code pages on short files.
_OTHER_ENCODINGS = ["utf_16", "utf_32", "cp1252"]
_SAMPLE = 1 << 20


def decode(raw: bytes, source: object) -> str:
    """Valid UTF-8 is never left to a guess, which may find its bytes tidier as Windows-1252."""
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        text = _guessed(raw, error, source)
    if "\0" in text:
        fix = "if it is UTF-16 text, save it as UTF-8"
        raise DataError("this is not plain text: it holds zero bytes", fix, source)
    return text


def _guessed(raw: bytes, error: UnicodeDecodeError, source: object) -> str:
    from charset_normalizer import from_bytes  # slow to import

    near = raw[max(error.start - _SAMPLE, 0) : error.start + _SAMPLE].decode(errors="replace")
    beyond_ascii, broken = len(near) - len(near.encode("ascii", "ignore")), near.count("\ufffd")
    if beyond_ascii > 2 * broken and "\0" not in near:
        where = Location(str(source), error.object.count(b"\n", 0, error.start) + 1)
        cause = "the file is mostly UTF-8, but this line is not"
        raise DataError(cause, "mend or remove the broken character", where)
    best = from_bytes(
        raw, cp_isolation=_OTHER_ENCODINGS, threshold=1, preemptive_behaviour=False
    ).best()
    if best is None:
        raise DataError("this is not text in a known encoding", "save it as UTF-8", source)
    return str(best)
