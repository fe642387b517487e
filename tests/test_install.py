"""An installed copy works away from the checkout, and writes nothing into itself."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]


def check(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_every_kind_of_job(source, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(
        ROOT / "netrunner", project / "netrunner", ignore=shutil.ignore_patterns("__py*")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project)
    if source == "wheel":
        check(*PIP, "wheel", "--no-deps", "--no-build-isolation", project, "-w", tmp_path)
        (package,) = tmp_path.glob("*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "all"]):
            check("git", *arguments, cwd=project)
        package = f"git+{project.as_uri()}"
    check(*PIP, "install", "--no-deps", "--no-build-isolation", "--target", site, package)
    installed = set(site.rglob("*"))
    sources = {path.relative_to(project) for path in (project / "netrunner").rglob("*.*")}
    assert sources <= {path.relative_to(site) for path in installed}

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = check(sys.executable, "-c", "import netrunner; print(netrunner.__file__)", **options)
    assert where.stdout.startswith(str(site))
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (tmp_path / "tests").mkdir()
    for name in ("conftest.py", "test_jobs.py"):
        shutil.copy(ROOT / "tests" / name, tmp_path / "tests")
    check(sys.executable, "-m", "pytest", "tests", "-k", "init_train", **options)
    assert check(site / "bin/netrunner", "--version", **options).stdout.startswith("netrunner")
    assert {path for path in site.rglob("*") if "__pycache__" not in path.parts} <= installed


def test_a_missing_extra_is_named_with_its_install_command(tmp_path):
    script = "import sys; sys.modules.update(optuna=None, onnx=None)\n"
    script += "from netrunner import *; from netrunner.cli import main; main()"
    weights = ROOT / "tests/fixtures/format-3/table.weights"
    for package, command in {
        "optuna": ["tune", ROOT / "configs/towns.cfg", "--out", tmp_path],
        "onnx": ["export", weights, "-o", tmp_path / "model.onnx"],
    }.items():
        done = subprocess.run([sys.executable, "-c", script, *command], capture_output=True)
        assert done.returncode == 2 and f"fix: pip install {package}".encode() in done.stderr
    assert not list(tmp_path.iterdir())
