"""The folder that a search writes, and the Optuna study that it keeps there."""

import csv
import io
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import FrozenTrial, TrialState

from netrunner.config import Config
from netrunner.evaluation.csv_output import inert
from netrunner.support.files import FilePath, replacing
from netrunner.training.run.folder import RUNS, RunFolder
from netrunner.training.run.locating import cfg_for_folder
from netrunner.training.world import World
from netrunner.tuning.ranking import is_given


@dataclass(frozen=True)
class SearchFolder(RunFolder):
    @classmethod
    def named_after(cls, name: str, identity: str) -> Self:
        """That of an unfinished search of the same, or else the first that is free."""
        for number in count(1):
            folder = cls(RUNS / f"{name}-tuned{f'-{number}' * (number > 1)}")
            unfinished = folder.holds(identity) and not folder.final_run.summary.exists()
            if unfinished or not folder.path.exists():
                break
        return folder

    @property
    def best_config(self) -> Path:
        return self.path / "best.cfg"

    @property
    def trials(self) -> Path:
        return self.path / "trials.csv"

    @property
    def journal(self) -> Path:
        return self.path / "study.log"

    @property
    def identity(self) -> Path:
        """A digest of the config, the data and the metric."""
        return self.path / ".search"

    @property
    def final_run(self) -> RunFolder:
        return RunFolder(self.path / "final")

    @property
    def trial_weights(self) -> Path:
        return self.path / "trials"

    @property
    def files(self) -> list[Path]:
        """A search that was refused before its first trial leaves an empty journal."""
        begun = self.journal.exists() and self.journal.stat().st_size > 0
        return [*super().files, self.best_config, self.trials, *[self.journal] * begun]

    def holds(self, identity: str) -> bool:
        return self.identity.is_file() and self.identity.read_bytes() == identity.encode()

    def claim(self, identity: str) -> None:
        """While it is locked, and before any rank opens the study."""
        if not self.holds(identity):
            self.refuse_another_run()
            with replacing(self.identity) as file:
                file.write(identity.encode())
        self.trial_weights.mkdir(exist_ok=True)
        Path(f"{self.journal}.lock").unlink(missing_ok=True)  # these are what a kill may leave
        if self.journal.exists() and not (lines := self.journal.read_bytes()).endswith(b"\n"):
            with replacing(self.journal) as file:
                file.write(lines[: lines.rfind(b"\n") + 1])

    def storage(self) -> optuna.storages.BaseStorage:
        path = str(self.journal)
        return optuna.storages.JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path)))

    def weights_of(self, trial: int) -> Path:
        return self.trial_weights / f"{trial}.weights"

    def keep_weights(self, source: Path) -> None:
        with source.open("rb") as weights, replacing(self.best) as file:
            shutil.copyfileobj(weights, file)

    def keep_config(self, config: Config) -> None:
        text = cfg_for_folder(config, self.path)
        with replacing(self.best_config) as file:
            file.write(text.encode(errors="surrogateescape"))

    def write_trials(self, trials: list[FrozenTrial], metric: str, names: list[str]) -> None:
        text = io.StringIO()
        rows = csv.writer(text, lineterminator="\n")
        rows.writerow(["trial", "state", metric, "seconds", "ended_at", *map(inert, names), "note"])
        for trial in (each for each in trials if each.state.is_finished()):
            outcome = trial.user_attrs.get("outcome", {"note": "it was interrupted"})
            value = f"{trial.value:.6g}" if trial.state == TrialState.COMPLETE else ""
            chosen = (trial.params.get(name, "") for name in names)
            cells = [f"{x:.3g}" if isinstance(x, float) else inert(str(x)) for x in chosen]
            note = inert(outcome["note"] or "the given config" * is_given(trial))
            times = (f"{outcome.get(key, 0):.3f}" for key in ("seconds", "elapsed"))
            rows.writerow([trial.number, trial.state.name.lower(), value, *times, *cells, note])
        with replacing(self.trials) as file:
            file.write(text.getvalue().encode(errors="replace"))


def claimed_folder(
    out: FilePath | None, name: str, identity: str, world: World, held: ExitStack
) -> SearchFolder:
    """The same on every rank. It stays locked until `held` closes."""
    folder = SearchFolder(Path(out)) if out else SearchFolder.named_after(name, identity)
    folder = world.gather(folder)[0]
    if world.leads:
        held.enter_context(folder.locked())
        folder.claim(identity)
    world.gather(None)
    return folder
