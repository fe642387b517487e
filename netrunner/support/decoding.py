"""Bytes to text."""

from netrunner.support.errors import DataError, Location

# What editors and spreadsheets save. Left open, the guess strays to rare code pages on short files.
_OTHER_ENCODINGS = ["utf_16", "utf_32", "cp1252"]


def decode(raw: bytes, source: object) -> str:
    """Valid UTF-8 is never left to the guess, which may find its bytes tidier as Windows-1252."""
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        from charset_normalizer import from_bytes  # slow to import

        _refuse_broken_utf8(error, source)
        guess = from_bytes(
            raw, cp_isolation=_OTHER_ENCODINGS, threshold=1, preemptive_behaviour=False
        ).best()
        if guess is None:
            cause = "this is not text in a known encoding"
            raise DataError(cause, "save it as UTF-8", source) from None
        text = str(guess)
    if "\0" in text:
        fix = "if it is UTF-16 text, save it as UTF-8"
        raise DataError("this is not plain text: it holds zero bytes", fix, source)
    return text


def _refuse_broken_utf8(error: UnicodeDecodeError, source: object) -> None:
    """Read as Windows-1252 for the sake of one bad byte, all its other accents would be garbled."""
    text = error.object.decode(errors="replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if beyond_ascii > 2 * text.count("\ufffd") and "\0" not in text:
        where = Location(str(source), error.object.count(b"\n", 0, error.start) + 1)
        cause = "the file is mostly UTF-8, but this line is not"
        raise DataError(cause, "correct or remove the broken character", where) from None
