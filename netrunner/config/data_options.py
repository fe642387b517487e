"""The [data] section."""

from typing import Annotated, Literal

from pydantic import Field

from netrunner.options import AnyCase, Flag, Options, Probability


class DataOptions(Options):
    """Where the examples are, and how to read them."""

    type: Annotated[Literal["text", "table", "series", "sequences", "arrays"], AnyCase]
    """What the file holds."""
    train: str | None = None
    """The training file, relative to the config."""
    valid: str | None = None
    """A validation file, in place of `valid_fraction`."""
    valid_fraction: Probability = 0.1
    """The share of `train` held back for validation. 0 holds none."""
    symbols: Annotated[Literal["chars", "bytes", "words", "ids"], AnyCase] | None = None
    """How text is cut up: by default `chars`, or `bytes` with `inputs=256`."""
    min_count: int = Field(2, ge=1)
    """A word seen fewer times than this in training is read as unknown."""
    max_words: int = Field(50_000, ge=1, lt=1 << 20)
    """Only this many of the commonest words are kept."""
    lowercase: Flag = False
    """Read words in lower case."""
