"""Arrays past a budget of memory live in private files, which processes share and none leaves."""

import os
import shutil
import subprocess
import sys

import numpy as np
import psutil
import pytest

from netrunner.backends.cpu.disk_arrays import arrays_on_disk
from netrunner.support.errors import DataError
from netrunner.support.growing import GrowingArray
from tests.support.mpi import MPIEXEC, loopback_command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of mappings")
MB = 1 << 20
RANK = """
import sys, numpy as np
from netrunner.backends.cpu.disk_arrays import arrays_on_disk
with arrays_on_disk(1 << 20, lambda: input("waiting\\n")):
    same, different = np.arange(1 << 20), np.full(1 << 20, int(sys.argv[1]))
def inode(array):
    lines = map(str.split, open("/proc/self/maps"))
    return next(w[4] for w in lines if int(w[0].split("-")[1], 16) > array.ctypes.data)
print(inode(same), inode(different), flush=True)
input()
same[0] += int(sys.argv[1])
print(same[0], same.sum() - same[0], different.max(), flush=True)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NETRUNNER_CACHE", str(tmp_path))
    return tmp_path


def mapped_megabytes(cache):
    maps = psutil.Process().memory_maps()
    return sum(each.size for each in maps if each.path.startswith(str(cache))) // MB


def test_only_what_passes_the_budget_goes_to_files_and_they_go_with_their_arrays(cache):
    with arrays_on_disk(8 * MB):
        small = [np.full(MB, at, np.uint8) for at in range(12)]
        assert mapped_megabytes(cache) in (4, 5)
        grown = np.arange(MB)
        grown.resize(2 * MB, refcheck=False)
        assert not list(cache.glob("data*/*"))
    later = np.ones(20 * MB)
    assert [each.max() for each in small] == list(range(12))
    assert (grown[MB - 1], grown[MB:].any(), later.all()) == (MB - 1, False, True)
    del small, grown
    assert mapped_megabytes(cache) == 0
    assert [path.stat().st_mode & 0o777 for path in cache.glob("data*")] == [0o700]


def waiting_rank(number):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    rank = subprocess.Popen([sys.executable, "-c", RANK, number], **pipes)
    assert rank.stdout.readline() == "waiting\n"
    return rank


def test_processes_share_equal_arrays_but_not_writes_and_keep_no_names(cache):
    ranks = [waiting_rank(number) for number in "12"]
    assert {path.stat().st_mode & 0o777 for path in cache.glob("data*/*")} == {0o600}
    for rank in ranks:
        print(file=rank.stdin, flush=True)
    first, second = (rank.stdout.readline().split() for rank in ranks)
    assert not list(cache.glob("data*/*"))
    results = [rank.communicate("\n")[0].split() for rank in ranks]
    assert first[0] == second[0] != "0" and first[1] != second[1]
    assert results == [[rank, str(MB * (MB - 1) // 2), rank] for rank in "12"]


def test_what_a_killed_process_left_is_cleared_even_if_it_had_our_id(cache):
    with waiting_rank("1") as rank:
        rank.kill()
    left = next(cache.glob(f"data*/{rank.pid}-*"))
    shutil.copy(left, left.with_name(left.name.replace(str(rank.pid), str(os.getpid()), 1)))
    with arrays_on_disk(MB):
        assert not list(cache.glob("data*/*"))


MPI_RANK = """
import psutil, resource, sys, numpy as np
from mpi4py import MPI
from netrunner.backends.cpu.disk_arrays import arrays_on_disk
from netrunner.support.resources import available_memory
if sys.argv[1] == "capped":
    cap = psutil.Process().memory_info().data + (100 << 20)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
with arrays_on_disk(1 << 20, MPI.COMM_WORLD.barrier):
    values = np.ones(128 << 20, np.uint8)
lines = map(str.split, open("/proc/self/maps"))
inode = next(w[4] for w in lines if int(w[0].split("-")[1], 16) > values.ctypes.data)
assert values.all() and available_memory() > 50 << 20
assert len(set(MPI.COMM_WORLD.allgather(inode))) == int(sys.argv[2])
"""


@pytest.mark.skipif(not MPIEXEC.exists(), reason="no mpiexec")
@pytest.mark.parametrize(("memory", "files"), [("free", "1"), ("capped", "2")])
def test_mpi_ranks_share_a_file_unless_it_would_count_against_a_cap(cache, memory, files):
    command = loopback_command(2, [sys.executable, "-c", MPI_RANK, memory, files])
    subprocess.run(command, check=True, timeout=60)
    assert not list(cache.glob("data*/*"))


def test_a_lack_of_room_is_explained(cache):
    with pytest.raises(DataError, match="NETRUNNER_CACHE"), arrays_on_disk(MB):
        np.empty(1 << 62, np.uint8)


def test_an_unusable_folder_is_explained(cache, monkeypatch):
    monkeypatch.setenv("NETRUNNER_CACHE", os.devnull)
    with pytest.raises(DataError, match="can't be used"), arrays_on_disk(MB):
        pass


def test_a_column_that_grows_as_it_is_read_goes_to_a_file(cache):
    with arrays_on_disk(MB):
        column = GrowingArray(np.int64)
        for block in np.split(np.arange(MB), 64):
            column.append(block)
        del block
    assert mapped_megabytes(cache) >= 8
    np.testing.assert_array_equal(column.array(), np.arange(MB))
