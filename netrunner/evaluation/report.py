"""Scores beside their naive baseline, as text for people."""

from typing import Any

from netrunner.support.terminal import align_columns
from netrunner.support.wording import shortened

_TITLES = {
    "loss": "loss",
    "bits_per_symbol": "bits per symbol",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "rmse": "rmse",
    "mae": "mae",
    "mse": "standardised mse",
    "coverage": "within the quantiles",
}
_MOST_COLUMNS = 20
_MOST_CLASSES = 12


def format_report(report: dict[str, Any]) -> str:
    """From what `scoring.evaluate` gives. Users' names and labels are safe to print."""
    if not report:
        return ""
    baselines = [report["baseline"], *report.get("other_baselines", [])]
    columns = report.get("columns", {})
    # An error pooled over columns in different units means little.
    hidden = ("rmse", "mae") if sum("rmse" in each for each in columns.values()) > 1 else ()
    rows = [["", "model", *(baseline["name"] for baseline in baselines)]]
    for key, title in _TITLES.items():
        if key in report and key not in hidden:
            every = [report, *baselines]
            rows.append([title, *(_figure(key, s[key]) if key in s else "" for s in every)])
    for name, column in list(columns.items())[: _MOST_COLUMNS * (len(columns) > 1)]:
        key = "rmse" if "rmse" in column else "accuracy"
        scores = [column, *(baseline["columns"][name] for baseline in baselines)]
        rows.append([f"{key} of {shortened(name, 20)}", *(_figure(key, s[key]) for s in scores)])
    parts = [_aligned(rows)]
    parts += [_confusion(name, column) for name, column in columns.items() if "confusion" in column]
    return "\n\n".join([*parts, _verdict(report)])


def _verdict(report: dict[str, Any]) -> str:
    baseline = report["baseline"]
    scored = f"{report['scored']:,} values scored."
    naive = f"the naive baseline ({baseline['name']})"
    if "mse" not in report:
        return f"{scored} {_class_verdict(report, naive)}"
    if "accuracy" not in report:
        return f"{scored} {_number_verdict(report, naive)}"
    numbers, classes = (
        _number_verdict(report, "their mean"),
        _class_verdict(report, "the commonest"),
    )
    return f"{scored}\nNumbers: {numbers}\nClasses: {classes}"


def _number_verdict(report: dict[str, Any], naive: str) -> str:
    if report["mse"] >= report["baseline"]["mse"]:
        return f"The model is no better than {naive}."
    gain = 1 - (report["mse"] / report["baseline"]["mse"]) ** 0.5
    return f"The error is {gain:.1%} below {naive}."


def _class_verdict(report: dict[str, Any], naive: str) -> str:
    baseline = report["baseline"]
    if "bits_per_symbol" in report:
        better = report["loss"] < baseline["loss"]
    else:
        better = report["accuracy"] > baseline["accuracy"]
    if better:
        return f"The model beats {naive}."
    verdict = f"The model is no better than {naive}"
    if report["loss"] < 0.9 * baseline["loss"] and "mse" not in report:
        return f"{verdict}\nat choosing a class, but its probabilities are: see the loss."
    return f"{verdict}."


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


def _figure(key: str, value: float) -> str:
    if key.endswith(("accuracy", "coverage")):
        return f"{value:.2%}"
    return f"{value:,.0f}" if 1e4 <= value < 1e12 else f"{value:#.4g}".rstrip(".")


def _aligned(rows: list[list[str]]) -> str:
    return "\n".join(align_columns(rows))
