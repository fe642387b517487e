"""Runs of real darknet, recorded in tests/fixtures/darknet."""

import json
from pathlib import Path

from netrunner.config import read_config
from netrunner.weights import read_weights

FIXTURES = Path(__file__).parents[1] / "fixtures"
CASES = json.loads((FIXTURES / "darknet" / "cases.json").read_text())
REFUSED = "pj-cfg-quirks"
LOADABLE = sorted(set(CASES) - {REFUSED})


def folder_of(case):
    return FIXTURES / "darknet" / "cases" / case


def load_case(case, weights="model.weights"):
    return read_weights(folder_of(case) / weights, read_config(folder_of(case) / "model.cfg"))
