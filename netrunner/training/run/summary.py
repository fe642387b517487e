"""summary.json: a finished run's scores, and what they were measured on."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from netrunner.evaluation.report import format_report
from netrunner.support.errors import NetrunnerError
from netrunner.support.files import reading_errors, replacing
from netrunner.training.run.job import Job


class Summary(BaseModel):
    model_config = ConfigDict(defer_build=True)

    step: int
    seconds: float
    report: dict[str, Any]  # as `eval --json` gives one, of the held-back data
    data_digests: list[str]
    split: dict[str, Any]

    @classmethod
    def of(cls, job: Job, report: dict[str, Any], seconds: float) -> Self:
        record = getattr(job.data.codec, "split_record", None)
        split = record.model_dump(exclude={"examples", "all_trained"}) if record else {}
        facts = {"step": job.state.progress.step, "seconds": seconds, "data_digests": job.digests}
        return cls.model_validate(facts | {"report": report, "split": split})

    @classmethod
    def read(cls, path: Path) -> Self:
        with reading_errors(path, NetrunnerError):
            text = path.read_bytes()
        try:
            summary = cls.model_validate_json(text)
            format_report(summary.report)  # which reads every part of it
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
            fix = "delete it, and finish the run again with --resume"
            raise NetrunnerError("this is not a run's summary", fix, path) from None
        return summary

    def write(self, path: Path) -> None:
        with replacing(path) as file:
            file.write(json.dumps(self.model_dump()).encode())
