"""Imports run one way, and heavy libraries load only for the commands that need them."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A part may import only from the tiers before its own.
TIERS = [
    {"support", "options"},
    {"graph", "tables"},
    {"backends", "layers"},
    {"config"},
    {"network"},
    {"engine"},
    {"data"},
    {"evaluation", "model"},
    {"interop"},
    {"weights"},
    {"inspection", "training", "recipes"},
    {"api"},
    {"cli"},
    {"__init__", "__main__"},
]
TIER_OF = {part: tier for tier, parts in enumerate(TIERS) for part in parts}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        for name in names:
            if name.startswith("netrunner."):
                yield name.split(".")[1]


def test_imports_run_one_way():
    wrong = []
    for path in (ROOT / "netrunner").rglob("*.py"):
        own = Path(path.relative_to(ROOT / "netrunner").parts[0]).stem
        wrong += [
            f"{path.relative_to(ROOT)} imports {part}"
            for part in imported_parts(path)
            if part != own and TIER_OF[part] >= TIER_OF[own]
        ]
    assert not wrong


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "netrunner", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    return {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", "configs/towns.cfg"]])
def test_help_and_inspect_load_no_compiler(arguments):
    loaded = loaded_by(*arguments)
    assert "click" in loaded
    assert not loaded & {"numba", "llvmlite", "cupy", "matplotlib", "duckdb", "torch"}


def test_a_cached_prediction_needs_no_numba(run, tmp_path):
    config, weights = ROOT / "configs/towns.cfg", tmp_path / "final.weights"
    assert run("train", config, "--out", tmp_path, "--set", "net.max_batches=1").status == 0
    loaded_by("predict", weights, "--device", "cpu")
    loaded = loaded_by("predict", weights, "--device", "cpu")
    assert "llvmlite" in loaded
    assert not loaded & {"numba", "cupy", "matplotlib", "duckdb", "torch"}
