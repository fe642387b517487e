"""What no command's output may replace."""

from collections.abc import Iterable
from pathlib import Path

from netrunner.support.errors import NetrunnerError


def refuse_overwriting(output: Path | None, inputs: Iterable[Path | None]) -> None:
    from netrunner.weights.format import is_own

    if output is None or not output.is_file():
        return
    if any(each is not None and each.exists() and output.samefile(each) for each in inputs):
        raise NetrunnerError("this output is also an input", "choose another name", output)
    with output.open("rb") as file:
        if is_own(file):
            cause = "this output would replace trained weights"
            raise NetrunnerError(cause, "choose another name", output)
