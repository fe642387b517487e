"""The cores and memory that this process may really use, inside a container or an MPI job too."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# As Open MPI, MPICH and its relatives, and Slurm report them.
_RANKS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_LOCAL_RANKS = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE")
_LOCAL_RANK = ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")
_THREADS_IN_A_CORE = 2


def launched_ranks() -> int:
    """How many processes an MPI launcher started, this one among them."""
    return _first_number(_RANKS)


def local_ranks() -> int:
    """How many of them share this host."""
    return _first_number(_LOCAL_RANKS)


def local_rank() -> int:
    """This process's place among those, from 0."""
    return _first_number(_LOCAL_RANK, least=0)


def usable_cores() -> int:
    ranks = local_ranks()
    shared = list(_core_quotas())
    if ranks > 1:  # the launcher's cores, which it may or may not have dealt out
        with suppress(OSError):
            shared.append(_allowed_cores(os.getppid()))
    return max(1, min([_allowed_cores(0), *(cores // ranks for cores in shared)]))


def binding_notes() -> list[str]:
    """Open MPI's default, when it starts one or two ranks."""
    is_bound = "OMPI_COMM_WORLD_SIZE" in os.environ and _allowed_cores(0) <= _THREADS_IN_A_CORE
    if not is_bound or (os.cpu_count() or 1) < 2 * _allowed_cores(0) * local_ranks():
        return []
    return ["Open MPI has bound each rank to one core; to use them all, add --bind-to none"]


def available_memory() -> int:
    """Bytes that this host can still give, to all of its ranks together."""
    import psutil  # slow to import

    limits = [psutil.virtual_memory().available, *_container_memory()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        sizes = process.memory_info()
        for resource, used in [(psutil.RLIMIT_AS, sizes.vms), (psutil.RLIMIT_DATA, sizes.data)]:
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                limits.append((limit - used) * local_ranks())
    return max(0, min(limits))


def _first_number(variables: tuple[str, ...], least: int = 1) -> int:
    if "SLURM_PTY_PORT" in os.environ:  # an interactive shell, which has its tasks to itself
        variables = tuple(name for name in variables if not name.startswith("SLURM"))
    matches = (re.match(r"\d+", os.environ.get(name, "")) for name in variables)
    return max(least, next((int(number[0]) for number in matches if number), least))


def _allowed_cores(process: int) -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(process))
    return os.cpu_count() or 1


def _core_quotas() -> Iterator[int]:
    for group in _groups("cpu"):
        words = _words(group / "cpu.max")
        words += _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdecimal():
            yield ceil(int(words[0]) / int(words[1]))


def _container_memory() -> Iterator[int]:
    for group in _groups("memory"):
        limit = _words(group / "memory.max") or _words(group / "memory.limit_in_bytes")
        if limit and limit[0].isdecimal():
            words = _words(group / "memory.stat")
            used = dict(zip(words[::2], map(int, words[1::2]), strict=True))
            # Cached files count against the limit too, but they give way.
            yield int(limit[0]) - used.get("anon", used.get("total_rss", 0))


def _groups(controller: str) -> Iterator[Path]:
    """Our control groups of either version, and their ancestors, whose limits bind us too."""
    for line in _words(_MEMBERSHIP):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (_CGROUPS / controllers / each for each in (group, *group.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
