"""Bytes to text."""

from netrunner.errors import DataError

# What editors and spreadsheets save. Left open, the guess strays to rare code pages on short files.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decode(raw: bytes, source: object) -> str:
    from charset_normalizer import from_bytes  # slow to import

    best = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if best is None:
        raise DataError("this is not text in a known encoding", "save it as UTF-8", source)
    return str(best)
