"""Arrays past a budget of memory live in private files, which processes share and none leaves."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest

from netrunner.backends.cpu.disk_arrays import arrays_on_disk
from netrunner.support.errors import DataError
from netrunner.support.growing import GrowingArray

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of mappings")
MB = 1 << 20
RANK = """
import sys, numpy as np
from netrunner.backends.cpu.disk_arrays import arrays_on_disk
with arrays_on_disk(1 << 20, shared=True):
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
    with arrays_on_disk(8 * MB, shared=False):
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


def test_processes_share_equal_arrays_but_not_writes_and_leave_nothing(cache):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ranks = [subprocess.Popen([sys.executable, "-c", RANK, rank], **pipes) for rank in "12"]
    first, second = (rank.stdout.readline().split() for rank in ranks)
    assert {path.stat().st_mode & 0o777 for path in cache.glob("data*/*")} == {0o600}
    results = [rank.communicate("\n")[0].split() for rank in ranks]
    assert first[0] == second[0] != "0" and first[1] != second[1]
    assert results == [[rank, str(MB * (MB - 1) // 2), rank] for rank in "12"]
    assert not list(cache.glob("data*/*"))


def test_what_a_killed_process_left_is_cleared(cache):
    script = RANK.replace("def inode", "    import os; os.kill(os.getpid(), 9)\ndef inode")
    subprocess.run([sys.executable, "-c", script, "1"], check=False)
    assert list(cache.glob("data*/*"))
    with arrays_on_disk(MB, shared=False):
        assert not list(cache.glob("data*/*"))


def test_a_lack_of_room_is_explained(cache):
    with pytest.raises(DataError, match="NETRUNNER_CACHE"), arrays_on_disk(MB, shared=False):
        np.empty(1 << 62, np.uint8)


def test_an_unusable_folder_is_explained(cache, monkeypatch):
    monkeypatch.setenv("NETRUNNER_CACHE", os.devnull)
    with pytest.raises(DataError, match="can't be used"), arrays_on_disk(MB, shared=False):
        pass


def test_a_column_that_grows_as_it_is_read_goes_to_a_file(cache):
    with arrays_on_disk(MB, shared=False):
        column = GrowingArray(np.int64)
        for block in np.split(np.arange(MB), 64):
            column.append(block)
        del block
    assert mapped_megabytes(cache) >= 8
    np.testing.assert_array_equal(column.array(), np.arange(MB))
