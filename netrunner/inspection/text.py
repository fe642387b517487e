"""Reports as text, 80 columns wide. Users' words pass through `plain` before any styling."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import ceil, isnan
from typing import Any

from click import style

from netrunner.inspection.report import Report
from netrunner.interop.darknet.forks import TITLES
from netrunner.network.summary import WIDTH, LayerSummary, format_layers
from netrunner.support.terminal import align_columns, format_bytes, plain
from netrunner.support.wording import shortened

BARS = " ▁▂▃▄▅▆▇█"
_FORMATS = {
    "netrunner": "netrunner weights",
    "darknet": "bare darknet weights",
    "safetensors": "safetensors",
    "config": "config",
}
_CHECKSUMS = {
    "ok": "matches",
    "failed": "FAILED",
    "unchecked": "not checked, since the network can't be read",
    None: "none in this format",
}
_LABEL = 11  # the width of a fact's label
_HISTOGRAM_ROOM = 14  # ten bars, and two gaps between columns
_MOST_ROWS = 12
_LONGEST_FACT = 30


def format_report(report: Report) -> str:
    parts = ["\n".join(_fact(label, text) for label, text in _facts(report))]
    if report["layers"]:
        heading, rows = format_layers([LayerSummary(**x) for x in report["layers"]]).split("\n", 1)
        parts.append(f"{style(heading, bold=True)}\n{rows}")
    if "tensors" in report:
        columns = dict.fromkeys(("mean", "deviation", "min", "max"), _number)
        parts.append(_tensor_table(report["tensors"], columns))
        parts += [_input_rows(*each) for each in report["input_rows"].items()]
        parts.append(_trouble(report))
    return "\n\n".join(filter(None, parts))


def format_difference(report: Report) -> str:
    lines = [
        _fact(label, name) for label, name in zip(["from", "to"], report["files"], strict=True)
    ]
    for key, (old, new) in report["facts"].items():
        long = isinstance(old, list | dict) and len(str(old)) > _LONGEST_FACT
        lines.append(_fact(key, "differs" if long else f"{_brief(old)} -> {_brief(new)}"))
    for name, shapes in report["unmatched"].items():
        old, new = ("absent" if shape is None else _shape(shape) for shape in shapes)
        lines.append(_fact(name, f"{old} -> {new}"))
    parts = ["\n".join(lines)]
    moved = [each for each in report["tensors"] if each["changed"]]
    if moved:
        columns = {"relative": _percentage, "rms": _number, "mean": _number, "largest": _number}
        parts.append(_tensor_table(moved, columns, "change in"))
    summary = f"{len(moved):,} of {len(report['tensors']):,} comparable tensors moved."
    return "\n\n".join([*parts, "The weights are identical." if report["identical"] else summary])


def _facts(report: Report) -> Iterator[tuple[str, str]]:
    yield "file", report["file"]
    size = f", {report['bytes']:,} bytes" if "bytes" in report else ""
    yield "format", _FORMATS[report["format"]] + size
    if header := report.get("header"):
        version = "of 2015, transposed" if header["transposed"] else header["version"]
        yield "dialect", f"{report['dialect'] or 'unknown'} (header {version})"
        yield "checksum", _CHECKSUMS[report["checksum"]]
        steps = "" if report["step"] is None else f"{report['step']:,} steps, "
        resumable = "; can be resumed" if report.get("resumable") else ""
        yield "trained", f"{steps}{header['seen']:,} rows seen{resumable}"
    if scores := report.get("scores"):
        yield "scores", ", ".join(f"{name} {value:.5g}" for name, value in scores.items())
    yield from report.get("model", {}).items()
    if memory := report.get("memory"):
        weights, batch, whole = (
            format_bytes(memory[k]) for k in ("weights", "activations", "training")
        )
        yield "memory", f"{weights} of weights; {whole} to train, {batch} of it for the batch"
    if report["layers"]:
        yield "darknet", _darknet(report["darknet_obstacles"])
    else:
        yield "values", f"{report['parameters']:,}"
        if report["format"] != "netrunner" and not report["damage"]:
            yield "note", "pass the cfg with --config to see the layers"
    for each in report.get("notes", ()):
        yield "note", each


def _darknet(obstacles: Mapping[str, list[str]]) -> str:
    forks = ("pjreddie", "alexeyab")
    matching = [fork for fork in forks if not obstacles[fork]]
    if len(matching) == len(forks):
        return "both forks compute this network as netrunner does"
    if matching:
        return f"only {TITLES[matching[0]]} computes this network as netrunner does"
    return f"no fork computes this network ({TITLES[forks[0]]}: {obstacles[forks[0]][0]})"


def _fact(label: str, text: object) -> str:
    head = plain(label).ljust(_LABEL - 1) + " "
    return style(head, bold=True) + _wrapped(text, len(head), _LABEL)


def _wrapped(text: object, start: int, indent: int) -> str:
    """To follow `start` columns that are already filled."""
    wrapper = textwrap.TextWrapper(WIDTH, " " * start, " " * indent, break_on_hyphens=False)
    return wrapper.fill(plain(text))[start:]


def _tensor_table(
    tensors: Sequence[Mapping[str, Any]],
    columns: Mapping[str, Callable[[Any], str]],
    title: str = "tensor",
) -> str:
    headings = ["shape", *(key.replace("deviation", "dev") for key in columns)]
    figures = [
        [_shape(each["shape"]), *(spell(each[key]) for key, spell in columns.items())]
        for each in tensors
    ]
    room = WIDTH - len(align_columns([headings, *figures], left=())[0]) - _HISTOGRAM_ROOM
    rows, above, previous = [[title, *headings]], [], None
    for tensor, cells in zip(tensors, figures, strict=True):
        name, gate = plain(tensor["name"]).replace("\n", r"\n"), tensor["gate"]
        whole = name.removesuffix(f".{gate}") if gate else name
        # A name stands on a line of its own above its gates, or if it is too long for its column.
        alone = whole != previous if gate else len(name) > room
        rows.append([f"  .{gate}" if gate else "" if alone else name, *cells])
        above.append([whole] * alone)
        previous = whole
    heading, *aligned = align_columns(rows)
    lines = [style(f"{heading}  histogram", bold=True)]
    for tensor, names, line in zip(tensors, above, aligned, strict=True):
        lines += [*names, f"{line}  {style(_bars(tensor['histogram']), fg='cyan')}"]
        if flawed := tensor["not_finite"]:
            lines.append(style(f"    leaving out {flawed:,} NaN or infinite", fg="red"))
    return "\n".join(lines)


def _input_rows(matrix: str, sizes: Mapping[str, float]) -> str:
    """In order or, if they are many, the largest."""
    rows = list(enumerate(sizes.items()))
    if len(rows) > _MOST_ROWS:
        rows = sorted(rows, key=lambda row: -row[1][1])[:_MOST_ROWS]
    cells = [[str(row), shortened(name, 50), _number(size)] for row, (name, size) in rows]
    heading, *lines = align_columns([["row", f"of {matrix}", "rms"], *cells], left=(1,))
    more = [f"and {len(sizes) - len(rows):,} smaller rows"] * (len(rows) < len(sizes))
    return "\n".join([style(heading, bold=True), *lines, *more])


def _trouble(report: Report) -> str:
    names = defaultdict(list)
    for each in report["trouble"]:
        names[each["message"]].append(each["tensor"])
    if not names:
        return "" if report["damage"] else style("No trouble found.", fg="green")
    lines = [style("Trouble", fg="red", bold=True)]
    for message, tensors in names.items():
        others = f" and {len(tensors) - 1} more" if len(tensors) > 1 else ""
        lines.append("- " + _wrapped(f"{tensors[0]}{others}: {message}", 2, 2))
    return "\n".join(lines)


def _bars(shares: Sequence[float]) -> str:
    tallest = max(shares) or 1
    return "".join(BARS[ceil(share / tallest * (len(BARS) - 1))] for share in shares)


def _number(value: float) -> str:
    """Eight characters at most."""
    if isnan(value):
        return "-"
    if value == 0 or 0.1 <= abs(value) < 9999:
        return f"{value:.4g}"
    if 0.001 <= abs(value) < 1:
        return f"{value:.4f}"
    return f"{value:.1e}"


def _percentage(share: float | None) -> str:
    if share is None or isnan(share):
        return "-"
    return f"{share:.1%}" if 0.001 <= share < 100 or not share else f"{100 * share:.0e}%"


def _shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


def _brief(value: object) -> str:
    if value is None:
        return "unset"
    return f"{value:.5g}" if isinstance(value, float) else str(value)[:_LONGEST_FACT]
