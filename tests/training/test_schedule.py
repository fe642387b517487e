import csv
from math import inf
from pathlib import Path

import pytest

from netrunner.config.net_options import NetOptions
from netrunner.training.schedule import learning_rate

# Rates recorded from darknet. `rate_ab` is free of the other fork's sigmoid defect.
RECORDED = list(csv.DictReader((Path(__file__).parent / "schedules.csv").read_text().splitlines()))


def rates(total, **keys):
    net = NetOptions(learning_rate=1, **keys)
    return [learning_rate(net, update, total) for update in range(1, total + 1)]


@pytest.mark.parametrize("name", sorted({row["name"] for row in RECORDED}))
def test_each_policy_gives_the_rates_that_darknet_gave(name):
    rows = [row for row in RECORDED if row["name"] == name]
    net = NetOptions.model_validate(dict(pair.split("=") for pair in rows[0]["settings"].split()))
    ours = [learning_rate(net, int(row["n"]), net.max_batches) for row in rows]
    assert ours == pytest.approx([float(row["rate_ab"]) for row in rows], rel=1e-5, abs=1e-9)


def test_cosine_starts_where_the_burn_in_ends_and_ends_at_the_minimum():
    curve = rates(110, policy="cosine", burn_in=10, power=1, learning_rate_min=0.1)
    assert [curve[4], curve[9], curve[59], curve[-1]] == pytest.approx([0.5, 1, 0.55, 0.1])


def test_cooldown_fades_the_last_share_of_the_run():
    assert rates(8, cooldown=0.5) == [1, 1, 1, 1, 1, 0.75, 0.5, 0.25]


def test_the_random_policy_repeats_with_its_seed():
    drawn = rates(2000, policy="random", power=1)
    assert drawn == rates(2000, policy="random", power=1) != rates(2000, policy="random", seed=2)
    assert sum(drawn) / len(drawn) == pytest.approx(0.5, abs=0.03)


def test_late_updates_neither_overflow_nor_take_long():
    late = 10**15
    assert learning_rate(NetOptions(policy="exp", gamma=2), late, late) == inf
    assert learning_rate(NetOptions(policy="sigmoid"), late, late) < 1e-300
    restarting = NetOptions(policy="sgdr", sgdr_cycle=2, sgdr_mult=1)
    assert learning_rate(restarting, late + 1, late) == learning_rate(restarting, 1, late)
