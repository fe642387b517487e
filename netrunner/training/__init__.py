"""From a config to a run folder: the loop, schedules, checkpoints and MPI."""

from netrunner.training.run import Run, train

__all__ = ["Run", "train"]
