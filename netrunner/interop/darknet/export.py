"""`--to darknet`: a cfg and bare weights."""

import json
from pathlib import Path

from netrunner.interop.darknet.conversion import to_darknet
from netrunner.interop.darknet.forks import TITLES
from netrunner.interop.metadata import metadata
from netrunner.model.saved import SavedModel
from netrunner.support.errors import NetrunnerError
from netrunner.support.files import replacing
from netrunner.support.terminal import note

SUFFIXES = (".weights", ".cfg")


def write(saved: SavedModel, path: Path, raw: bool) -> list[Path]:
    """`path` names either file, their common stem, or a folder."""
    stock = to_darknet(saved)
    stem = path.with_suffix("") if path.suffix.lower() in SUFFIXES else path
    stem = path / "model" if path.is_dir() else stem

    def beside(suffix: str) -> Path:
        return path if path.suffix.lower() == suffix else stem.with_name(stem.name + suffix)

    contents = {beside(".weights"): b"".join(stock.weights), beside(".cfg"): stock.cfg.encode()}
    facts = {key: json.loads(text) for key, text in metadata(saved).items() if key != "config"}
    extra_facts = facts.keys() - {"data"}
    if extra_facts:
        contents[beside(".json")] = json.dumps(facts, indent=1).encode()
    for target, content in contents.items():
        # A cfg is likelier to be the user's own than an earlier export, even if -o names it.
        replaceable = target == path and target.suffix.lower() != ".cfg"
        if not replaceable and target.exists() and target.read_bytes() != content:
            cause = "the export would replace this file with a different one"
            raise NetrunnerError(cause, "remove it, or choose another name", target)
    for target, content in contents.items():
        with replacing(target) as file:
            file.write(content)
    note(f"these files are for {TITLES[stock.dialect]}")
    if extra_facts:
        note(f"darknet runs the network alone: its names and scalers are in {beside('.json')}")
    return list(contents)
