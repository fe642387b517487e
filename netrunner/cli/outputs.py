"""What no command's output may replace."""

from collections.abc import Iterable
from pathlib import Path

from netrunner.support.errors import NetrunnerError


def refuse_overwriting(output: Path | None, inputs: Iterable[Path | None]) -> None:
    from netrunner.weights.format import is_own

    if output is None or not output.is_file():
        return
    files = (file for each in inputs if each is not None for file in _files_of(each))
    if any(file.exists() and output.samefile(file) for file in files):
        raise NetrunnerError("this output is also an input", "choose another name", output)
    with output.open("rb") as file:
        if is_own(file):
            cause = "this output would replace trained weights"
            raise NetrunnerError(cause, "choose another name", output)


def _files_of(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    from netrunner.tables.sources.opening import files_of  # slow to import

    return files_of(path)
