"""Runs side by side, and whether their scores can be compared."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from math import isclose
from pathlib import Path
from typing import Any, Self

from netrunner.config import read_config
from netrunner.config.cfg_syntax import format_value
from netrunner.config.overrides import PATH_KEYS
from netrunner.evaluation.report import format_figure, format_range
from netrunner.evaluation.scorecard import higher_is_better
from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import align_columns, plain
from netrunner.support.wording import shortened
from netrunner.training.run.folder import RunFolder
from netrunner.training.run.summary import Summary

_LOSS_KEYS = ("data.center", "data.rescale", "data.log")  # they change the units of the loss


@dataclass(frozen=True)
class FinishedRun:
    name: str
    folder: RunFolder
    keys: dict[str, str]  # as `--set` names them, with defaults too
    losses: list[dict[str, Any]]  # the options of its loss layers
    summary: Summary | None  # None if it is not finished, or an earlier version wrote it

    @classmethod
    def read(cls, path: Path) -> Self:
        """From a run's folder, a search's, or any file in one."""
        named, path = path, path.parent if path.is_file() else path
        folder = RunFolder(path / "final" if (path / "final").is_dir() else path)
        if not folder.config.is_file():
            fix = "name a folder from train or from a finished tune, such as runs/model"
            raise NetrunnerError(
                f"this is not a run's folder: it has no {folder.config.name}", fix, named
            )
        config = read_config(folder.config)
        sections: dict[Any, Any] = {"net": config.net, "data": config.data_options}
        keys = {"layers": ",".join(layer.section for layer in config.layers)}
        for name, options in (sections | dict(enumerate(config.layers))).items():
            for key, value in options.model_dump(mode="json", exclude=set(PATH_KEYS)).items():
                keys[f"{name}.{key}"] = "unset" if value in (None, []) else format_value(value)
        losses = [loss.model_dump() for loss in config.topology.losses]
        summary = Summary.read(folder.summary) if folder.summary.exists() else None
        return cls(str(path), folder, keys, losses, summary)

    @property
    def report(self) -> dict[str, Any]:
        return self.summary.report if self.summary else {}


def format_comparison(runs: list[FinishedRun]) -> str:
    """A row for each run, best first if they compare."""
    scored = [run for run in runs if run.report]
    reasons = {run.name: why for run in scored if (why := _difference(scored[0], run))}
    if scored and not reasons:
        metric = scored[0].report["metric"]
        scored.sort(key=lambda run: run.report[metric], reverse=higher_is_better(metric))
    runs = scored + [run for run in runs if not run.report]
    rows = [["run", "metric", "score", "95% range", "baseline", "updates", "seconds"]]
    rows += [[plain(run.name), *_figures(run)] for run in runs]
    parts = ["\n".join(align_columns(rows, left=(0, 1)))]
    if keys := _differing_keys(runs):
        cells = [[key, *(shortened(run.keys.get(key, ""), 36) for run in runs)] for key in keys]
        heading = ["", *(shortened(Path(run.name).name, 36) for run in runs)]
        parts.append("\n".join(align_columns([heading, *cells])))
    return "\n\n".join([*parts, *map(plain, _remarks(runs, scored, reasons))])


def _figures(run: FinishedRun) -> list[str]:
    if run.summary is None:
        return ["", "no summary", "", "", "", ""]
    report, time = run.report, [f"{run.summary.step:,}", f"{run.summary.seconds:.1f}"]
    if not report:
        return ["", "not validated", "", "", *time]
    metric = report["metric"]
    model, naive = (format_figure(metric, each[metric]) for each in (report, report["baseline"]))
    return [metric, model, format_range(report, metric), naive, *time]


def _differing_keys(runs: list[FinishedRun]) -> list[str]:
    """Layers' keys only line up if the layers do."""
    same_layers = len({run.keys["layers"] for run in runs}) == 1
    names = dict.fromkeys(key for run in runs for key in run.keys)
    names = {key: None for key in names if same_layers or not key[0].isdigit()}
    return [key for key in names if len({run.keys.get(key) for run in runs}) > 1]


def _difference(first: FinishedRun, run: FinishedRun) -> str:
    """Why their scores are not of the same thing, if they aren't."""
    assert first.summary and run.summary
    one, other, metric = first.report, run.report, first.report["metric"]
    if first.summary.data_digests != run.summary.data_digests:
        return "its data differs"
    if list(one.get("columns", ())) != list(other.get("columns", ())):
        return "it predicts other columns"
    if first.keys["data.horizon"] != run.keys["data.horizon"]:
        return "its horizon differs"
    if metric != other["metric"]:
        return "it is judged by another metric"
    # A naive guess scores the same on the same rows, but for what it learnt from the others.
    naive = isclose(one["baseline"][metric], other["baseline"][metric], rel_tol=1e-3)
    if not naive or (first.summary.split, one["scored"]) != (run.summary.split, other["scored"]):
        return "it was validated on other rows"
    return ""


def _remarks(
    runs: list[FinishedRun], scored: list[FinishedRun], reasons: dict[str, str]
) -> Iterator[str]:
    for name, reason in reasons.items():
        yield f"The score of {name} is not comparable with that of {scored[0].name}: {reason}."
    if len(scored) > 1 and not reasons:
        best, metric = scored[0], scored[0].report["metric"]
        low, high = best.report["ranges"].get(metric, (0, float("inf")))
        if low <= scored[1].report[metric] <= high:
            yield f"{scored[1].name} is within the 95% range of {best.name}, so it may be as good."
    units = {json.dumps([run.losses, *map(run.keys.get, _LOSS_KEYS)]) for run in runs}
    if len(units) > 1:
        yield "Their losses are in different units, so compare their scores, and not their curves."
    if any(run.summary is None for run in runs):
        yield "A run with no summary is unfinished, or from an older version: use train --resume."
