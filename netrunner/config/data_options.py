"""The [data] section."""

from typing import Annotated, Literal

from netrunner.options import AnyCase, Options, Probability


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
