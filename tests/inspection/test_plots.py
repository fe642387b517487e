"""Plots of losses and forecasts. SVG files name each piece of text that they draw."""

import numpy as np
import pytest
from matplotlib import rc_context

from netrunner.data.series.panels import Forecast
from netrunner.evaluation.plots import plot_forecast, plot_losses
from netrunner.support.errors import NetrunnerError


@pytest.fixture
def drawn(tmp_path):
    def draw(plot, *arguments):
        with rc_context({"svg.fonttype": "none"}):
            plot(*arguments, tmp_path / "a.svg")
        return (tmp_path / "a.svg").read_text("utf-8")

    return draw


def test_the_loss_plot_marks_the_best_validation(drawn):
    records = [{"step": step, "loss": 100 / step, "valid_loss": None} for step in range(1, 5000)]
    for step, loss in [(1000, 0.9), (2000, 0.25), (3000, float("nan")), (4000, 0.5)]:
        records[step - 1]["valid_loss"] = loss
    assert "best: 0.25 at update 2,000" in drawn(plot_losses, records)


@pytest.mark.parametrize("losses", [[], [1.0], [0.0, 0.0], [float("inf"), None], [1e-30, 1e30]])
def test_any_losses_can_be_drawn(losses, drawn):
    records = [{"step": step, "loss": loss} for step, loss in enumerate(losses)]
    assert ">update<" in drawn(plot_losses, records)


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("$x$", "$x$"),
        (r"$\oops{$", r"$\oops{$"),
        ("\x1b[31m", r"\x1b[31m"),
        ("東京", "東京"),
        ("\udcff", r"\udcff"),
    ],
)
def test_a_column_name_is_drawn_as_written(title, shown, drawn):
    days = np.arange("2024-01", "2024-03", dtype="datetime64[D]")
    values = np.arange(len(days), dtype=float)
    forecast = Forecast(title, days[:50], values[:50], days[50:], values[50:])
    assert f">{shown}<" in drawn(plot_forecast, [forecast])


def test_a_name_that_is_no_picture_is_refused(tmp_path):
    with pytest.raises(NetrunnerError, match=r"\.png"):
        plot_losses([], tmp_path / "a.csv")
