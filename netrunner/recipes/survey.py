"""What `init` has found out about a table file, as keys of [data] and as words."""

from dataclasses import dataclass, field

import numpy as np

from netrunner.data.columns import MAX_CATEGORIES
from netrunner.data.reading.frame import Frame
from netrunner.data.reading.labels import Labels
from netrunner.data.reading.profiles import Profile
from netrunner.data.reading.table_file import TableFile
from netrunner.recipes.draft import Keys, Noted
from netrunner.recipes.request import Request
from netrunner.support.wording import counted, listed, shortened

SAMPLE = 200_000  # rows looked at to count a column's distinct values


@dataclass
class Survey:
    request: Request
    file: TableFile
    profiles: dict[str, Profile]
    targets: list[str]
    ids: list[str]
    time: str | None
    text: str | None
    kind: str = "table"
    classes: bool = False
    per_step: bool = False
    features: list[str] = field(default_factory=list)
    statics: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason
    outliers: list[str] = field(default_factory=list)
    frame: Frame = field(init=False)
    edges: np.ndarray = field(init=False)

    def levels(self, name: str) -> int:
        """About how many distinct values it has."""
        column = self.frame.columns[name]
        if isinstance(column, Labels):
            return len(column.names)
        values = np.unique(column[:: len(column) // SAMPLE + 1])
        return int(np.sum(~np.isnan(values)))

    def whole(self, name: str) -> bool:
        column = self.frame.columns[name]
        return not isinstance(column, Labels) and not np.any(column[:SAMPLE] % 1 > 0)

    def is_a_flag(self, name: str) -> bool:
        column = self.frame.columns[name]
        if isinstance(column, Labels):
            return False
        return bool(np.all((column == 0) | (column == 1) | np.isnan(column)))

    def is_label(self, name: str) -> bool:
        as_class = self.classes and name in self.targets
        return as_class or name in self.categorical or isinstance(self.frame.columns[name], Labels)

    def width(self, names: list[str]) -> int:
        return sum(min(self.levels(n), MAX_CATEGORIES) if self.is_label(n) else 1 for n in names)

    def keys(self) -> Keys:
        """The part of [data] that names columns."""
        categorical = [name for name in self.categorical if name in self.features + self.statics]
        keys: Keys = {"type": self.kind, "train": None, "target": self.targets}
        keys |= {"task": "classify" if self.classes else "regress", "id": self.ids}
        keys |= {"time": self.time, "text": self.text, "static": self.statics}
        if not self.text:
            keys["features"] = self.features or "none"
        keys["outliers"] = Noted(self.outliers, "a few far values count as missing")
        return keys | {"categorical": Noted(categorical or "none", "numbers that are only labels")}

    def findings(self) -> list[str]:
        """A line for each column."""
        roles = dict.fromkeys(self.features, "input") | dict.fromkeys(self.statics, "static input")
        roles |= {name: "id and static input" if name in roles else "id" for name in self.ids}
        roles |= dict.fromkeys(self.targets, "target")
        roles |= dict.fromkeys(self.file.parts(self.time) if self.time else [], "time")
        roles |= {self.text: "text"} if self.text else {}
        room = min(max(map(len, self.file.names)), 24)
        return [
            f"  {shortened(name, room):<{room}}  {roles.get(name, 'left out')}: {self._holds(name)}"
            for name in self.file.names
        ]

    def _holds(self, name: str) -> str:
        if name == self.text:
            return f"such as {listed(self.file.sample(name)[:1])}"
        if name in self.ids and name not in self.frame.columns:
            return "copied to the predictions"
        if name in self.left_out or name not in self.frame.columns:
            return self.left_out.get(name, self.profiles[name].description)
        missing = int(self.frame.absent(name).sum())
        gaps = f", {missing:,} missing" * bool(missing)
        column = self.frame.columns[name]
        if isinstance(column, Labels):
            return f"{counted(len(column.names), 'label')} ({listed(column.names, 3)}){gaps}"
        if self.is_label(name):
            return f"numbers read as {counted(self.levels(name), 'label')}{gaps}"
        if self.profiles[name].nature == "time":
            return f"dates{gaps}"
        return f"numbers from {np.fmin.reduce(column):.6g} to {np.fmax.reduce(column):.6g}{gaps}"
