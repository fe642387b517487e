"""Scores beside their naive baseline, as text for people."""

from math import inf
from typing import Any

from netrunner.evaluation.scorecard import SHARES, higher_is_better
from netrunner.support.terminal import align_columns
from netrunner.support.wording import counted, shortened

_TITLES = {
    "loss": "loss",
    "esr": "error-to-signal ratio",
    "bits_per_symbol": "bits per symbol",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1": "span F1",
    "mase": "mase",
    "smape": "smape",
    "wape": "wape",
    "bias": "bias",
    "wql": "wql",
    "rmse": "rmse",
    "mae": "mae",
    "mse": "standardised mse",
    "coverage": "within the quantiles",
}
_MOST_BASELINES = 3
_MOST_COLUMNS = 20
_MOST_CLASSES = 12
_MOST_STEPS, _MOST_SERIES = 8, 5
_TOO_FEW_BLOCKS = "To be sure, score data from three or more subjects, series or periods."
_NOT_SIGNIFICANT = "To be sure, score more data, or use more folds of cross-validation."
_REMARKS = {
    "refitted": "These validation scores are from before the model was trained again on all rows.",
    "calibrated": "The band was calibrated on these same forecasts, so check it on later data.",
}


def format_report(report: dict[str, Any]) -> str:
    """From what `scoring.evaluate` gives. Users' names and labels are safe to print."""
    if not report:
        return ""
    baselines = [report["baseline"], *report.get("other_baselines", [])][:_MOST_BASELINES]
    columns = report.get("columns", {})
    # An error pooled over columns in different units means little.
    hidden = ("rmse", "mae") if sum("rmse" in each for each in columns.values()) > 1 else ()
    rows = [["", "model", "95% range", *(baseline["name"] for baseline in baselines)]]
    for key, title in _TITLES.items():
        if key in report and key not in hidden:
            title = (
                f"within the {report['band'][1] - report['band'][0]:.0%} band"
                if key == "coverage" and "band" in report
                else title
            )
            naive = (format_figure(key, each[key]) if key in each else "" for each in baselines)
            rows.append([title, format_figure(key, report[key]), format_range(report, key), *naive])
    for name, column in list(columns.items())[: _MOST_COLUMNS * (len(columns) > 1)]:
        key = "rmse" if "rmse" in column else "accuracy"
        scores = [column, *(baseline["columns"][name] for baseline in baselines)]
        model, *guesses = (format_figure(key, each[key]) for each in scores)
        rows.append([f"{key} of {shortened(name, 20)}", model, "", *guesses])
    parts = [_aligned(rows)]
    if len(steps := report.get("steps", ())) > 1:
        parts.append(
            _forecast_table("steps ahead", "step", steps[:: -(-len(steps) // _MOST_STEPS)])
        )
    if worst := report.get("worst_series"):
        parts.append(_forecast_table("worst series", "series", worst[:_MOST_SERIES]))
    for name, column in columns.items():
        parts += [_confusion(name, column)] if "confusion" in column else []
        parts += [_classes(name, column)] if "recall" in column else []
    return "\n\n".join([*parts, _verdict(report)])


def format_range(report: dict[str, Any], metric: str) -> str:
    return " to ".join(format_figure(metric, end) for end in report["ranges"].get(metric, ()))


def _verdict(report: dict[str, Any]) -> str:
    folds = f", in {report['folds']} folds" if report.get("folds") else ""
    remarks = [text for key, text in _REMARKS.items() if key in report]
    judgement = _judgement(report, report["metric"], report["baseline"])
    return "\n".join([f"{counted(report['scored'], 'value')} scored{folds}. {judgement}", *remarks])


def _judgement(report: dict[str, Any], metric: str, baseline: dict[str, Any]) -> str:
    naive, model, guess = (
        f"the naive baseline ({baseline['name']})",
        report[metric],
        baseline[metric],
    )
    if report["beats_baseline"]:
        if higher_is_better(metric) or metric == "bits_per_symbol":
            return f"The model beats {naive}."
        gain = 1 - (model / guess) ** (0.5 if metric == "mse" else 1)
        return f"The error is {gain:.1%} below {naive}."
    if model > guess if higher_is_better(metric) else model < guess:
        doubt = _TOO_FEW_BLOCKS if report["blocks"] < 3 else _NOT_SIGNIFICANT
        return f"The model scores better than {naive},\nbut that could be chance. {doubt}"
    verdict = f"The model is no better than {naive}"
    if metric in SHARES and report["ranges"].get("loss", [inf])[-1] < 0.9 * baseline["loss"]:
        return f"{verdict}\nat choosing a class, but its lower loss shows better probabilities."
    return f"{verdict}."


def _forecast_table(title: str, key: str, entries: list[dict[str, Any]]) -> str:
    metrics = [each for each in _TITLES if all(each in entry for entry in entries)]
    rows = [
        [shortened(str(entry[key]), 24), *(format_figure(each, entry[each]) for each in metrics)]
        for entry in entries
    ]
    return _aligned([[title, *metrics], *rows])


def _classes(name: str, scores: dict[str, Any]) -> str:
    """The worst first."""
    each = zip(*(scores[key] for key in ("recall", "precision", "examples", "labels")), strict=True)
    met = sorted((row for row in each if row[2]), key=lambda row: (row[0], row[1] or 0))
    rows = [[shortened(name, 18), "recall", "precision", "examples"]]
    for recall, precision, count, label in met[:_MOST_CLASSES]:
        chosen = "never chosen" if precision is None else f"{precision:.1%}"
        rows.append([shortened(label, 24), f"{recall:.1%}", chosen, f"{count:,}"])
    more = len(met) - _MOST_CLASSES
    return _aligned(rows) + f"\nand {more:,} more, whose recall is at least as high" * (more > 0)


def _confusion(name: str, scores: dict[str, Any]) -> str:
    labels, counts = scores["labels"], scores["confusion"]
    if len(labels) > _MOST_CLASSES:
        mistakes = [
            (count, truth, guess)
            for truth, row in enumerate(counts)
            for guess, count in enumerate(row)
            if count and truth != guess
        ]
        rows = [[f"{shortened(name, 20)}: true", "predicted", "commonest mistakes"]]
        for count, *pair in sorted(mistakes, reverse=True)[:10]:
            rows.append([*(shortened(labels[index], 24) for index in pair), str(count)])
        return _aligned(rows)
    room = max(60 // len(labels) - 2, 3)
    rows = [["", *(shortened(label, room) for label in labels)]]
    for label, row in zip(labels, counts, strict=True):
        rows.append([shortened(label, 18), *map(str, row)])
    return f"{shortened(name, 30)}: true classes down, predicted across\n{_aligned(rows)}"


def format_figure(key: str, value: float) -> str:
    if key in (*SHARES, "wape", "bias"):
        return f"{value:{'+' * (key == 'bias')}.2%}"
    return f"{value:,.0f}" if 1e4 <= value < 1e12 else f"{value:#.4g}".rstrip(".")


def _aligned(rows: list[list[str]]) -> str:
    return "\n".join(align_columns(rows))
