"""The manual's `sh` and `python` blocks run and draw its pictures, and its links work."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from netrunner.cli import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# A picture's title is the file that the page's examples draw it in.
PICTURE = re.compile(r'!\[[^]]*\]\((\S+) "(.+?)"\)')


def scripts(page):
    """Each Python block goes on from those before it, so neighbours are joined."""
    joined = []
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python" and joined and joined[-1][0] == language:
            joined[-1][1] += code
        else:
            joined.append([language, code])
    return joined


def pictures(page):
    """Each picture that the page shows, with the path at which its examples leave it."""
    return {page.parent / shown: drawn for shown, drawn in PICTURE.findall(page.read_text("utf-8"))}


def run_examples(page, folder):
    for name in ("configs", "data"):
        shutil.copytree(ROOT / name, folder / name)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in scripts(page):
        command = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*command, "-c", code],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stderr.decode(errors='replace')}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if scripts(page)], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    run_examples(page, tmp_path)
    for drawn in pictures(page).values():
        assert (tmp_path / drawn).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)#?([^)\s]*)[ )]", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_are_only_shown_would_be_accepted(page, monkeypatch):
    """They name the reader's own files, so they are parsed but not run."""
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: value)
    blocks = "".join(re.findall(r"(?ms)^```console\n(.*?)^```", page.read_text("utf-8")))
    for line in re.findall(r"(?m)^(?:\$ )?netrunner ([^|>\n]*)", blocks):
        name, *words = shlex.split(line, comments=True)
        command = cli.get_command(None, name)
        assert command, line
        command.make_context(name, words)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
