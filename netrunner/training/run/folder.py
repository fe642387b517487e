"""The folder that a run writes, and which only one process may write at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from math import isfinite
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from netrunner.support.errors import NetrunnerError
from netrunner.support.files import replacing, writing_errors
from netrunner.training.fit import Record

RUNS = Path("runs")
RESOLVED_CONFIG = "resolved.cfg"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, name: str) -> Self:
        """The first free one of runs/NAME, runs/NAME-2 and so on."""
        with writing_errors(RUNS):
            RUNS.mkdir(exist_ok=True)
            for number in count(1):
                path = RUNS / (name if number == 1 else f"{name}-{number}")
                with suppress(FileExistsError):
                    path.mkdir()
                    break
        return cls(path)

    @classmethod
    def newest(cls, name: str) -> Iterator[Self]:
        """The folders named as `create` would that hold a checkpoint, latest first."""
        named = re.compile(rf"{re.escape(name)}(-\d+)?").fullmatch
        folders = [cls(path) for path in RUNS.glob("*") if named(path.name)]
        saved = [folder for folder in folders if folder.checkpoint.is_file()]
        yield from sorted(saved, key=lambda folder: -folder.checkpoint.stat().st_mtime_ns)

    @property
    def final(self) -> Path:
        return self.path / "final.weights"

    @property
    def best(self) -> Path:
        return self.path / "best.weights"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.weights"

    @property
    def validated(self) -> Path:
        """With `refit`, the model that the scores are of."""
        return self.path / "validated.weights"

    @property
    def start(self) -> Path:
        """What a run fine-tunes, from which a refit starts too."""
        return self.path / "start.weights"

    @property
    def summary(self) -> Path:
        """It is written last, so it marks a finished run."""
        return self.path / "summary.json"

    @property
    def stages(self) -> Path:
        """Holds a folder for each later fold and for the refit, until they are all done."""
        return self.path / "stages"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def plot(self) -> Path:
        return self.path / "loss.png"

    @property
    def config(self) -> Path:
        return self.path / RESOLVED_CONFIG

    @property
    def files(self) -> list[Path]:
        weights = [self.checkpoint, self.final, self.best, self.validated]
        return [*weights, self.metrics, self.plot, self.config, self.summary]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its process ends, however it ends."""
        lock = FileLock(self.path / ".lock", timeout=0)
        with writing_errors(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                cause = "another process is training in this folder"
                raise NetrunnerError(cause, "stop it, or choose another --out", self.path) from None
        try:
            for file in self.files:  # what a kill in mid-save left
                for partial in self.path.glob(f".{file.name}.*.partial"):
                    partial.unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    def refuse_another_run(self) -> None:
        existing = next((file for file in self.files if file.exists()), None)
        if existing:
            resume = ", or continue it with train --resume and no WEIGHTS" * (
                existing == self.checkpoint
            )
            cause = f"this folder holds another run's {existing.name}"
            raise NetrunnerError(cause, f"choose another --out{resume}", self.path)

    def records(self) -> list[Record]:
        """Without damaged lines, such as one that a kill cut short."""
        records = []
        for line in self.metrics.read_bytes().splitlines() if self.metrics.exists() else []:
            with suppress(ValueError, KeyError, TypeError, OverflowError):
                record = json.loads(line)
                if record["step"] >= 0 and all(isfinite(x or 0) for x in record.values()):
                    records.append(record)
        return records

    def append(self, records: Iterable[Record]) -> None:
        with writing_errors(self.metrics), self.metrics.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)

    def forget_after(self, step: int) -> None:
        """Drop the records that a resumed run will make again."""
        kept = [each for each in self.records() if (each["step"] or 0) <= step]
        with replacing(self.metrics) as file:
            file.writelines(f"{json.dumps(record)}\n".encode() for record in kept)
