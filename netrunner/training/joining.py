"""Finds out whether an MPI launcher started this process, and if so joins the others."""

from netrunner.support.errors import NetrunnerError
from netrunner.support.resources import launched_ranks
from netrunner.training.world import World


def join_world(quiet: bool) -> World:
    ranks = launched_ranks()
    if ranks == 1:
        return World(quiet)
    try:
        from netrunner.training.mpi import MpiWorld
    except (ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise NetrunnerError(
            f"{ranks} ranks were started, but MPI can't be loaded: {reason}",
            "pip install mpi4py, and load your cluster's MPI or pip install mpich",
        ) from None
    return MpiWorld(quiet, ranks)
