"""Imports run one way, and heavy libraries load only for the commands that need them."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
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
    {"tuning"},
    {"api"},
    {"cli"},
    {"__init__", "__main__"},
]
TIER_OF = {part: tier for tier, parts in enumerate(TIERS) for part in parts}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in (ROOT / "netrunner").rglob("*.py")}


def imports_of(module):
    """Wherever they stand, in a function or under TYPE_CHECKING too."""
    imported = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            imported |= {name if name in MODULES else node.module for name in names}
    return imported & MODULES.keys()


IMPORTS = {module: imports_of(module) for module in MODULES}


def part_of(module):
    return [*module.split("."), "__init__"][1]


def test_imports_run_one_way():
    wrong = [
        f"{module} imports {other}"
        for module, others in IMPORTS.items()
        for other in others
        if part_of(other) != part_of(module) and TIER_OF[part_of(other)] >= TIER_OF[part_of(module)]
    ]
    assert not wrong


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


def test_tables_know_no_network_and_data_runs_no_model():
    def used_by(part):
        return {other for module in MODULES if part_of(module) == part for other in IMPORTS[module]}

    assert set(map(part_of, used_by("tables"))) == {"tables", "support", "options"}
    running = {each for each in used_by("data") if part_of(each) in ("engine", "backends")}
    assert running == {"netrunner.engine.batch", "netrunner.backends.cpu.disk_arrays"}


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "netrunner", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    return {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", "configs/towns.cfg"]])
def test_help_and_inspect_load_no_compiler(arguments):
    loaded = loaded_by(*arguments)
    assert "click" in loaded
    assert not loaded & {"llvmlite", "cupy", "matplotlib", "duckdb", "torch"}


def test_a_cached_prediction_loads_no_heavy_library(run, tmp_path):
    config, weights = ROOT / "configs/towns.cfg", tmp_path / "final.weights"
    assert run("train", config, "--out", tmp_path, "--set", "net.max_batches=1").status == 0
    loaded_by("predict", weights, "--device", "cpu")
    loaded = loaded_by("predict", weights, "--device", "cpu")
    assert "llvmlite" in loaded
    assert not loaded & {"cupy", "matplotlib", "duckdb", "torch"}
