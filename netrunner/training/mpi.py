"""Data-parallel training: each rank takes a share of the batch, and all make the same update."""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from mpi4py import MPI

from netrunner.data.training_data import Share
from netrunner.engine.learner import Learner
from netrunner.support.errors import NetrunnerError
from netrunner.support.terminal import note
from netrunner.training.world import Value, World

_GRACE_SECONDS = 3  # for the other ranks to meet the same error


class MpiWorld(World):
    def __init__(self, quiet: bool, launched: int) -> None:
        self._comm = MPI.COMM_WORLD
        if self._comm.size != launched:
            raise NetrunnerError(
                f"{launched} ranks were started, but MPI connects {self._comm.size}",
                "use the mpiexec of the MPI that mpi4py loads, or give srun its --mpi option",
            )
        super().__init__(quiet, Share(self._comm.rank, self._comm.size))

    def gather(self, value: Value) -> list[Value]:
        return self._comm.allgather(value)

    def combine(self, learner: Learner, flag: bool) -> bool:
        backend, gradients = learner.backend, learner.gradients
        for group, span in gradients.groups.items():
            if group.fixed and not group.statistic:
                continue
            tensor = gradients.rows(span)
            values = backend.read(tensor)
            self._comm.Allreduce(MPI.IN_PLACE, values)
            if group.statistic:  # these rows hold each rank's next rolling values
                values /= self.share.ranks
            backend.write(tensor, values)
        tally = np.append(backend.read(learner.tally), float(flag))
        self._comm.Allreduce(MPI.IN_PLACE, tally)
        backend.write(learner.tally, tally[None, :-1])
        return bool(tally[-1])

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """An error that all ranks meet is told once. Any other would leave the rest waiting."""
        failures = self._comm.Dup()
        try:
            yield
        except BaseException as error:
            status = getattr(error, "exit_status", 2 if isinstance(error, OSError) else 1)
            status = 130 if isinstance(error, KeyboardInterrupt) else status
            if not _all_arrive(failures):
                expected = isinstance(error, NetrunnerError | OSError | MemoryError)
                told = error if expected else traceback.format_exc()
                note(f"error on rank {self.share.rank}: {told}")
                self._comm.Abort(status)
            if self.leads:
                raise
            sys.exit(status)
        failures.Free()


def _all_arrive(ranks: MPI.Comm) -> bool:
    arrival, deadline = ranks.Ibarrier(), time.monotonic() + _GRACE_SECONDS
    while not arrival.Test():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True
